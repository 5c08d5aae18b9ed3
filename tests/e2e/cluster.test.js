// Two instances that share a secret and a real Redis, behind a balancer, behind the relay.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { built, eventually, freePort, onPath, rpc, start } from "./support.js";

const folder = mkdtempSync(join(tmpdir(), "toolcast-"));
const port = String(await freePort());
const env = {
  TOOLCAST_SECRET: "6c1f0e9d8b7a65432a1b0c9d8e7f6a5b4c3d2e1f",
  MCP_TRANSPORT_SECRET: "b5a4938271605f4e3d2c1b0a9f8e7d6c",
  REDIS: `redis://127.0.0.1:${port}`,
  LEDGER: join(folder, "ledger"),
};
const startRedis = () =>
  start(onPath("redis-server"), ["--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save", ""], { ready: /Ready to accept/ });
const redisCli = (...command) => execFileSync(onPath("redis-cli"), ["-p", port, ...command], { encoding: "utf8" });
const startInstance = () => start(built("examples/instance"), [], { env });

let redis, relay, instances;
let turn = 0;
// A request can name its instance. Others take turns.
const balancer = createServer((incoming, outgoing) => {
  const { url } = instances[incoming.headers["x-instance"] ?? turn++ % 2];
  const forwarded = request(url + incoming.url, { method: incoming.method, headers: incoming.headers, agent: false }, (reply) =>
    reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
  );
  incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
});

before(async () => {
  writeFileSync(env.LEDGER, "");
  redis = await startRedis();
  instances = [await startInstance(), await startInstance()];
  await once(balancer.listen(0, "127.0.0.1"), "listening");
  relay = await start(built("examples/instance"), [], { env: { ...env, UPSTREAM: `http://127.0.0.1:${balancer.address().port}` } });
});

after(async () => {
  await Promise.all([relay, redis, ...instances].map((each) => each.stop("SIGKILL")));
  balancer.close();
  rmSync(folder, { recursive: true });
});

const call = (name, args, headers) => rpc(`${relay.url}/api/mcp`, "tools/call", { name, arguments: args }, headers);
const on = (instance) => ({ "x-instance": String(instance) });
const said = (reply) => reply.result?.content[0].text ?? reply.error.message;
const runs = (order) => readFileSync(env.LEDGER, "utf8").split("\n").filter((line) => line === order).length;
const race = (args) => Promise.all(Array.from({ length: 100 }, () => call("charge", args)));

/** The arguments of a second call, once both instances can reach Redis. */
async function confirmed(args) {
  const token = async (instance) => (await call("charge", args, on(instance))).result.structuredContent?.confirmationToken;
  await eventually(() => token(0));
  return { ...args, confirmationToken: await eventually(() => token(1)) };
}

test("an instance takes no call that did not come through the relay", async () => {
  for (const path of ["/api/mcp", "/api/mcp-internal"]) assert.equal((await rpc(instances[0].url + path, "ping")).status, 403);
  assert.equal((await call("add", { a: 1, b: 2 })).headers.get("x-site-mcp-transport"), "relayed");
});

test("100 racing confirmations run the tool exactly once", async () => {
  const second = await confirmed({ order: "race", milliseconds: 50 });
  const replies = (await race(second)).map(said);
  assert.equal(replies.filter((text) => text === "race").length, 1);
  assert.equal(replies.filter((text) => text.startsWith("CONFIRM_REQUIRED: This confirmation was already used")).length, 99);
  for (const instance of [0, 1]) assert.match(said(await call("charge", second, on(instance))), /that call succeeded/);
  assert.equal(runs("race"), 1);
});

test("an instance that is killed midway leaves its token spent", async () => {
  const second = await confirmed({ order: "killed", milliseconds: 40_000 });
  const doomed = call("charge", second, on(0));
  await eventually(() => runs("killed"));
  await instances[0].stop("SIGKILL");
  assert.equal((await doomed).status, 502);
  instances[0] = await startInstance();
  for (const reply of await race(second)) assert.match(said(reply), /no known outcome/);
  assert.equal(runs("killed"), 1);
});

test("limits and cursors are shared", async () => {
  const client = { "x-forwarded-for": "203.0.113.1" };
  const first = await call("count", {}, { ...client, ...on(0) });
  const second = await call("count", { cursor: first.result.structuredContent.nextCursor }, { ...client, ...on(1) });
  assert.equal(second.result.structuredContent.items[0], first.result.structuredContent.items.at(-1) + 1);
  assert.equal((await call("count", {}, { ...client, ...on(0) })).status, 200);
  const refused = await call("count", {}, { ...client, ...on(1) });
  assert.equal(refused.status, 429);
  assert.ok(Math.abs(refused.headers.get("retry-after") - 1200) < 60);
});

test("a connection that Redis has closed costs no call", async () => {
  const second = await confirmed({ order: "idle" });
  redisCli("client", "kill", "type", "normal");
  assert.equal(said(await call("charge", second)), "idle");
});

test("without Redis confirmations fail closed and limits are each instance's own, until it is back", async () => {
  const waiting = await confirmed({ order: "down" });
  await redis.stop("SIGKILL");
  for (const reply of await race(waiting)) assert.match(said(reply), /^UPSTREAM_UNAVAILABLE/);
  const statuses = async (address) => {
    const seen = [];
    for (let count = 0; count < 8; count++) seen.push((await call("count", {}, { "x-forwarded-for": address, ...on(count % 2) })).status);
    return seen.filter((status) => status === 200).length;
  };
  assert.equal(await statuses("203.0.113.2"), 6);

  redis = await startRedis();
  assert.equal(said(await call("charge", await confirmed({ order: "back" }))), "back");
  assert.equal(await statuses("203.0.113.3"), 3);
  assert.equal(runs("down"), 0);
});

const forgetting = {
  "is restarted empty": async () => {
    await redis.stop("SIGKILL");
    rmSync(join(folder, "dump.rdb"));
    redis = await startRedis();
  },
  "is restarted from an older snapshot": async () => {
    await redis.stop("SIGKILL");
    redis = await startRedis();
  },
  "is demoted, given a stale copy and promoted again": async () => {
    const stale = redisCli("zrange", "toolcast:confirmations", "-inf", "(0", "byscore", "withscores").trim().split("\n");
    redisCli("replicaof", "127.0.0.1", String(await freePort()));
    redisCli("replicaof", "no", "one");
    redisCli("del", "toolcast:confirmations");
    redisCli("zadd", "toolcast:confirmations", stale[1], stale[0]);
  },
  "is flushed": () => redisCli("flushall"),
};
for (const [how, forget] of Object.entries(forgetting)) {
  test(`a spent token stays spent when Redis ${how} in the middle of a race`, async () => {
    const second = await confirmed({ order: how, milliseconds: 300 });
    redisCli("save");
    const racing = race(second);
    await eventually(() => runs(how));
    await forget();
    await racing;
    await confirmed({ order: "any" });
    for (const reply of await race(second)) assert.match(said(reply), /^CONFIRM_REQUIRED/);
    assert.equal(runs(how), 1);
  });
}
