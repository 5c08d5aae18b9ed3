// Bistro's own page, as a person and their agent use it.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { GUEST_PAGE_TOOLS, PAGE_TOOLS, openBistro, propose, signIn, signOut, soon } from "./bistro.js";
import { browser, eventually, rpc } from "./support.js";
import { failure, openTab } from "./tab.js";

const bistro = await openBistro();
const chromium = await browser({ ignoreDefaultArgs: ["--disable-back-forward-cache"] });
after(() => chromium.close());

async function visit(t, prepare) {
  const tab = await openTab(t, chromium, bistro.url, prepare);
  await tab.offers(PAGE_TOOLS);
  return tab;
}

test("an agent books a table, lists it and cancels it", async (t) => {
  const tab = await visit(t);
  await signIn(tab, "guest-one");
  const { items } = await tab.call("check_availability", { party_size: 4, date: soon });
  const [{ slot, when }] = items;
  const name = '<b onclick="x">a party</b>';

  const asked = await tab.call("book_table", { slot, name });
  assert.equal(asked.status, "confirmation_required");
  assert.equal(asked.summary, `Book a table for 4 on ${when}, in the name of ${JSON.stringify(name)}.`);
  assert.deepEqual(bistro.rows(name), []);

  const booked = await tab.call("book_table", { slot, name, confirmationToken: asked.confirmationToken });
  assert.deepEqual(booked, { when, party_size: 4, name });
  const [row, ...others] = bistro.rows(name);
  assert.deepEqual([row.guest, others], ["guest-one", []]);
  assert.match(row.source, /^127\.0\.0\.1 MCP book_table via \w*Chrome\//);

  await tab.page.reload();
  assert.ok((await tab.page.innerText("#account")).includes(name), "the page shows the name as text");
  await tab.offers(GUEST_PAGE_TOOLS);
  const { booking } = (await tab.call("list_my_bookings")).items.find((item) => item.name === name);
  const { summary, confirmationToken } = await tab.call("cancel_booking", { booking });
  assert.equal(summary, `Cancel the table for 4 on ${when}.`);
  const cancelled = await tab.call("cancel_booking", { booking, confirmationToken });
  assert.deepEqual(cancelled, { content: [{ type: "text", text: `The table on ${when} is cancelled.` }] });
  assert.deepEqual(bistro.rows(name), []);
});

test("a sign-out between summary and confirmation books nothing", async (t) => {
  const tab = await visit(t);
  await signIn(tab, "guest-one");
  const { confirmed } = await propose(tab, "interrupted");
  await signOut(tab);
  assert.match(failure(await tab.call("book_table", confirmed)), /^CONFIRM_REQUIRED: /);
  assert.deepEqual(bistro.rows("interrupted"), []);
});

test("following cursors gives each time once, also when one is taken meanwhile", async (t) => {
  const tab = await visit(t);
  const query = { party_size: 6, date: soon };
  const pages = [await tab.call("check_availability", query)];
  await tab.call("book_table", (await propose(tab, "meanwhile", 6)).confirmed);
  while (pages.at(-1).hasMore) pages.push(await tab.call("check_availability", { ...query, cursor: pages.at(-1).nextCursor }));
  const times = pages.flatMap((page) => page.items.map((item) => item.when));
  // A week has three evenings and a lunch of three sittings, and two days of seven.
  assert.deepEqual([times.length, new Set(times).size], [26, 26]);
  assert.ok(pages.length > 1 && pages.every((page) => JSON.stringify(page).length <= 1450));
});

test("the agent gets one copy of a result, and the page shows the same data", async (t) => {
  const tab = await visit(t);
  const menu = await tab.call("get_menu");
  assert.deepEqual(menu, (await rpc(bistro.endpoint, "tools/call", { name: "get_menu" })).result.structuredContent);
  const shown = (selector) => tab.page.$$eval(selector, (all) => all.map((each) => each.textContent));
  assert.deepEqual(await shown("#menu .line"), menu.dishes.map((dish) => `${dish.name} €${dish.euros}`));
  const { days } = await tab.call("get_opening_hours");
  assert.deepEqual(await shown("#hours li"), days.map((day) => `${day.name} ${day.hours}`));
});

test("bad arguments come back as a value", async (t) => {
  const tab = await visit(t);
  assert.match(failure(await tab.call("check_availability", { party_size: 40 })), /^INVALID_INPUT: .*party_size/s);
  assert.match(failure(await tab.call("check_availability", { party_size: 2, date: "2001-01-01" })), /^INVALID_INPUT: Choose a date/);
});

test("signing in and out changes only the signed-in tools", async (t) => {
  const tab = await visit(t);
  tab.changes.length = 0;
  await signIn(tab, "guest-two");
  await tab.refresh();
  await signOut(tab);
  assert.deepEqual(tab.changes, ["+list_my_bookings", "+cancel_booking", "-list_my_bookings", "-cancel_booking"]);
});

test("the call that finds the session gone still gets its answer, and unregisters its tool", async (t) => {
  const tab = await visit(t);
  await signIn(tab, "guest-one");
  await tab.page.context().clearCookies();
  assert.match(failure(await tab.call("list_my_bookings")), /^UNAUTHENTICATED: .*sign in/);
  await tab.offers(PAGE_TOOLS);
});

test("a call in flight gets its answer after its tool is unregistered", async (t) => {
  const tab = await visit(t);
  await signIn(tab, "guest-one");
  const held = Promise.withResolvers();
  await tab.page.route(bistro.endpoint, held.resolve, { times: 1 });
  await tab.page.context().clearCookies();
  const call = await tab.invoke("list_my_bookings");
  const route = await held.promise;
  await tab.refresh();
  await tab.offers(PAGE_TOOLS);
  await route.continue();
  assert.match(failure((await call.response()).output), /^UNAUTHENTICATED: /);
});

test("a sign-in in another tab shows when this one does", async (t) => {
  const tab = await visit(t);
  await tab.page.context().request.post(`${bistro.url}/sign-in`, { form: { guest: "guest-one" } });
  // Playwright keeps every tab visible. The next test has the browser's own event.
  await tab.page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await tab.offers(GUEST_PAGE_TOOLS);
});

test("a page from the back/forward cache keeps its tools, and drops those of a session that ended", async (t) => {
  const tab = await visit(t);
  await signIn(tab, "guest-one");
  // Playwright loses track of a restored page, so this goes through the protocol.
  const evaluate = async (expression) =>
    (await tab.cdp.send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true })).result.value;
  await tab.page.evaluate(() => {
    addEventListener("pageshow", (event) => (window.restored = event.persisted));
    window.registrations = 0;
    const { modelContext } = document;
    const register = modelContext.registerTool.bind(modelContext);
    modelContext.registerTool = (...given) => (window.registrations++, register(...given));
  });
  await tab.page.goto(`${bistro.url}/llms.txt`);
  await tab.page.context().clearCookies();
  await evaluate("setTimeout(() => history.back())");
  await eventually(() => evaluate("window.restored").catch(() => false));
  const names = () => evaluate("document.modelContext.getTools().then((all) => all.map((tool) => tool.name).sort())");
  await eventually(async () => !(await names()).includes("list_my_bookings"));
  assert.deepEqual(await names(), PAGE_TOOLS);
  assert.equal(await evaluate("window.registrations"), 0);
});

test("the local tool works on the live page, without the server", async (t) => {
  const tab = await visit(t);
  assert.equal(await tab.call("show_dish", { name: "Poached pear" }), "Poached pear is highlighted.");
  assert.equal(await tab.page.getAttribute(".shown", "data-dish"), "Poached pear");
  assert.match(failure(await tab.call("show_dish", { name: "Toast" })), /^NOT_FOUND: /);
  assert.deepEqual(tab.sent("tools/call"), []);
});

test("the search form is the tool of its name, described as the server describes it", async (t) => {
  const tab = await visit(t);
  const form = tab.tools.get("search_menu");
  const listed = (await rpc(bistro.endpoint, "tools/list")).result.tools.find((tool) => tool.name === "search_menu");
  assert.ok(form.backendNodeId && form.annotations.autosubmit);
  assert.equal(form.description, listed.description);
  assert.equal(form.inputSchema.properties.query.description, listed.inputSchema.properties.query.description);
  const { dishes } = await tab.call("search_menu", { query: "Beans" });
  assert.deepEqual(dishes.map((dish) => dish.name), ["Trout amandine", "Mushroom cassoulet"]);
  assert.deepEqual(tab.changes.filter((change) => change.endsWith("search_menu")), ["+search_menu"]);
});

test("the page keeps its strict policy, which allows the loader by its hash", async (t) => {
  const tab = await visit(t, (page) =>
    page.addInitScript(() => {
      window.blocked = [];
      addEventListener("securitypolicyviolation", (event) => window.blocked.push(event.effectiveDirective));
    }),
  );
  await tab.call("get_menu");
  assert.deepEqual(await tab.page.evaluate(() => window.blocked), []);
  await tab.page.evaluate(() => document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = true" })));
  await tab.page.waitForFunction(() => window.blocked.length > 0);
  assert.equal(await tab.page.evaluate(() => window.ran), undefined);
});

test("a visitor without WebMCP uses the whole site and asks nothing of the endpoint", async (t) => {
  const plain = await browser({ webmcp: false });
  t.after(() => plain.close());
  const page = await plain.newPage({ viewport: { width: 360, height: 740 } });
  const [paths, errors] = [[], []];
  page.on("request", (request) => paths.push(new URL(request.url()).pathname));
  page.on("pageerror", (error) => errors.push(error));

  const html = await (await page.goto(bistro.url)).text();
  assert.equal(await page.evaluate(() => "modelContext" in document), false);
  assert.doesNotMatch(html, /check_availability|inputSchema/, "the page carries no catalogue");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, "it fits a phone");
  await page.getByRole("button", { name: "Sign in as guest-two" }).click();
  await page.getByRole("button", { name: "Sign out guest-two" }).waitFor();
  await page.getByRole("searchbox").fill('"><i>toast');
  await page.keyboard.press("Enter");
  await page.getByText('Nothing on the menu mentions “"><i>toast”').waitFor();
  await page.waitForLoadState("networkidle");

  assert.ok(paths.includes("/page.js"));
  assert.deepEqual([paths.filter((path) => path.startsWith("/api/")), errors], [[], []]);
});
