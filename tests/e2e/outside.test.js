// The README's example in a crate of its own, which takes toolcast by git URL under another name.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { eventually, freePort, root, rpc, start, target } from "./support.js";

test("a crate outside the checkout builds and serves the README's example", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "toolcast-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const readme = readFileSync(join(root, "README.md"), "utf8");
  const block = (language) => readme.match(new RegExp(`\`\`\`${language}.*?\\n(.*?)\`\`\``, "s"))[1];
  const address = `127.0.0.1:${await freePort()}`;
  const dependencies = block("toml").replace(/^toolcast = .*/m, `renamed = { package = "toolcast", git = "${pathToFileURL(root)}" }`);
  mkdirSync(join(folder, "src"));
  writeFileSync(join(folder, "Cargo.toml"), `[package]\nname = "outside"\nversion = "1.0.0"\nedition = "2024"\n\n[profile.dev]\ndebug = false\n\n${dependencies}`);
  writeFileSync(join(folder, "src/main.rs"), block("rust").replaceAll("toolcast::", "renamed::").replaceAll("127.0.0.1:3000", address));
  copyFileSync(join(root, "Cargo.lock"), join(folder, "Cargo.lock"));
  execFileSync("cargo", ["build", "--quiet", "--target-dir", target], { cwd: folder, stdio: "inherit" });

  const server = await start("sh", ["-c", 'echo started; exec "$0"', join(target, "debug/outside")], { ready: /started/ });
  t.after(() => server.stop("SIGKILL"));
  const call = (args) => rpc(`http://${address}/api/mcp`, "tools/call", { name: "search_products", arguments: args });
  const { result } = await eventually(() => call({ query: "tea" }).catch(() => null));
  assert.deepEqual(result.structuredContent, { result: ["green tea", "teapot"] });
  assert.match((await call({ query: "" })).result.content[0].text, /^INVALID_INPUT/);
  assert.equal(await server.stop(), 0);
});
