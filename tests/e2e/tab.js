// A tab of real Chromium, with an agent in it that sees and calls tools over the DevTools protocol.

import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { eventually } from "./support.js";

/** Opens `url` for a new visitor, whose tab closes with the test. `prepare` gets the page first. */
export async function openTab(t, browser, url, prepare = () => {}) {
  const context = await browser.newContext();
  const page = await context.newPage();
  const cdp = await context.newCDPSession(page);
  const [tools, responses, changes, requests, errors] = [new Map(), new Map(), [], [], []];
  t.after(async () => {
    await context.close();
    assert.deepEqual(errors, [], "the page has uncaught errors");
  });
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("request", (request) => requests.push(request));
  cdp.on("WebMCP.toolsAdded", (event) => {
    for (const tool of event.tools) {
      tools.set(tool.name, tool);
      changes.push(`+${tool.name}`);
    }
  });
  cdp.on("WebMCP.toolsRemoved", (event) => {
    for (const { name } of event.tools) {
      tools.delete(name);
      changes.push(`-${name}`);
    }
  });
  cdp.on("WebMCP.toolResponded", (event) => responses.set(event.invocationId, event));
  // A document that goes away takes its tools along without an event.
  cdp.on("Page.frameNavigated", () => tools.clear());
  await cdp.send("Page.enable");
  await cdp.send("WebMCP.enable");
  await prepare(page);
  await page.goto(url);
  // `enable` succeeds with the feature off too.
  assert.ok(await page.evaluate(() => "modelContext" in document), "this Chromium has no WebMCP");

  async function invoke(toolName, input = {}) {
    const { invocationId } = await cdp.send("WebMCP.invokeTool", { frameId: tools.get(toolName).frameId, toolName, input });
    return {
      response: () => eventually(() => responses.get(invocationId)),
      cancel: () => cdp.send("WebMCP.cancelInvocation", { invocationId }),
    };
  }

  return {
    page,
    cdp,
    tools,
    /** Every registration, as "+name", and every removal, as "-name". */
    changes,
    invoke,
    /** What the agent reads. */
    async call(name, input) {
      const { status, output, errorText } = await (await invoke(name, input)).response();
      assert.equal(status, "Completed", errorText);
      // The protocol gives an object, but JSON text if its widest character is from Latin-1.
      return typeof output === "string" && output.startsWith("{") && /[\x80-\xff]/.test(output) ? JSON.parse(output) : output;
    },
    /** Waits until the agent has exactly these tools. */
    async offers(names) {
      const seen = () => [...tools.keys()].toSorted();
      await eventually(() => isDeepStrictEqual(seen(), names.toSorted())).catch(() => {});
      assert.deepEqual(seen(), names.toSorted());
    },
    /** The page's requests to the endpoint with this JSON-RPC method. */
    sent: (method) => requests.filter((request) => request.postData()?.includes(`"method":"${method}"`)),
    refresh: () => page.evaluate(() => window.toolcast.refresh()),
  };
}

/** The text of a failure, which is all that it holds. */
export function failure(output) {
  const text = output.content?.[0]?.text;
  assert.deepEqual(output, { isError: true, content: [{ type: "text", text }] });
  return text;
}
