// The built `toolcast` command, as a user runs it.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { after, test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { browser, built, eventually, freePort, root, rpc, start, target } from "./support.js";

const sample = join(root, "examples/site/site.toml");
const scratch = mkdtempSync(join(tmpdir(), "toolcast-"));
after(() => rmSync(scratch, { recursive: true }));

const inquiry = { name: "Example Café", email: "cafe@example.com", message: "A courtyard.", person_confirmed: true };

function folder(files = {}) {
  const made = mkdtempSync(join(scratch, "project-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(made, name)), { recursive: true });
    writeFileSync(join(made, name), text);
  }
  return made;
}

/** Each file in a folder, with its text. */
function contents(path) {
  const files = readdirSync(path, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return Object.fromEntries(files.map(({ parentPath, name }) => [join(parentPath, name), readFileSync(join(parentPath, name), "utf8")]));
}

function run(program, args, { env, cwd, input } = {}) {
  return new Promise((ended) => {
    const options = { cwd, env: { ...process.env, ...env } };
    execFile(program, args, options, (error, stdout, stderr) => ended({ code: error?.code ?? 0, stdout, stderr })).stdin.end(input);
  });
}

const toolcast = (...args) => run(built("toolcast"), args);

async function asJson(...args) {
  const { code, stdout } = await toolcast(...args, "--json");
  return { code, ...JSON.parse(stdout) };
}

/** Starts a program that prints its addresses as JSON, until the test ends. */
async function running(t, program, args, env) {
  const started = await start(built(program), args, { env, ready: /^\{.*\}$/ });
  t.after(() => started.stop());
  return { ...started, ...JSON.parse(started.url) };
}

const serve = (t, { data = folder(), args = [], env } = {}) =>
  running(t, "toolcast", ["serve", sample, "--json", "--listen", "127.0.0.1:0", "--console-port", "0", "--data", data, ...args], env);

const rules = ({ findings }, level) => [...new Set(findings.filter((it) => it.level === level).map((it) => it.rule))].toSorted();

async function passesStrictly(url) {
  const { code, stdout } = await toolcast("check", url, "--strict");
  assert.equal(code, 0, stdout);
}

/** Builds a generated crate with this checkout's versions and build products, and runs it. */
async function buildAndRun(t, project, name) {
  copyFileSync(join(root, "Cargo.lock"), join(project, "Cargo.lock"));
  const env = { CARGO_TARGET_DIR: target, CARGO_PROFILE_DEV_DEBUG: "false" };
  const build = await run("cargo", ["build", "--offline"], { cwd: project, env });
  assert.equal(build.code, 0, build.stderr);
  assert.doesNotMatch(build.stderr, new RegExp(`\`${name}\`.* generated`));
  const app = await start(built(name), [], { cwd: project, env: { ADDRESS: "127.0.0.1:0", CONSOLE_PORT: "0" }, ready: /http:\S+\/api\/mcp/ });
  t.after(() => app.stop());
  return app.url;
}

test("init gives a crate that builds, passes check and takes an inquiry", async (t) => {
  const project = join(folder(), "New Site");
  const { code, status } = await asJson("init", project, "--path", root, "--inquiry-form", 'say "hello"');
  assert.deepEqual([code, status], [0, "created"]);
  const endpoint = await buildAndRun(t, project, "new-site");
  await passesStrictly(new URL(endpoint).origin);
  assert.equal((await toolcast("call", endpoint, "send_inquiry", JSON.stringify(inquiry))).code, 0);
  assert.equal((await asJson("init", project)).status, "left_alone");
});

test("init adds a module to an existing crate, and its lines mount it", async (t) => {
  const manifest = `[package]\nname = "old-site"\nedition = "2024"\n[dependencies]\naxum = "0.8"
tokio = { version = "1", features = ["macros", "net", "rt-multi-thread"] }
tracing-subscriber = { version = "0.3", default-features = false, features = ["fmt"] }\n`;
  const project = folder({ "Cargo.toml": manifest, "src/main.rs": "fn main() {}\n" });
  const before = contents(project);
  const { status, dependency, mount } = await asJson("init", project, "--path", root);
  assert.equal(status, "added");
  assert.partialDeepStrictEqual(contents(project), before);

  const [module, lines] = mount.split("\n\n");
  appendFileSync(join(project, "Cargo.toml"), dependency);
  writeFileSync(
    join(project, "src/main.rs"),
    `${module}
    #[tokio::main]
    async fn main() -> Result<(), Box<dyn std::error::Error>> {
      let app = axum::Router::new();
      ${lines}
      let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
      println!("http://{}/api/mcp", listener.local_addr()?);
      Ok(axum::serve(listener, app).await?)
    }`,
  );
  const endpoint = await buildAndRun(t, project, "old-site");
  const report = await asJson("check", endpoint);
  assert.deepEqual([report.code, rules(report, "advice")], [0, ["discovery/link", "discovery/llms-txt"]]);
  assert.equal((await toolcast("check", endpoint, "--strict")).code, 1);
  assert.ok((await asJson("list", endpoint)).tools.every(({ name }) => name !== "send_inquiry"));
});

test("init leaves a project with its own server, card or section alone", async () => {
  for (const [file, text, what] of [
    ["src/mcp.rs", "impl rmcp::ServerHandler for Shop {}", "an MCP server"],
    ["app/route.ts", "const server = new McpServer(info);", "an MCP server"],
    ["public/.well-known/mcp.json", "{}", "a server card"],
    ["public/llms.txt", "\ufeff# Shop\r\n\r\n## Agent access\r\n", "an llms.txt section for agents"],
  ]) {
    const project = folder({ [file]: text });
    const before = contents(project);
    assert.deepEqual(await asJson("init", project), { code: 0, status: "left_alone", found: [{ file, what }], written: [] });
    assert.deepEqual(contents(project), before);
  }
});

test("init never overwrites, and names the source that it is given", async () => {
  for (const files of [{ "src/main.rs": "mine" }, { "Cargo.toml": "[workspace]" }, { src: "a file" }]) {
    const project = folder(files);
    const before = contents(project);
    assert.equal((await toolcast("init", project)).code, 2);
    assert.deepEqual(contents(project), before);
  }
  const project = folder({ "site.toml": "mine", ".gitignore": "mine", "llms.txt": "# Shop", "node_modules/a/b.js": "McpServer" });
  const before = contents(project);
  assert.match((await asJson("init", project)).dependency, /version = "\d/);
  assert.partialDeepStrictEqual(contents(project), before);
  assert.match((await asJson("init", folder(), "--git", "https://example.com/a.git")).dependency, /git = "https:\/\/example.com\/a.git"/);
  assert.match((await asJson("init", folder(), "--path", scratch)).error, /not a checkout/);
});

test("serve answers both official clients, and keeps an inquiry across kill -9", async (t) => {
  const data = folder();
  const first = await serve(t, { data });
  const modern = new Client({ name: "Modern", version: "1" }, { versionNegotiation: { mode: "auto" } });
  await modern.connect(new StreamableHTTPClientTransport(new URL(first.endpoint)));
  const { tools } = await modern.listTools();
  assert.deepEqual(tools.map(({ name }) => name), ["get_business_profile", "list_services", "list_faqs", "search_pages", "read_page", "send_inquiry"]);
  assert.match((await modern.callTool({ name: "list_services", arguments: {} })).structuredContent.caveat, /not a quote/);
  const sent = (await modern.callTool({ name: "send_inquiry", arguments: inquiry })).structuredContent;
  await first.stop("SIGKILL");

  const second = await serve(t, { data });
  const legacy = new LegacyClient({ name: "Legacy", version: "1" });
  await legacy.connect(new LegacyTransport(new URL(second.endpoint)));
  await legacy.listTools();
  assert.equal((await legacy.callTool({ name: "get_business_profile", arguments: {} })).structuredContent.name, "Example Gardens");
  const retried = (await legacy.callTool({ name: "send_inquiry", arguments: inquiry })).structuredContent;
  assert.deepEqual([sent.alreadySent, retried], [false, { ...sent, alreadySent: true }]);
  const { items } = await (await fetch(new URL("/api/inquiries", second.console), { headers: { "toolcast-console": new URL(second.console).searchParams.get("token") } })).json();
  assert.deepEqual(items.map((it) => [it.reference, it.source, it.humanApproved]), [[sent.reference, "localhost MCP send_inquiry via Modern", true]]);
  await Promise.all([modern.close(), legacy.close()]);
  assert.equal(await second.stop(), 0);
});

test("serve has the card, page script and llms.txt, and no console, on its public listener", async (t) => {
  const { endpoint, pageScript } = await serve(t);
  const get = (path) => fetch(new URL(path, endpoint), { headers: { "toolcast-console": "1" } });
  await passesStrictly(endpoint);
  assert.ok((await (await get("/")).text()).includes(pageScript));
  assert.match(await (await get("/api/mcp/webmcp.js")).text(), /registerTool/);
  assert.match(await (await get("/llms.txt")).text(), /\[How we work\]\(https:\/\/example.com\/about\)[^]*## Agent access/);
  for (const path of ["/api/inquiries", "/api/activity?hours=1", "/main.js"]) assert.equal((await get(path)).status, 404);
});

test("serve's page offers the tools that read to an agent in Chromium", async (t) => {
  const { endpoint } = await serve(t);
  const chromium = await browser();
  t.after(() => chromium.close());
  const page = await chromium.newPage();
  await page.goto(new URL(endpoint).origin);
  const names = () => page.evaluate(async () => (await document.modelContext.getTools()).map(({ name }) => name).toSorted());
  await eventually(async () => (await names()).length >= 5);
  assert.deepEqual(await names(), ["get_business_profile", "list_faqs", "list_services", "read_page", "search_pages"]);
});

test("a local run of a public site is checked where it runs", async (t) => {
  const { endpoint } = await serve(t, { args: ["--base-url", "https://gardens.invalid"] });
  const report = await asJson("check", new URL(endpoint).host, "--strict");
  assert.deepEqual([report.code, report.endpoint], [0, endpoint]);
});

test("wrong input exits with 2 and says why", async () => {
  const broken = join(folder({ "site.toml": "[business]\nnmae = 'A'" }), "site.toml");
  for (const [args, why] of [
    [["serve", broken], /site.toml:2: unknown field `nmae`/],
    [["serve", sample, "--listen", "127.0.0.1:99999"], /cannot listen/],
    [["call", "127.0.0.1:9", "a", "[1]"], /must be a JSON object/],
    [["list", "/api/mcp"], /relative URL/],
    [["list"], /<URL>/],
  ]) {
    const { code, error } = await asJson(...args);
    assert.equal(code, 2);
    assert.match(error, why);
  }
});

test("list and call tell outcomes apart by their exit codes", async (t) => {
  const { endpoint } = await running(t, "examples/console", [sample, folder()]);
  assert.match((await toolcast("list", new URL(endpoint).origin)).stdout, /^read_page\(path, cursor\?\) {2}\[read-only\]$/m);
  const piped = await run(built("toolcast"), ["call", endpoint, "read_page", "-"], { input: '{"path": "/about"}' });
  assert.deepEqual([piped.code, JSON.parse(piped.stdout).title], [0, "How we work"]);
  assert.partialDeepStrictEqual(await asJson("call", endpoint, "read_page"), { code: 1, isError: true });
  assert.partialDeepStrictEqual(await toolcast("call", endpoint, "read_pgae"), { code: 1, stdout: "" });

  const book = (more) => asJson("call", endpoint, "book_visit", JSON.stringify({ day: "2030-01-31", ...more }));
  const { code, structuredContent } = await book();
  assert.equal(code, 4);
  assert.equal((await book({ confirmationToken: structuredContent.confirmationToken })).code, 0);
  assert.equal((await toolcast("list", `127.0.0.1:${await freePort()}`)).code, 3);
});

test("relay stands in front of serve, and check proves it by the marker", async (t) => {
  const env = { MCP_TRANSPORT_SECRET: "a secret that both sides of this test share" };
  const app = await serve(t, { args: ["--behind-relay"], env });
  const args = ["relay", "--json", "--upstream", new URL(app.endpoint).origin, "--listen", "127.0.0.1:0"];
  const relay = await running(t, "toolcast", args, env);
  assert.equal((await toolcast("call", relay.endpoint, "list_faqs")).code, 0);
  assert.match((await toolcast("call", app.endpoint, "list_faqs")).stderr, /only through its relay/);
  // With most of the limit spent, the audit has to wait for it.
  for (let n = 0; n < 42; n++) await rpc(relay.endpoint, "ping");
  const report = await asJson("check", relay.endpoint, "--relay");
  assert.deepEqual([rules(report, "fault"), rules(report, "ok").includes("relay/marker")], [[], true]);
  assert.deepEqual(rules(await asJson("check", (await serve(t)).endpoint, "--relay"), "fault"), ["relay/marker"]);
  assert.equal((await run(built("toolcast"), args, { env: { MCP_TRANSPORT_SECRET: "" } })).code, 2);
});

test("check finds the faults of an rmcp server, and calls no tool", async (t) => {
  const server = await start(built("examples/rmcp_server"));
  t.after(() => server.stop());
  const report = await asJson("check", server.url);
  assert.deepEqual([report.code, report.endpoint], [1, `${server.url}/mcp`]);
  const schemas = ["boolean", "constants", "dialect", "format", "hints", "name", "nullable", "ref", "title"];
  assert.deepEqual(rules(report, "fault"), ["card/none", ...schemas.map((rule) => `schemas/${rule}`)]);
  assert.partialDeepStrictEqual(report.findings, [{ rule: "schemas/format", subject: "search_products.limit" }]);
  assert.partialDeepStrictEqual(rules(report, "advice"), ["discovery/llms-txt", "http/accept", "tools/hints", "tools/parameter-description", "tools/verb", "tools/when"]);

  assert.equal((await toolcast("call", server.url, "notes.add", '{"payload": 7}')).stdout, "7\n");
  await server.stop();
  assert.deepEqual(server.lines.filter((line) => line.startsWith("called")), ["called notes.add"]);
});

test("check finds the faults of a careless handshake server, whose text stays text", async (t) => {
  const properties = { "ids[]": { type: "array" }, any: {}, note: { type: ["string", "null"] }, options: { type: "object", default: null } };
  const annotations = { title: "A", readOnlyHint: true, openWorldHint: false };
  const tool = { name: "delete_all", description: "\u001b[2J\u009b\nfake line", annotations, outputSchema: { type: "array" } };
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "a", version: "1" } },
    "tools/list": { tools: [{ ...tool, inputSchema: { type: "object", properties, required: ["note"], anyOf: [] } }], nextCursor: null },
    ping: {},
  };
  const server = createServer(async (request, response) => {
    if (request.url === "/.well-known/mcp.json") return response.end('{"name": "a"}');
    if (request.method !== "POST") return response.writeHead(200, { "content-type": "text/html" }).end("<h1>Home</h1>");
    if (request.headers.authorization !== "Bearer key") return response.writeHead(401).end();
    const { id, method } = await json(request);
    const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: "No." } };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(`: hello\r\n\r\ndata: ${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\r\n\r\n`);
  }).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  const args = [`127.0.0.1:${server.address().port}/rpc`, "-H", "Authorization: Bearer key"];

  assert.match((await toolcast("list", args[0])).stderr, /needs a sign-in/);
  assert.ok((await toolcast("list", ...args)).stdout.endsWith("    \\u001b[2J\\u009b fake line\n"));
  assert.equal((await asJson("list", ...args)).tools[0].description, tool.description);
  const report = await asJson("check", ...args);
  assert.deepEqual(rules(report, "fault"), [
    "card/cors", "card/endpoint", "card/invalid", "discovery/oauth-probe", "http/content-type",
    "protocol/era", "protocol/notification", "protocol/null-cursor",
    "schemas/key", "schemas/no-items", "schemas/no-properties", "schemas/null-default", "schemas/output-root", "schemas/root", "schemas/untyped",
  ]);
  assert.partialDeepStrictEqual(report.findings, [{ level: "advice", rule: "schemas/nullable" }, { rule: "tools/hints", subject: "delete_all" }]);
});
