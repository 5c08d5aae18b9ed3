import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client as ModernClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as ModernTransport } from "@modelcontextprotocol/client/stdio";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { built, loaded, scratch } from "./support.js";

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
function piped(t, program = command, args = [], env = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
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
  child.stdin.write(`${"x".repeat(5 << 20)}\n\n  \n{"broken\n`);
  send({ method: "notifications/initialized", params: [] });
  send({ id: 1, method: "ping" });
  assert.match((await next()).error.message, /over the limit of 4194304 bytes/);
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

const clients = { legacy: [LegacyClient, LegacyTransport], modern: [ModernClient, ModernTransport] };
for (const [era, [Client, Transport]] of Object.entries(clients)) {
  test(`the ${era} client is answered for a line that is too long, too deep or cut in a character`, async (t) => {
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new Transport({ command: loaded, args: ["stdio"] }));
    t.after(() => client.close());
    const hold = (args) => client.callTool({ name: "hold", arguments: args });
    await assert.rejects(hold({ text: '"id":0,'.repeat(1 << 20) }), /over the limit/);
    await assert.rejects(hold({ anything: JSON.parse("[".repeat(99) + "]".repeat(99)) }), /nested more than 64/);
    assert.equal((await hold({ text: "😀".slice(0, 1) })).structuredContent.result, Buffer.byteLength("\ufffd"));
  });

  test(`a write outlasts the ${era} client's close()`, async (t) => {
    const LEDGER = join(scratch(t), "ledger");
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new Transport({ command: loaded, args: ["stdio"], env: { LEDGER }, stderr: "ignore" }));
    const writing = client.callTool({ name: "write", arguments: { milliseconds: 3200 } }).catch(() => {});
    await sleep(100);
    await client.close();
    await writing;
    assert.equal(readFileSync(LEDGER, "utf8"), "written\nwrite Success\n");
  });
}

for (const mode of ["stdio", "select"]) {
  test(`at SIGTERM a write is answered and the process ends, with stdin still open (${mode})`, async (t) => {
    const { child, send, next } = piped(t, loaded, [mode]);
    send({ id: "read", method: "tools/call", params: { name: "hold", arguments: { milliseconds: 45_000 } } });
    send({ id: "write", method: "tools/call", params: { name: "write", arguments: { milliseconds: 2500 } } });
    send({ id: "ready", method: "ping" });
    assert.equal((await next()).id, "ready");
    const exited = once(child, "exit");
    child.kill("SIGTERM");
    assert.equal((await next()).result.content[0].text, "Done.");
    assert.deepEqual([await next(), await exited], [null, [0, null]]);
  });
}

test("what a tool or its child prints goes to stderr, and the child reads no request", async (t) => {
  const { child, send, next } = piped(t, loaded, ["stdio"]);
  const printed = child.stderr.toArray();
  send({ id: 0, method: "tools/call", params: { name: "misbehave" } });
  const ids = [];
  for (let id = 1; id <= 10; id++) {
    send({ id, method: "ping" });
    ids.push((await next()).id);
  }
  ids.push((await next()).id);
  assert.deepEqual(ids.toSorted((a, b) => a - b), [...Array(11).keys()]);
  child.stdin.end();
  assert.match((await printed).join(""), /printed by the tool\nprinted by the child/);
});

test("a host that does not read stalls no tool, and gets the response last once it does", async (t) => {
  const ledger = join(scratch(t), "ledger");
  writeFileSync(ledger, "");
  const child = spawn(loaded, ["stdio"], { env: { ...process.env, LEDGER: ledger } });
  t.after(() => child.kill("SIGKILL"));
  child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "chatter", _meta: { progressToken: "p" } } })}\n`);
  for (let waited = 0; !readFileSync(ledger, "utf8").includes("chattered"); waited += 20) {
    assert.ok(waited < 10_000, "the tool ends while nothing is read");
    await sleep(20);
  }
  child.stdin.end();
  const messages = (await child.stdout.toArray()).join("").trim().split("\n").map((line) => JSON.parse(line));
  assert.equal(messages.pop().result.content[0].text, "Done.");
  assert.ok(messages.length > 0 && messages.length < 400, `${messages.length} reports were kept`);
});
