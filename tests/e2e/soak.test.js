// A million good and bad requests over loopback, each from a caller of its own.

import assert from "node:assert/strict";
import { connect } from "node:net";
import { test } from "node:test";
import { built, mebibytes, rpc, start } from "./support.js";

const REQUESTS = 1_000_000;
const BATCH = 50;

const message = (method, params) => JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
const call = (name, args) => message("tools/call", { name, arguments: args });
// Each body with the status that it gets. Any call may also be refused as one of a crowd.
const KINDS = [
  [call("add", { a: 1, b: 2 }), 200],
  [call("add", { a: 100, c: "x" }), 200],
  [call("charge", { order: "soak" }), 200],
  [call("charge", { order: "soak", confirmationToken: "A".repeat(64) }), 200],
  // Twice, so that the table of this tool's own limit has its full size within the first half.
  [call("count", {}), 200],
  [call("count", { cursor: "forged" }), 200],
  [call("whoami", {}), 200],
  [call("missing", {}), 200],
  [message("ping", {}), 200],
  ['{"jsonrpc":"2.0","id":1,"method":', 400],
  ["[".repeat(70), 400],
];

function requestText(number) {
  const [body] = KINDS[number % KINDS.length];
  const client = `2001:db8:${(number >> 16).toString(16)}:${(number & 0xffff).toString(16)}::1`;
  return `POST /api/mcp HTTP/1.1\r\nhost: localhost\r\nx-forwarded-for: ${client}\r\ncontent-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
}

async function send(port, from, to) {
  const socket = connect(port, "127.0.0.1").setEncoding("latin1");
  const chunks = socket[Symbol.asyncIterator]();
  for (let first = from; first < to; first += BATCH) {
    socket.write(Array.from({ length: BATCH }, (_, index) => requestText(first + index)).join(""));
    let [received, statuses] = ["", []];
    while (statuses.length < BATCH) {
      const { value, done } = await chunks.next();
      assert.ok(!done, "the server closed the connection");
      received += value;
      statuses = [...received.matchAll(/HTTP\/1\.1 (\d{3})/g)];
    }
    statuses.forEach(([, status], index) => assert.ok([KINDS[(first + index) % KINDS.length][1], 429].includes(Number(status))));
  }
  socket.destroy();
}

test("memory stays flat, and the server stays up", async (t) => {
  const instance = await start(built("examples/instance"));
  t.after(() => instance.stop("SIGKILL"));
  const { port } = new URL(instance.url);
  const samples = [mebibytes(instance.pid, "VmRSS")];
  for (let first = 0; first < REQUESTS; first += 100_000) {
    await Promise.all([0, 1, 2, 3].map((part) => send(port, first + part * 25_000, first + (part + 1) * 25_000)));
    samples.push(mebibytes(instance.pid, "VmRSS"));
  }
  t.diagnostic(`MiB at each 100,000 requests: ${samples.map((sample) => sample.toFixed(1)).join(" ")}`);
  assert.ok(samples.at(-1) - samples[0] < 24, "the tables of callers are bounded");
  assert.ok(samples.at(-1) - samples[5] < 2, "the second half adds next to nothing");
  assert.equal((await rpc(`${instance.url}/api/mcp`, "tools/call", { name: "add", arguments: { a: 1, b: 2 } })).result.structuredContent.result, 3);
});
