// The official clients of both eras use bistro, and its surfaces agree with each other.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { PAGE_TOOLS, REMOTE_TOOLS, openBistro, soon } from "./bistro.js";
import { browser, eventually, rpc } from "./support.js";
import { openTab } from "./tab.js";

const bistro = await openBistro();
const [LEGACY, MODERN] = ["2025-11-25", "2026-07-28"];

/** Connects a client, and keeps each message that it posts, with the version in its header. */
async function connect(t, client, Transport, headers) {
  const posted = [];
  const spy = (url, init) => {
    if (init.body) posted.push({ ...JSON.parse(init.body), version: new Headers(init.headers).get("mcp-protocol-version") });
    return fetch(url, init);
  };
  await client.connect(new Transport(new URL(bistro.endpoint), { fetch: spy, requestInit: { headers } }));
  t.after(() => client.close());
  return { client, posted, call: (name, input = {}) => client.callTool({ name, arguments: input }) };
}

const legacy = (t, headers) => connect(t, new LegacyClient({ name: "legacy-client", version: "1.0.0" }), LegacyTransport, headers);
function modern(t, headers, capabilities = {}) {
  const client = new Client({ name: "modern-client", version: "1.0.0" }, { capabilities, versionNegotiation: { mode: "auto" } });
  return connect(t, client, StreamableHTTPClientTransport, headers);
}

const firstSlot = async (call) => (await call("check_availability", { party_size: 2, date: soon })).structuredContent.items[0].slot;

/** The calls that python_client.py makes too. Having listed the tools, a client checks results against their schemas. */
async function tour({ client, call }, name) {
  const seen = {
    tools: (await client.listTools()).tools.map((tool) => tool.name),
    menu: await call("get_menu", { diet: "vegan" }),
    directions: await call("get_directions"),
    invalid: await call("check_availability", { party_size: 40 }),
    anonymous: await call("list_my_bookings"),
    unknown: await call("get_menus").catch((error) => error),
  };
  const request = { slot: await firstSlot(call), name };
  const asked = await call("book_table", request);
  assert.deepEqual(bistro.rows(name), []);
  request.confirmationToken = asked.structuredContent.confirmationToken;
  return { ...seen, asked, booked: await call("book_table", request), replayed: await call("book_table", request) };
}

function assertFailed({ isError, content, structuredContent }, expected) {
  assert.deepEqual([isError, structuredContent], [true, undefined]);
  assert.match(content[0].text, expected);
}

function assertTour(seen, name) {
  assert.deepEqual(seen.tools.toSorted(), REMOTE_TOOLS);
  const { structuredContent, content } = seen.menu;
  assert.deepEqual(structuredContent.dishes.map((dish) => dish.diet), ["vegan", "vegan", "vegan"]);
  assert.deepEqual(JSON.parse(content[0].text), structuredContent);
  assert.match(seen.directions.content[0].text, /^4 Example Lane/);
  assertFailed(seen.invalid, /^INVALID_INPUT: .*party_size/s);
  assertFailed(seen.anonymous, /^UNAUTHENTICATED: /);
  assert.equal(seen.unknown.code, -32602);
  assert.match(seen.unknown.message, /get_menus.*get_menu\b/);
  assert.equal(seen.asked.structuredContent.status, "confirmation_required");
  assert.equal(seen.booked.structuredContent.name, name);
  assertFailed(seen.replayed, /^CONFIRM_REQUIRED: .*succeeded/);
  assert.equal(bistro.rows(name).length, 1);
}

test("the TypeScript SDK 1.x uses bistro after a handshake", async (t) => {
  const session = await legacy(t);
  assertTour(await tour(session, "legacy"), "legacy");
  const [first, ...rest] = session.posted;
  assert.equal(first.method, "initialize");
  assert.deepEqual(new Set(rest.map((message) => message.version)), new Set([LEGACY]));
});

test("the TypeScript client 2.x uses bistro without one", async (t) => {
  const session = await modern(t);
  assertTour(await tour(session, "modern"), "modern");
  assert.equal(session.client.getNegotiatedProtocolVersion(), MODERN);
  for (const { method, version, params } of session.posted) {
    assert.notEqual(method, "initialize");
    assert.deepEqual([version, params["_meta"]["io.modelcontextprotocol/protocolVersion"]], [MODERN, MODERN]);
  }
  assert.equal(bistro.rows("modern")[0].source, "127.0.0.1 MCP book_table via modern-client");
});

for (const [mode, version] of [["legacy", LEGACY], ["auto", MODERN]]) {
  test(`Python's client uses bistro in ${version}`, async () => {
    const [python, program] = [".venv/bin/python", "python_client.py"].map((path) => join(import.meta.dirname, path));
    const seen = JSON.parse((await promisify(execFile)(python, [program, bistro.endpoint, mode, soon])).stdout);
    assert.equal(seen.version, version);
    assertTour(seen, `python ${mode}`);
  });
}

for (const [era, open, guest] of [["legacy", legacy, "guest-one"], ["modern", modern, "guest-two"]]) {
  test(`a ${era} client with a cookie gets the signed-in tools`, async (t) => {
    const { client, call } = await open(t, await bistro.cookie(guest));
    const names = (await client.listTools()).tools.map((tool) => tool.name);
    assert.deepEqual(names.filter((name) => !REMOTE_TOOLS.includes(name)), ["list_my_bookings", "cancel_booking"]);
    const request = { slot: await firstSlot(call), name: guest };
    const { confirmationToken } = (await call("book_table", request)).structuredContent;
    await call("book_table", { ...request, confirmationToken });
    assert.deepEqual((await call("list_my_bookings")).structuredContent.items.map((item) => item.name), [guest]);
  });
}

for (const [name, answer, books] of [
  ["agrees", { action: "accept", content: { confirm: true } }, true],
  ["leaves the box empty", { action: "accept", content: { confirm: false } }, false],
  ["declines", { action: "decline" }, false],
]) {
  test(`a client that can elicit asks the person itself, who ${name}`, async (t) => {
    const { client, call } = await modern(t, {}, { elicitation: { form: {} } });
    const questions = [];
    client.setRequestHandler("elicitation/create", ({ params }) => {
      questions.push(params.message);
      return answer;
    });
    await client.listTools();
    const result = await call("book_table", { slot: await firstSlot(call), name });
    assert.equal(questions.length, 1);
    assert.match(questions[0], new RegExp(`^Book a table for 2 on .*"${name}"`));
    if (books) assert.equal(result.structuredContent.name, name);
    else assertFailed(result, /^CONFIRM_REQUIRED: The person declined/);
    assert.equal(bistro.rows(name).length, Number(books));
  });
}

test("the endpoint, the card and the page agree", async (t) => {
  const { tools } = (await rpc(bistro.endpoint, "tools/list")).result;
  const card = await (await fetch(`${bistro.url}/.well-known/mcp-server-card`)).json();
  assert.equal(card.remotes[0].url, bistro.endpoint);
  const summary = tools.map(({ name, description, annotations }) => ({ name, description, readOnly: annotations.readOnlyHint }));
  assert.deepEqual(card["_meta"]["dev.toolcast/tools"], summary);

  const chromium = await browser();
  const tab = await openTab(t, chromium, bistro.url).finally(() => t.after(() => chromium.close()));
  await tab.offers(PAGE_TOOLS);
  assert.deepEqual(tools.map((tool) => tool.name).filter((name) => !tab.tools.has(name)), ["get_directions"]);
  for (const { name, description, inputSchema, annotations } of tools.filter((tool) => tab.tools.has(tool.name))) {
    const inPage = tab.tools.get(name);
    assert.equal(inPage.description, description);
    // The browser makes a form's schema from its controls.
    if (inPage.backendNodeId) continue;
    assert.deepEqual(inPage.inputSchema, inputSchema);
    assert.deepEqual([inPage.annotations.readOnly, inPage.annotations.consequential], [annotations.readOnlyHint, annotations.consequentialHint]);
  }
  assert.ok(tab.tools.get("book_table").annotations.consequential);
});

test("the page's Link, the catalogue and llms.txt all lead to the card", async () => {
  const get = (path) => fetch(new URL(path, bistro.url));
  const [, linked] = (await get("/")).headers.get("link").match(/^<(.+)>; rel="service-desc"$/);
  const { entries } = await (await get("/.well-known/ai-catalog.json")).json();
  const llms = await (await get("/llms.txt")).text();
  assert.match(llms, /^# The Copper Pan\n.*\n## Agent access\n/s);
  assert.ok(llms.includes(`(${bistro.endpoint})`));
  for (const url of [linked, entries[0].url, llms.match(/\[Server card\]\((.+?)\)/)[1]]) {
    assert.equal((await (await get(url)).json()).name, "com.example/bistro");
  }
});

test("the curl line that bistro prints works, and only what is the same for all is cached", async () => {
  const [, printed] = await eventually(() => bistro.lines.join("\n").match(/curl '(.+)'/));
  const free = await fetch(printed);
  assert.ok((await free.json()).items.length > 0);
  assert.equal(free.headers.get("cache-control"), "no-store");

  const url = `${bistro.endpoint}/tools/get_menu?diet=vegetarian`;
  const menu = await fetch(url);
  assert.equal((await menu.json()).dishes.length, 6);
  assert.equal(menu.headers.get("cache-control"), "public, max-age=300");
  assert.equal((await fetch(url, { headers: { "if-none-match": menu.headers.get("etag") } })).status, 304);
});
