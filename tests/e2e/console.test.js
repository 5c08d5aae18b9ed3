// The console, in Chromium. With SCREENSHOTS set to a folder, each view is saved there.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, test } from "node:test";
import { browser, built, eventually, root, rpc, start } from "./support.js";

const chromium = await browser({ webmcp: false });
after(() => chromium.close());

/** A fresh server, and a page on which any error fails the test. */
async function setUp(t) {
  const data = mkdtempSync(join(tmpdir(), "toolcast-"));
  const server = await start(built("examples/console"), [join(root, "examples/site/site.toml"), data], { ready: /^\{.*\}$/ });
  const { endpoint, console: url } = JSON.parse(server.url);
  const page = await chromium.newPage({ viewport: { width: 1200, height: 860 }, locale: "en-GB" });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && errors.push(message.text()));
  t.after(async () => {
    await page.close();
    await server.stop();
    rmSync(data, { recursive: true });
    assert.deepEqual(errors, []);
  });
  const call = (agent, name, args = {}, inPage = false) =>
    rpc(endpoint, "tools/call", { name, arguments: args }, { "user-agent": agent, ...(inPage && { "toolcast-surface": "page" }) });
  const api = async (path) => (await fetch(new URL(`/api/${path}`, url), { headers: { "toolcast-console": new URL(url).searchParams.get("token") } })).json();
  const recorded = (calls) => eventually(async () => (await api("activity?hours=24")).totals.calls === calls);
  const shoot = (name) => process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  return { data, server, url, page, call, api, recorded, shoot };
}

/** The texts of a table's row, once it is drawn. */
async function cells(page, table, text) {
  const row = page.getByRole("table", { name: table }).getByRole("row").filter({ hasText: text });
  await row.waitFor();
  return row.getByRole("cell").allInnerTexts();
}

test("it shows who called what over time, and flags a failing tool", async (t) => {
  const { data, url, page, call, recorded, shoot } = await setUp(t);
  await page.goto(url);
  await page.getByText("No agent has called").waitFor();

  const traffic = [
    [210, "desktop-assistant", "search_pages", { query: "pond" }],
    [120, "desktop-assistant", "read_page", { path: "/about" }],
    [170, "browser-agent", "list_services", {}, true],
    [60, "browser-agent", "list_faqs", {}, true],
    [85, "research-bot/2.1", "get_business_profile"],
    [4, "desktop-assistant", "book_visit", { day: "2030-01-31" }],
    [14, "desktop-assistant", "book_visit", { day: "next Tuesday" }],
  ];
  for (const [times, ...rest] of traffic) for (let n = 0; n < times; n++) await call(...rest);
  await recorded(663);
  // Spreads the calls over the day, more thickly around its middle.
  const calls = new DatabaseSync(join(data, "calls.sqlite"), { timeout: 5000 });
  calls.exec("UPDATE calls SET at_ms = at_ms - (id * 7919 % 1009 + id * id * 31 % 997) * 42000");
  calls.close();

  // The page refreshes by itself.
  const flag = await page.locator(".failing").filter({ hasText: "14 of its last 18" }).innerText();
  assert.match(flag, /book_visit keeps failing.*INVALID_INPUT at the argument day[^]*Give day a description with an example/);
  await eventually(async () => (await page.locator(".bar:has(div)").count()) > 40);
  assert.equal(await page.locator(".failing").count(), 1);
  assert.match((await cells(page, "Tools", "book_visit")).join("|"), /^book_visit\|18\|14\|[<\d.]+ ms\|[<\d.]+ ms$/);
  assert.match((await cells(page, "Agents", "browser-agent")).join("|"), /in-page\s+list_services\s170\s+list_faqs\s60\|230\|0$/);
  await shoot("activity");

  await page.getByLabel("Period").selectOption("Last hour");
  await eventually(async () => (await page.locator(".figures b").first().innerText()) !== "663");
});

test("a tool is tried through its generated form, with the confirm step", async (t) => {
  const { url, page, shoot } = await setUp(t);
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const outcome = (text) => page.locator("#outcome").getByText(text).waitFor();
  await page.goto(`${url}#tools`);
  await page.getByRole("link", { name: "book_visit" }).click();
  await page.getByRole("heading", { name: "Book visit" }).waitFor();
  await page.getByText("Input schema").click();
  assert.equal(JSON.parse(await page.locator("details[open] pre").innerText()).properties.area.maximum, 5000);

  await page.getByLabel("day").fill("soon");
  await press("Call");
  await outcome("INVALID_INPUT");
  await page.getByLabel("day").fill("2030-01-31");
  await page.getByLabel("area").fill("80");
  await page.getByLabel("topics").fill("[ponds");
  await press("Call");
  await outcome("topics takes JSON");
  await page.getByLabel("topics").fill('["ponds"]');
  await press("Call");
  await press("Decline");
  await outcome("Nothing was done");
  await press("Call");
  await outcome("2030-01-31");
  await shoot("tools");
  await page.getByLabel("area").fill("999");
  await press("Confirm");
  await outcome('Visit 1 is on 2030-01-31, for 80 m² and ["ponds"].');

  await page.getByRole("link", { name: "count_visits" }).click();
  await page.getByRole("heading", { name: "Count visits" }).waitFor();
  await press("Call");
  await outcome('"result": 1');
});

test("agent names and inquiries stay text, and older inquiries can be reached", async (t) => {
  const { url, page, call, recorded, shoot } = await setUp(t);
  const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
  const send = (agent, message) => call(agent, "send_inquiry", { name: "Example Café", email: "cafe@example.com", message, person_confirmed: true });
  for (let n = 1; n <= 50; n++) await send("desktop-assistant", `We would like a quote for planting courtyard ${n}.`);
  await send(markup, markup);
  await recorded(51);

  await page.goto(url);
  assert.match((await cells(page, "Agents", "onerror"))[0], /^img src x onerror/);
  await page.getByRole("link", { name: "Inquiries" }).click();
  await page.getByText(markup, { exact: true }).waitFor();
  assert.match(await page.locator("article").first().innerText(), /person confirmed[^]*localhost MCP send_inquiry via img/);
  assert.deepEqual([await page.locator("img, article b").count(), await page.title()], [0, "toolcast console"]);
  await shoot("inquiries");
  await page.getByRole("button", { name: "Show older" }).click();
  await page.getByText("courtyard 1.").waitFor();
  assert.equal(await page.locator("article").count(), 51);
});

test("another site can neither read, drive nor frame it", async (t) => {
  const { url, call, api, recorded } = await setUp(t);
  const site = createServer((_, response) => response.setHeader("content-type", "text/html").end(`<iframe src="${url}"></iframe>`)).listen(0, "127.0.0.1");
  t.after(() => site.close().closeAllConnections());
  await once(site, "listening");
  const page = await chromium.newPage();
  t.after(() => page.close());
  await page.goto(`http://127.0.0.1:${site.address().port}`);

  const outcomes = await page.evaluate(async (known) => {
    const { origin: target, searchParams } = new URL(known);
    const body = JSON.stringify({ name: "list_faqs", arguments: {}, inPage: false });
    const headers = { "toolcast-console": searchParams.get("token"), "content-type": "application/json" };
    const attempts = await Promise.allSettled([
      fetch(`${target}/api/inquiries`),
      fetch(`${target}/api/inquiries`, { headers }),
      fetch(`${target}/api/call`, { method: "POST", headers, body }),
      fetch(`${target}/api/call`, { method: "POST", mode: "no-cors", body }),
    ]);
    return attempts.map(({ status }) => status);
  }, url);
  assert.deepEqual(outcomes, Array(4).fill("rejected"));
  assert.equal(await page.frames()[1].locator("nav").count(), 0);
  // Records keep their order, so once this one is in, no earlier call is still on its way.
  await call("owner", "list_services");
  await recorded(1);
  assert.equal((await api("activity?hours=24")).recent[0].tool, "list_services");
});

test("it fits a narrow window, and says when its server has gone", async (t) => {
  const { server, url, page, call, recorded, shoot } = await setUp(t);
  await call("desktop-assistant", "get_business_profile");
  await recorded(1);
  await page.setViewportSize({ width: 390, height: 800 });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(url);
  await page.locator(".chart").waitFor();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await shoot("narrow");
  await server.stop();
  assert.match(await page.getByRole("alert").innerText(), /cannot read from its server/);
});

test("without its token the page shows no data and says where the token is", async (t) => {
  const { server, url, page, call } = await setUp(t);
  await call("owner", "list_services");
  await page.goto(new URL(url).origin);
  assert.match(await page.locator("#trouble:visible").innerText(), /Open the URL that the server printed/);
  assert.doesNotMatch(await page.locator("body").innerText(), /list_services/);
  assert.ok(server.lines.includes(`The console is at ${url}`));
});
