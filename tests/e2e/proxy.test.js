// Behind real nginx.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "node:net";
import { once } from "node:events";
import { nginx, running } from "./servers.js";
import { built, loaded, rpc, scratch } from "./support.js";

const SECRET = { MCP_TRANSPORT_SECRET: "b5a4938271605f4e3d2c1b0a9f8e7d6c" };

async function passing(count, send) {
  let passed = 0;
  for (let sent = 0; sent < count; sent++) passed += Number((await send()).status !== 429);
  return passed;
}

const inquire = (endpoint) => rpc(endpoint, "tools/call", { name: "inquire" });
const advice = ({ lines }) => lines.filter((line) => line.includes("does not send `x-forwarded-for`")).length;

test("behind a bare proxy_pass, callers share ten times a tool's own limit, and the log says so", async (t) => {
  const app = await running(t, loaded, [], { env: { BASE_URL: "https://shop.example" } });
  const endpoint = await nginx(t, app.url);
  const passed = await passing(100, () => inquire(endpoint));
  assert.ok(passed === 50 || passed === 51, `${passed} passed`);
  assert.equal(advice(app), 1);
});

test("behind a proxy that names the client, each has the tool's own limit", async (t) => {
  const app = await running(t, loaded, [], { env: { BASE_URL: "https://shop.example" } });
  const endpoint = await nginx(t, app.url, "proxy_set_header X-Forwarded-For $remote_addr;");
  assert.deepEqual([await passing(20, () => inquire(endpoint)), advice(app)], [5, 0]);
});

test("the relay follows the same rule, and needs no CA certificates for a plain upstream", async (t) => {
  const app = await running(t, loaded);
  const env = { ...SECRET, SSL_CERT_FILE: "/dev/null", SSL_CERT_DIR: scratch(t) };
  const args = ["relay", "--upstream", app.url, "--listen", "127.0.0.1:0", "--rate-limit", "1", "--max-body-bytes", "200"];
  const relay = await running(t, built("toolcast"), args, { env });
  const endpoint = await nginx(t, relay.url);
  assert.equal((await rpc(endpoint, "ping", { padding: "x".repeat(200) })).status, 413);
  const passed = await passing(200, () => rpc(endpoint, "ping"));
  assert.ok(passed >= 99 && passed < 150, `${passed} passed`);
  assert.equal(advice(relay), 1);
  await running(t, built("toolcast"), ["list", `${app.url}/api/mcp`], { env, ready: /inquire/ });
});

test("a connection is still open after 62 idle seconds", async (t) => {
  const app = await running(t, loaded);
  const socket = connect(new URL(app.url).port, "127.0.0.1");
  t.after(() => socket.destroy());
  const status = async () => {
    socket.write("GET /.well-known/mcp.json HTTP/1.1\r\nhost: localhost\r\n\r\n");
    return String(await Promise.race([once(socket, "data"), once(socket, "close")])).slice(0, 12);
  };
  assert.equal(await status(), "HTTP/1.1 200");
  await sleep(62_000);
  assert.ok(!socket.closed);
  assert.equal(await status(), "HTTP/1.1 200");
});
