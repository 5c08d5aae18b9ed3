import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import Draft7 from "ajv";
import Draft2020 from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { built } from "./support.js";

test("every published schema compiles under strict Ajv, in both drafts", () => {
  const tools = JSON.parse(execFileSync(built("examples/corpus")));
  assert.ok(tools.length > 20);
  assert.match(JSON.stringify(tools), /x-mcp-header.*confirmationToken/s);
  for (const Ajv of [Draft7, Draft2020]) {
    for (const { name, inputSchema, outputSchema } of tools) {
      for (const schema of [inputSchema, outputSchema]) {
        const ajv = addFormats(new Ajv({ strict: true, allowUnionTypes: true, keywords: ["x-mcp-header"] }));
        assert.doesNotThrow(() => ajv.compile(schema), `${name}: ${JSON.stringify(schema)}`);
      }
    }
  }
});
