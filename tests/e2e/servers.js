// Programs that last as long as a test: nginx, Redis, and two instances behind both.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, onPath, scratch, start } from "./support.js";

export async function running(t, ...how) {
  const program = await start(...how);
  t.after(() => program.stop());
  return program;
}

/** nginx with nothing but `proxy_pass` and these directives. Several upstreams take turns. */
export async function nginx(t, upstreams, directives = "") {
  const [folder, port] = [scratch(t), await freePort()];
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${folder}/${name};`);
  const servers = [upstreams].flat().map((url) => `server ${new URL(url).host};`);
  const upstream = Array.isArray(upstreams) ? "http://localhost" : upstreams;
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; pid ${folder}/pid; error_log stderr notice; events {}
     http { access_log off; ${temporary.join(" ")} upstream localhost { ${servers.join(" ")} }
       server { listen 127.0.0.1:${port}; location / { proxy_pass ${upstream}; ${directives} } } }`,
  );
  await running(t, onPath("nginx"), ["-e", "stderr", "-c", join(folder, "nginx.conf")], { ready: /start worker process/ });
  return `http://127.0.0.1:${port}/api/mcp`;
}

export async function redis(t, port, ...options) {
  const args = ["--bind", "127.0.0.1", "--port", String(port), "--dir", scratch(t), "--save", "", ...options];
  return running(t, onPath("redis-server"), args, { ready: /Ready to accept/ });
}

/** Two instances of a program that share a secret and a Redis, behind nginx in round robin. */
export async function cluster(t, program, args, own = {}) {
  const port = await freePort();
  const env = { ...own, REDIS: `redis://127.0.0.1:${port}`, TOOLCAST_SECRET: "6c1f0e9d8b7a65432a1b0c9d8e7f6a5b4c3d2e1f" };
  const store = await redis(t, port);
  const instances = [await running(t, program, args, { env }), await running(t, program, args, { env })];
  const endpoint = await nginx(t, instances.map(({ url }) => url), "proxy_set_header Host $http_host;");
  return { endpoint, instances, store, port, env };
}
