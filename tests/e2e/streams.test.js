// Streams through restarts, failures of Redis, proxies and shutdowns.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { SignJWT, exportJWK, generateKeyPair } from "jose";
import { cluster, nginx, redis, running } from "./servers.js";
import { built, eventually, freePort, onPath, rpc } from "./support.js";

const program = built("examples/live");
const META = { "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} };
const LISTEN = { jsonrpc: "2.0", id: 7, method: "subscriptions/listen", params: { _meta: META, notifications: { resourceSubscriptions: ["notes://7"] } } };
const UPDATED = "notifications/resources/updated";
const LOOK_AGAIN = [...["tools", "prompts", "resources"].map((list) => `notifications/${list}/list_changed`), UPDATED];
const at = ({ url }) => `${url}/api/mcp`;
const touch = (endpoint) => rpc(endpoint, "tools/call", { name: "touch", arguments: { uri: "notes://7" } });

/** A POST of the message, or without one a GET, with what has come so far. */
async function open(t, endpoint, message, headers) {
  const stop = new AbortController();
  t.after(() => stop.abort());
  const request = message && { method: "POST", body: JSON.stringify(message) };
  const response = await fetch(endpoint, { ...request, signal: stop.signal, headers: { accept: "text/event-stream", "content-type": "application/json", ...headers } });
  assert.equal(response.status, 200);
  const stream = { messages: [], comments: 0, methods: () => stream.messages.splice(0).map(({ method }) => method) };
  const lines = createInterface(Readable.fromWeb(response.body));
  lines.on("line", (line) => (line.startsWith("data: ") ? stream.messages.push(JSON.parse(line.slice(6))) : (stream.comments += Number(line === ":"))));
  stream.ended = new Promise((ended) => lines.on("close", () => ended("closed")).on("error", () => ended("cut")));
  stream.hears = async (methods) => {
    await eventually(() => stream.messages.length >= methods.length);
    assert.deepEqual(stream.methods(), methods);
  };
  return stream;
}

async function subscribed(endpoint, capabilities = {}) {
  const { headers } = await rpc(endpoint, "initialize", { protocolVersion: "2025-11-25", capabilities });
  const session = { "mcp-session-id": headers.get("mcp-session-id") };
  assert.deepEqual((await rpc(endpoint, "resources/subscribe", { uri: "notes://7" }, session)).result, {});
  return session;
}

test("a session and its subscriptions outlast an instance, and only its last stream is told", async (t) => {
  const { instances, env, port } = await cluster(t, program, []);
  const session = await subscribed(at(instances[0]));
  const first = await open(t, at(instances[0]), null, session);
  const second = await open(t, at(instances[1]), null, session);
  assert.equal(await first.ended, "closed");
  await touch(at(instances[0]));
  await second.hears([UPDATED]);

  await instances[1].stop();
  assert.equal(await second.ended, "closed");
  const successor = await running(t, program, [], { env });
  const third = await open(t, at(successor), null, session);
  await third.hears(LOOK_AGAIN);
  await rpc(at(instances[0]), "resources/unsubscribe", { uri: "notes://7" }, session);
  await touch(at(successor));
  await rpc(at(instances[0]), "tools/call", { name: "add_tool", arguments: { name: "added" } });
  await third.hears([LOOK_AGAIN[0]]);

  await subscribed(at(successor));
  const cli = (...command) => execFileSync(onPath("redis-cli"), ["-p", port, ...command], { encoding: "utf8" }).trim();
  const lifetimes = cli("keys", "toolcast:session*").split("\n").map((key) => Number(cli("ttl", key)));
  assert.deepEqual(lifetimes.map((seconds) => seconds > 3500 && seconds <= 3600), [true, true, true]);
});

test("without Redis an instance still tells its own listeners, and after the gap all look again", async (t) => {
  const { instances, store, port } = await cluster(t, program, []);
  const session = await subscribed(at(instances[0]));
  const [near, far] = [await open(t, at(instances[0]), LISTEN), await open(t, at(instances[1]), null, session)];
  await near.hears(["notifications/subscriptions/acknowledged"]);
  await store.stop("SIGKILL");
  await touch(at(instances[0]));
  await near.hears([UPDATED]);
  assert.deepEqual(far.methods(), []);

  await redis(t, port);
  await eventually(() => LOOK_AGAIN.every((method) => far.messages.some((message) => message.method === method)));
  await eventually(() => near.messages.length > 0);
  // The new Redis is empty, and gets the subscription back from the stream.
  await eventually(() => execFileSync(onPath("redis-cli"), ["-p", port, "keys", "*subscriptions*"], { encoding: "utf8" }).trim());
});

test("a Redis that hangs is a gap too", async (t) => {
  const { instances, store } = await cluster(t, program, []);
  const stream = await open(t, at(instances[0]), LISTEN);
  await stream.hears(["notifications/subscriptions/acknowledged"]);
  process.kill(store.pid, "SIGSTOP");
  await sleep(5000);
  process.kill(store.pid, "SIGCONT");
  await stream.hears([UPDATED]);
});

test("a Redis user who may not publish still has confirmations", async (t) => {
  const port = await freePort();
  await redis(t, port, "--user", "app", "on", ">pass", "~*", "resetchannels", "+@all");
  const app = await running(t, program, [], { env: { REDIS: `redis://app:pass@127.0.0.1:${port}` } });
  const stream = await open(t, at(app), LISTEN);
  await touch(at(app));
  await stream.hears(["notifications/subscriptions/acknowledged", UPDATED]);
  assert.ok((await rpc(at(app), "tools/call", { name: "order", arguments: { item: "tea" } })).result.structuredContent.confirmationToken);
});

test("keep-alives pass through the relay and nginx, and neither the relay nor the app waits at shutdown", async (t) => {
  const env = { MCP_TRANSPORT_SECRET: "b5a4938271605f4e3d2c1b0a9f8e7d6c", RELAYED: "1" };
  const app = await running(t, program, [], { env });
  const relays = await Promise.all([0, 1].map(() => running(t, built("examples/instance"), [], { env: { ...env, UPSTREAM: app.url } })));
  const endpoint = await nginx(t, relays[0].url, "proxy_read_timeout 17s;");
  const session = await subscribed(endpoint, { elicitation: {} });
  const order = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "order", arguments: { item: "tea" } } };
  const [modern, legacy, asked] = [await open(t, endpoint, LISTEN), await open(t, endpoint, null, session), await open(t, endpoint, order, session)];
  const other = await open(t, at(relays[1]), LISTEN);
  await sleep(19_000);
  assert.deepEqual([modern, legacy, asked].map(({ comments }) => comments), [1, 2, 1]);
  await touch(endpoint);
  await legacy.hears([UPDATED]);

  const soon = (stopped) => Promise.race([stopped, sleep(5000, "still running", { ref: false })]);
  assert.deepEqual([await soon(relays[1].stop()), await other.ended], [0, "closed"]);
  assert.equal(await soon(app.stop()), 0);
  await Promise.all([modern, legacy, asked].map(({ ended }) => ended));
  assert.equal(modern.messages.at(-1).result["_meta"]["io.modelcontextprotocol/subscriptionId"], 7);
  assert.match(asked.messages.at(-1).result.content[0].text, /^CONFIRM_REQUIRED: The server is shutting down, so nothing was done/);
});

test("a stream ends when its access token expires", async (t) => {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const keys = JSON.stringify({ keys: [{ ...(await exportJWK(publicKey)), alg: "ES256" }] });
  const issuer = createServer((_, response) => response.end(keys)).listen(0, "127.0.0.1");
  await once(issuer, "listening");
  t.after(() => issuer.close());
  const ISSUER = `http://127.0.0.1:${issuer.address().port}`;
  const endpoint = at(await running(t, program, [], { env: { ISSUER } }));
  const expiry = Math.ceil(Date.now() / 1000) + 2;
  const token = await new SignJWT({ sub: "7", iss: ISSUER, aud: endpoint, exp: expiry }).setProtectedHeader({ alg: "ES256" }).sign(privateKey);
  const stream = await open(t, endpoint, LISTEN, { authorization: `Bearer ${token}` });
  assert.equal(await stream.ended, "closed");
  assert.ok(Date.now() >= expiry * 1000 && stream.messages.at(-1).result);
});

test("on stdio, subscriptions are told apart, cancelled one by one, and answered when stdin closes", async () => {
  const child = spawn(program, ["--stdio"]);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const next = async () => {
    const { method, id, params, result } = JSON.parse((await lines.next()).value);
    return `${method ?? id} ${(params ?? result)["_meta"]?.["io.modelcontextprotocol/subscriptionId"]}`;
  };
  for (const id of ["kept", "dropped"]) {
    send({ ...LISTEN, id });
    assert.equal(await next(), `notifications/subscriptions/acknowledged ${id}`);
  }
  send({ method: "notifications/cancelled", params: { requestId: "dropped" } });
  send({ id: "no question", result: {} });
  send({ id: 1, method: "tools/call", params: { name: "touch", arguments: { uri: "notes://7" } } });
  assert.deepEqual([await next(), await next()].toSorted(), ["1 undefined", `${UPDATED} kept`]);
  child.stdin.end();
  assert.deepEqual([await next(), (await lines.next()).done], ["kept kept", true]);
});
