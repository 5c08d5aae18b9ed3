// Two instances that share a secret and a real Redis, behind a balancer, behind the relay.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { built, eventually, freePort, onPath, rpc, start } from "./support.js";

const folder = mkdtempSync(join(tmpdir(), "toolcast-"));
const port = String(await freePort());
const env = {
  TOOLCAST_SECRET: "6c1f0e9d8b7a65432a1b0c9d8e7f6a5b4c3d2e1f",
  MCP_TRANSPORT_SECRET: "b5a4938271605f4e3d2c1b0a9f8e7d6c",
  REDIS: `redis://app:pass@127.0.0.1:${port}`,
  LEDGER: join(folder, "ledger"),
};
// The instances have the rights that a hosted Redis gives.
const hosted = ["--user", "app", "on", ">pass", "~*", "+@all", "-@dangerous"];
const redisAt = (...args) => start(onPath("redis-server"), ["--bind", "127.0.0.1", "--dir", folder, "--save", "", ...args], { ready: /Ready to accept/ });
const startRedis = () => redisAt("--port", port, "--repl-diskless-sync-delay", "0", ...hosted);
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

test("while Redis is paused no read waits for it, and a confirmation that did nothing works later", async () => {
  const second = await confirmed({ order: "paused" });
  process.kill(redis.pid, "SIGSTOP");
  try {
    for (const instance of [0, 1]) {
      const [refused] = await Promise.all([call("charge", second, on(instance)), call("add", { a: 1, b: 2 }, on(instance))]);
      assert.match(said(refused), /^UPSTREAM_UNAVAILABLE.*did nothing/);
    }
    // Redis is given a second, so thirty reads that waited for it would outlast the timer.
    const reading = (async () => {
      for (let count = 0; count < 30; count++) await sleep(100, assert.equal((await call("add", { a: 1, b: 2 })).status, 200));
    })();
    assert.equal(await Promise.race([reading, sleep(8000, "waited", { ref: false })]), undefined);
  } finally {
    process.kill(redis.pid, "SIGCONT");
  }
  await confirmed({ order: "any" });
  assert.deepEqual([said(await call("charge", second)), runs("paused")], ["paused", 1]);
});

test("a claim that Redis gets too late is withdrawn", async (t) => {
  // Without the relay a loopback caller has no rate limit, so the claim is the first to wait.
  const direct = await start(built("examples/instance"), [], { env: { ...env, DIRECT: "1" } });
  t.after(() => direct.stop("SIGKILL"));
  const charge = (args) => rpc(`${direct.url}/api/mcp`, "tools/call", { name: "charge", arguments: { order: "late", ...args } });
  const token = async () => (await charge({})).result.structuredContent?.confirmationToken;
  const confirmationToken = await token();
  process.kill(redis.pid, "SIGSTOP");
  const refused = await charge({ confirmationToken });
  process.kill(redis.pid, "SIGCONT");
  assert.match(said(refused), /did nothing/);
  await eventually(token);
  assert.deepEqual([said(await charge({ confirmationToken })), runs("late")], ["late", 1]);
});

test("attaching a replica voids no token, and promoting a stale one revives none", async (t) => {
  const second = await confirmed({ order: "replica" });
  const replicaPort = String(await freePort());
  const replica = await redisAt("--port", replicaPort, "--dbfilename", "replica.rdb", "--replicaof", "127.0.0.1", port);
  t.after(() => replica.stop("SIGKILL"));
  await eventually(() => replica.lines.some((line) => line.includes("Finished with success")));
  execFileSync(onPath("redis-cli"), ["-p", replicaPort, "replicaof", "no", "one"]);
  assert.equal(said(await call("charge", second)), "replica");

  const newcomer = await start(built("examples/instance"), [], { env: { ...env, DIRECT: "1", REDIS: `redis://127.0.0.1:${replicaPort}` } });
  t.after(() => newcomer.stop("SIGKILL"));
  assert.match(said(await rpc(`${newcomer.url}/api/mcp`, "tools/call", { name: "charge", arguments: second })), /^CONFIRM_REQUIRED/);
  assert.equal(runs("replica"), 1);
});

test("rediss:// works against a server with TLS, and only with a certificate that is trusted", async (t) => {
  const [key, certificate, tlsPort] = [join(folder, "key.pem"), join(folder, "certificate.pem"), String(await freePort())];
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"];
  execFileSync(onPath("openssl"), ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, ...subject], { stdio: "ignore" });
  const secure = await redisAt("--port", "0", "--tls-port", tlsPort, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no");
  t.after(() => secure.stop("SIGKILL"));
  for (const [trust, expected] of [[{ SSL_CERT_FILE: certificate }, /confirmation_required/], [{}, /^UPSTREAM_UNAVAILABLE/]]) {
    const instance = await start(built("examples/instance"), [], { env: { ...env, ...trust, DIRECT: "1", REDIS: `rediss://127.0.0.1:${tlsPort}` } });
    t.after(() => instance.stop("SIGKILL"));
    assert.match(said(await rpc(`${instance.url}/api/mcp`, "tools/call", { name: "charge", arguments: { order: "tls" } })), expected);
  }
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
    redisCli("replicaof", "127.0.0.1", String(await freePort()));
    redisCli("replicaof", "no", "one");
    redisCli("del", "toolcast:confirmations");
    redisCli("zunionstore", "toolcast:confirmations", "1", "older");
  },
  "is flushed": () => redisCli("flushall"),
};
for (const [how, forget] of Object.entries(forgetting)) {
  test(`a spent token stays spent when Redis ${how} in the middle of a race`, async () => {
    const second = await confirmed({ order: how, milliseconds: 300 });
    redisCli("zunionstore", "older", "1", "toolcast:confirmations");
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
