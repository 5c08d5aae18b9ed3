// No caller can take the server from the others. Each server has its default settings and a cap on
// its memory, and each caller a loopback address of its own.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually, loaded, mebibytes, onPath, scratch, start } from "./support.js";

const MIB = 1 << 20;
const call = (name, args) => `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${typeof args === "string" ? args : JSON.stringify(args)}}}`;
const filled = (item, bytes) => `[${`${item},`.repeat(Math.floor(bytes / (item.length + 1)) - 1)}${item}]`;
const address = (caller) => `203.0.${caller >> 8}.${caller & 255}`;
const head = (caller, length) =>
  `POST /api/mcp HTTP/1.1\r\nhost: localhost\r\nx-forwarded-for: ${address(caller)}\r\ncontent-type: application/json\r\ncontent-length: ${length}\r\n\r\n`;
const SECOND = 60_000;

async function server(t, ...limits) {
  const ledger = join(scratch(t), "ledger");
  // Thread stacks count against the cap, so the peak is what holds it to 512 MiB.
  const running = await start(onPath("prlimit"), [`--data=${2048 * MIB}`, ...limits, loaded], { env: { LEDGER: ledger } });
  const { port } = new URL(running.url);
  const sockets = [];
  t.after(() => running.stop("SIGKILL").then(() => sockets.forEach((socket) => socket.destroy())));

  const post = (caller, body) =>
    new Promise((answered) => {
      const headers = { "content-type": "application/json", "x-forwarded-for": address(caller) };
      const sent = request(`${running.url}/api/mcp`, { method: "POST", headers, agent: false }, async (reply) =>
        answered({ status: reply.statusCode, text: Buffer.concat(await reply.toArray()).toString() }),
      );
      sent.on("error", (error) => answered({ status: error.code })).end(body);
    });
  const open = async (...pieces) => {
    const socket = connect(port, "127.0.0.1").on("error", () => {});
    sockets.push(socket);
    await once(socket, "connect");
    for (const piece of pieces) await new Promise((written) => socket.write(piece, written));
    return socket;
  };
  /** A second caller gets a read, a write, a blocking function and an attachment. */
  const assertServes = async () => {
    assert.match((await post(SECOND, call("add", { a: 1, b: 2 }))).text, /"result":3/);
    assert.match((await post(SECOND, call("write", { milliseconds: 0 }))).text, /Done/);
    assert.match((await post(SECOND, call("block", { milliseconds: 0 }))).text, /Done/);
    assert.match((await post(SECOND, call("hold", { text: "x".repeat(1_200_000) }))).text, /"result":1200000/);
  };
  const assertBounded = () => {
    const peak = mebibytes(running.pid, "VmHWM");
    t.diagnostic(`peak ${peak.toFixed(0)} MiB`);
    assert.ok(peak < 512, `${peak} MiB`);
  };
  return { ...running, post, open, assertServes, assertBounded, ledger: () => readFileSync(ledger, "utf8").trim().split("\n") };
}

const heavy = {
  "200 bodies of small numbers from four callers": [200, 4, `{"milliseconds":1500,"numbers":${filled("7", MIB)}}`],
  "200 untyped bodies from as many callers": [200, 200, `{"milliseconds":1500,"anything":${filled("7", MIB)}}`],
  "60 bodies of the largest size": [60, 20, `{"milliseconds":1500,"numbers":${filled("7", 4 * MIB - 200)}}`],
  "200 bodies of tiny objects, which grow a hundredfold": [200, 20, `{"milliseconds":1500,"anything":${filled('{"":0}', MIB / 2)}}`],
};
for (const [load, [count, callers, args]] of Object.entries(heavy)) {
  test(`${load} stay within the budget`, async (t) => {
    const { post, assertServes, assertBounded } = await server(t);
    const body = Buffer.from(call("hold", args));
    const flood = Promise.all(Array.from({ length: count }, (_, index) => post(index % callers, body)));
    await sleep(300);
    assert.match((await post(SECOND, call("add", { a: 1, b: 2 }))).text, /"result":3/);
    const replies = await flood;
    assert.ok(replies.every(({ status, text }) => status === 429 || text?.includes("structuredContent")));
    assert.ok(replies.some(({ status }) => status === 200));
    await assertServes();
    assertBounded();
  });
}

test("nothing of a message is kept while its function runs", async (t) => {
  const { post, pid } = await server(t);
  const body = call("hold", `{"milliseconds":4000,"numbers":${filled("7", MIB)}}`);
  const replies = [];
  for (let count = 0; count < 20; count++) {
    replies.push(post(1, body));
    await sleep(100);
  }
  // With their tapes, the twenty would take 500 MiB.
  assert.ok(mebibytes(pid, "VmRSS") < 200);
  assert.ok((await Promise.all(replies)).every(({ status }) => status === 200));
});

test("999 unfinished bodies from one address stay within the budget", async (t) => {
  const { open, assertServes, assertBounded } = await server(t);
  const most = Buffer.alloc(MIB - 1, " ");
  for (let count = 0; count < 999; count++) await open(head(1, MIB), most);
  await assertServes();
  assertBounded();
});

test("6,000 unfinished heads stay within the budget", async (t) => {
  const { open, assertServes, assertBounded } = await server(t);
  const unfinished = Buffer.from(`POST /api/mcp HTTP/1.1\r\nx-padding: ${"x".repeat(60_000)}`);
  for (let count = 0; count < 6000; count++) await open(unfinished);
  await assertServes();
  assertBounded();
});

test("a large value of a deeply nested untagged enum is refused, and a flat one is served", async (t) => {
  const { post, assertServes, assertBounded } = await server(t);
  const nested = (depth) => `{"expression":${'{"or":['.repeat(depth)}{"or":${filled("7", 1_000_000)}}${"]}".repeat(depth)}}`;
  const flood = Promise.all([1, 2, 3, 4].map((caller) => post(caller, call("hold", nested(29)))));
  await assertServes();
  assert.ok((await flood).every(({ status, text }) => status === 429 || text.includes("nest less deeply")));
  assert.match((await post(1, call("hold", nested(29)))).text, /too large to hold in memory/);
  assert.match((await post(1, call("hold", nested(0)))).text, /"result":0/);
  assertBounded();
});

test("20 callers who each leave 60 slow writes behind leave slots for others", async (t) => {
  const { open, assertServes, assertBounded } = await server(t);
  const body = call("write", { milliseconds: 40_000 });
  for (let caller = 0; caller < 20; caller++) {
    const sockets = await Promise.all(Array.from({ length: 60 }, () => open(head(caller, body.length) + body)));
    await sleep(50);
    sockets.forEach((socket) => socket.destroy());
  }
  await assertServes();
  assertBounded();
});

test("a function that is not async gets a thread beside 600 slow ones", async (t) => {
  const { open, pid, assertServes, assertBounded, ledger } = await server(t);
  const body = call("block", { milliseconds: 40_000 });
  for (let count = 0; count < 600; count++) await open(head(count % 10, body.length) + body);
  await eventually(() => readFileSync(`/proc/${pid}/status`, "utf8").match(/Threads:\s*(\d+)/)[1] >= 600);
  await assertServes();
  // None of the slow ones has ended, so the quick one did not wait for a thread.
  await eventually(() => ledger().includes("hold Success"));
  assert.deepEqual(ledger().filter((line) => line.startsWith("block")), ["block Success"]);
  assertBounded();
});

test("the soft limit on open files is raised", async (t) => {
  const { open, assertServes } = await server(t, "--nofile=512:4096");
  const sockets = [];
  for (let count = 0; count < 520; count++) sockets.push((await open()).resume());
  await assertServes();
  assert.equal(sockets.filter((socket) => socket.readableEnded).length, 0);
});

test("at the hard limit, the longest idle connections make room", async (t) => {
  const { open, assertServes, lines } = await server(t, "--nofile=512:512");
  const sockets = [];
  for (let count = 0; count < 520; count++) sockets.push((await open()).resume());
  await assertServes();
  await eventually(() => sockets[0].closed);
  assert.ok(!sockets.at(-1).closed && lines.length <= 2, lines.join("\n"));
});

for (const [kind, body] of Object.entries({ lists: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}', "unknown tools": call("missing", {}), "malformed bodies": "{" })) {
  test(`a flood of ${kind} meets a limit of its own`, async (t) => {
    const { post, assertServes, assertBounded } = await server(t);
    const statuses = [];
    for (let round = 0; round < 20; round++) statuses.push(...(await Promise.all(Array.from({ length: 50 }, () => post(1, body)))));
    assert.ok(statuses.slice(0, 600).every(({ status }) => status !== 429) && statuses.some(({ status }) => status === 429));
    assert.equal((await post(1, call("add", { a: 1, b: 2 }))).status, 200);
    await assertServes();
    assertBounded();
  });
}

test("a flood of calls that get 429 leaves a few records", async (t) => {
  const { post, assertServes, assertBounded, stop, ledger } = await server(t);
  for (let round = 0; round < 40; round++) await Promise.all(Array.from({ length: 50 }, () => post(1, call("inquire", {}))));
  await assertServes();
  assertBounded();
  await stop();
  const refusals = ledger().filter((line) => line === "inquire Error(RateLimited)").length;
  assert.ok(refusals > 0 && refusals < 100, `${refusals} records`);
});

test("at SIGTERM a 13 s write is answered, the log names it, and every record is kept", async (t) => {
  const { post, stop, lines, ledger } = await server(t);
  const writing = post(SECOND, call("write", { milliseconds: 13_000 }));
  await sleep(200);
  const stopped = stop();
  assert.match((await writing).text, /Done/);
  assert.equal(await stopped, 0);
  assert.match(lines.join("\n"), /writes have ended.*write \(1\)/);
  assert.deepEqual(ledger(), ["written", "write Success"]);
});

test("records that a slow hook has yet to take are flushed at exit", async (t) => {
  const { post, stop, ledger } = await server(t);
  await Promise.all(Array.from({ length: 1000 }, (_, caller) => post(caller, call("add", { a: 1, b: 2 }))));
  assert.equal(await stop(), 0);
  assert.equal(ledger().length, 1000);
});

test("a second signal ends the wait", async (t) => {
  const { post, stop, lines, pid } = await server(t);
  const blocked = post(1, call("block", { milliseconds: 45_000 }));
  await sleep(200);
  process.kill(pid, "SIGTERM");
  await eventually(() => lines.some((line) => line.includes("block (1)")));
  assert.equal(await stop(), 143);
  assert.equal((await blocked).status, "ECONNRESET");
});
