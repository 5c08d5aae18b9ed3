import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { Client as ModernClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as ModernTransport } from "@modelcontextprotocol/client/stdio";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { built } from "./support.js";

const command = built("notes");

async function useNotes(client) {
  assert.deepEqual((await client.listTools()).tools.map((tool) => tool.name), ["add_note", "run_timer"]);
  const { uri } = (await client.callTool({ name: "add_note", arguments: { text: "two\nlines" } })).structuredContent;
  assert.equal((await client.readResource({ uri })).contents[0].text, "two\nlines");
  assert.match((await client.getPrompt({ name: "summarise", arguments: { length: "Brief" } })).messages[0].content.text, /Brief.*two/s);
  const { completion } = await client.complete({ ref: { type: "ref/prompt", name: "summarise" }, argument: { name: "length", value: "t" } });
  assert.deepEqual(completion.values, ["Thorough"]);
}

test("the legacy TypeScript client", async (t) => {
  const client = new LegacyClient({ name: "test", version: "1" });
  await client.connect(new LegacyTransport({ command }));
  t.after(() => client.close());
  await useNotes(client);
  const reports = [];
  await client.callTool({ name: "run_timer", arguments: { seconds: 0.3 } }, undefined, { onprogress: ({ progress }) => reports.push(progress) });
  assert.deepEqual(reports, [1, 2, 3]);
  assert.match((await client.callTool({ name: "add_note" })).content[0].text, /cannot be asked/);
});

test("the modern TypeScript client, which can be asked", async (t) => {
  const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: { pin: "2026-07-28" } } };
  const client = new ModernClient({ name: "test", version: "1" }, options);
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { text: "from the person" } }));
  await client.connect(new ModernTransport({ command }));
  t.after(() => client.close());
  await useNotes(client);
  const { uri } = (await client.callTool({ name: "add_note" })).structuredContent;
  assert.equal((await client.readResource({ uri })).contents[0].text, "from the person");
});

test("the Python client", () => {
  const seen = execFileSync(join(import.meta.dirname, ".venv/bin/python"), [join(import.meta.dirname, "stdio_client.py"), command]);
  assert.deepEqual(JSON.parse(seen), { legacy: ["2025-11-25", "from Python"], auto: ["2026-07-28", "from Python"] });
});

/** The server with its bare pipes. Every line that it writes must be JSON. */
function piped(t) {
  const child = spawn(command, { stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => child.kill("SIGKILL"));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\r\n`);
  return {
    child,
    send,
    timer: (id, seconds) => send({ id, method: "tools/call", params: { name: "run_timer", arguments: { seconds } } }),
    next: async () => JSON.parse((await lines.next()).value ?? "null"),
  };
}

test("calls run side by side, and a cancelled one is never answered", async (t) => {
  const { send, timer, next } = piped(t);
  timer("cancelled", 0.2);
  timer("slow", 0.6);
  send({ method: "notifications/cancelled", params: { requestId: "cancelled" } });
  send({ id: "quick", method: "ping" });
  assert.deepEqual([(await next()).id, (await next()).id], ["quick", "slow"]);
});

test("a line that is too long or broken is refused, and the next is served", async (t) => {
  const { child, send, next } = piped(t);
  child.stdin.write(`${"x".repeat(3 << 20)}\n\n  \n{"broken\n`);
  send({ method: "notifications/initialized", params: [] });
  send({ id: 1, method: "ping" });
  assert.match((await next()).error.message, /over the limit of 1048576 bytes/);
  assert.equal((await next()).error.code, -32700);
  assert.deepEqual(await next(), { jsonrpc: "2.0", id: 1, result: {} });
});

test("closing stdin ends the server cleanly, after the replies that are near", async (t) => {
  const { child, timer, next } = piped(t);
  timer("near", 0.1);
  timer("far", 45);
  child.stdin.end('{"jsonrpc":"2.0","id":"last","method":"ping"}');
  const exited = once(child, "exit");
  assert.deepEqual([(await next()).id, (await next()).id].toSorted(), ["last", "near"]);
  assert.equal(await next(), null);
  assert.deepEqual(await exited, [0, null]);
});
