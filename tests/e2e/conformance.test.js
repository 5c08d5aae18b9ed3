// The official conformance suite, against a fixture that uses the public macros alone.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { built, start } from "./support.js";

const suite = join(import.meta.dirname, "node_modules/@modelcontextprotocol/conformance");
const baseline = join(import.meta.dirname, "expected-failures.yml");
const fixture = await start(built("conformance"), ["127.0.0.1:0"]);
after(() => fixture.stop());

/** The scenarios that a YAML file lists under `server`. */
const listed = (path) => readFileSync(path, "utf8").match(/^server:\n(.*?)(?:^\w|$(?![^]))/ms)[1].match(/(?<=^ {2}- )\S+/gm);

/** The scenarios that passed at least one check and failed none. The suite must also exit with 0. */
async function passed(version, ...options) {
  const args = [join(suite, "dist/index.js"), "server", "--url", `${fixture.url}/api/mcp`, "--requirements", version, ...options];
  const { stdout } = await promisify(execFile)(process.execPath, args, { maxBuffer: 1 << 26 });
  return [...stdout.matchAll(/^✓ (\S+): [1-9]\d* passed, 0 failed/gm)].map(([, name]) => name);
}

test("2026-07-28: every required scenario, and both on headers", async () => {
  const required = listed(join(suite, "requirements/2026-07-28.yaml"));
  const good = await passed("2026-07-28");
  assert.equal(required.length, 37);
  assert.deepEqual([...required, "http-header-validation", "http-custom-header-server-validation"].filter((name) => !good.includes(name)), []);
});

test("2025-11-25: all but the nine that need state for each client", async () => {
  const good = await passed("2025-11-25", "--expected-failures", baseline);
  const missing = listed(join(suite, "requirements/2025-11-25.yaml")).filter((name) => !good.includes(name));
  assert.equal(missing.length, 9);
  assert.deepEqual(missing.toSorted(), listed(baseline).toSorted());
});
