// The official clients are asked and notified: by one instance, on stdio, and by two behind nginx.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema, ElicitRequestSchema, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { cluster, running } from "./servers.js";
import { browser, built, eventually, rpc, scratch } from "./support.js";
import { openTab } from "./tab.js";

const program = built("examples/live");
const INTERVIEW = { size: "l", root: "file:///work", colour: "red", pays: true };
const CHANGES = ["notifications/resources/updated", "notifications/tools/list_changed"];
const WAYS = {
  "one instance": async (t, env) => `${(await running(t, program, [], { env })).url}/api/mcp`,
  stdio: () => program,
  "two behind nginx": async (t, env) => (await cluster(t, program, [], env)).endpoint,
};
const SCHEMAS = { "elicitation/create": ElicitRequestSchema, "sampling/createMessage": CreateMessageRequestSchema, "roots/list": ListRootsRequestSchema };
const CLIENTS = {
  "1.x": { make: LegacyClient, http: LegacyTransport, stdio: LegacyStdio, method: (name) => SCHEMAS[name] },
  "2.x, legacy": { make: Client, http: StreamableHTTPClientTransport, stdio: StdioClientTransport, method: String },
  "2.x, modern": { make: Client, http: StreamableHTTPClientTransport, stdio: StdioClientTransport, method: String, isModern: true },
};

function ledger(t) {
  const env = { LEDGER: join(scratch(t), "ledger") };
  writeFileSync(env.LEDGER, "");
  return { env, lines: () => readFileSync(env.LEDGER, "utf8").split("\n").filter(Boolean) };
}

async function connect(t, kind, target, env) {
  const capabilities = { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} };
  const client = new kind.make({ name: "the-client", version: "1" }, { capabilities, versionNegotiation: kind.isModern && { mode: "auto" } });
  const seen = { questions: [], notices: [], errors: [], consent: () => ({ action: "accept", content: { confirm: true } }) };
  client.setRequestHandler(kind.method("elicitation/create"), ({ params }) => {
    seen.questions.push(params);
    if (params.mode === "url") return { action: "accept" };
    return params.message === "Which size?" ? { action: "accept", content: { size: "l" } } : seen.consent();
  });
  client.setRequestHandler(kind.method("sampling/createMessage"), () => ({ role: "assistant", model: "none", content: { type: "text", text: "red" } }));
  client.setRequestHandler(kind.method("roots/list"), () => ({ roots: [{ uri: "file:///work" }] }));
  client.fallbackNotificationHandler = async (notice) => seen.notices.push(notice);
  Object.assign(client, { onerror: (error) => seen.errors.push(error) });
  await client.connect(target === program ? new kind.stdio({ command: program, args: ["--stdio"], env }) : new kind.http(new URL(target)));
  t.after(() => client.close());
  const call = (name, input = {}, more = {}) => client.callTool({ name, arguments: input, ...more });
  return { client, call, seen };
}

for (const [way, open] of Object.entries(WAYS)) {
  for (const [name, kind] of Object.entries(CLIENTS)) {
    test(`TypeScript ${name}, ${way}`, async (t) => {
      const { env, lines } = ledger(t);
      const { client, call, seen } = await connect(t, kind, await open(t, env), env);

      await t.test("the person confirms, and the model sees no token", async () => {
        // Twice, so that each instance takes each part.
        for (const item of ["tea", "milk"]) assert.deepEqual((await call("order", { item })).content, [{ type: "text", text: "the-client" }]);
        assert.deepEqual(seen.questions.map(({ message }) => message), ['Order\nitem: "tea"', 'Order\nitem: "milk"']);
        seen.consent = () => ({ action: "decline" });
        assert.match((await call("order", { item: "cake" })).content[0].text, /^CONFIRM_REQUIRED: The person declined/);
        assert.deepEqual(lines(), ["tea", "milk"]);
      });

      await t.test("one function asks for a form, roots, a completion and a page", async () => {
        assert.deepEqual((await call("interview")).structuredContent, INTERVIEW);
        assert.equal(seen.questions.at(-2).requestedSchema.properties.size.oneOf[1].title, "Large");
      });

      await t.test("it hears of what it subscribed to, and of lists", async () => {
        if (kind.isModern) await client.listen({ toolsListChanged: true, resourceSubscriptions: ["notes://7"] });
        else await client.subscribeResource({ uri: "notes://7" });
        for (const uri of ["notes://8", "notes://7"]) await call("touch", { uri });
        await eventually(() => seen.notices.length === 1);
        await call("add_tool", { name: "added" });
        await eventually(() => seen.notices.length === 2);
        assert.deepEqual(seen.notices.map(({ method }) => method), CHANGES);
        assert.equal(seen.notices.splice(0)[0].params.uri, "notes://7");
      });

      await t.test("it gets the log messages that it asks for", async () => {
        if (!kind.isModern) await client.setLoggingLevel("error");
        for (const count of [1, 2]) {
          await call("work", {}, kind.isModern && { _meta: { "io.modelcontextprotocol/logLevel": "error" } });
          await eventually(() => seen.notices.length === count);
        }
        assert.deepEqual(seen.notices.map(({ params }) => params.data), ["error", "error"]);
        assert.deepEqual(seen.errors, []);
      });

      await t.test("it cancels a read", async () => {
        const stop = new AbortController();
        const request = { name: "wait", arguments: { name: "read" } };
        const waiting = name === "1.x" ? client.callTool(request, undefined, stop) : client.callTool(request, { signal: stop.signal });
        await eventually(() => lines().includes("read waits"));
        stop.abort();
        await assert.rejects(waiting);
        await eventually(() => lines().includes("read stopped"));
      });
    });
  }

  for (const [mode, changes] of [["legacy", CHANGES], ["auto", ["ResourceUpdated", "ToolsListChanged"]]]) {
    test(`Python, ${mode}, ${way}`, async (t) => {
      const { env, lines } = ledger(t);
      const [python, script] = [".venv/bin/python", "live_client.py"].map((path) => join(import.meta.dirname, path));
      const { stdout } = await promisify(execFile)(python, [script, mode, await open(t, env)], { env: { ...process.env, ...env } });
      const questions = [`Order\nitem: "python ${mode}"`, "Which size?", "Pay here."];
      assert.deepEqual(JSON.parse(stdout), { ordered: "python-client", interview: INTERVIEW, questions, logs: ["error"], changes });
      assert.deepEqual(lines(), [`python ${mode}`]);
    });
  }
}

test("the tools in an open page follow", async (t) => {
  const { url } = await running(t, program);
  const chromium = await browser();
  const tab = await openTab(t, chromium, url).finally(() => t.after(() => chromium.close()));
  const fixed = ["order", "interview", "work", "wait", "touch", "add_tool"];
  await tab.offers(fixed);
  for (const name of ["first", "second"]) {
    await rpc(`${url}/api/mcp`, "tools/call", { name: "add_tool", arguments: { name } });
    await tab.offers([...fixed, name]);
  }
});
