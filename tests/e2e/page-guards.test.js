// Each way round each guard, tried from a page that has the visitor's cookies.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { PAGE_TOOLS, openBistro, propose, signIn, soon } from "./bistro.js";
import { browser } from "./support.js";
import { failure, openTab } from "./tab.js";

const bistro = await openBistro();
const chromium = await browser();
after(() => chromium.close());

async function visit(t, guest) {
  const tab = await openTab(t, chromium, bistro.url);
  await tab.offers(PAGE_TOOLS);
  if (guest) await signIn(tab, guest);
  return tab;
}

/** A POST by the page's own code, which can name any tool. */
const post = (tab, path, body, headers) =>
  tab.page.evaluate(
    async ([url, init]) => {
      const response = await fetch(url, init);
      return { status: response.status, ...(await response.json()) };
    },
    [path, { method: "POST", body: JSON.stringify(body), headers: { "content-type": "application/json", ...headers } }],
  );
const byName = (tab, name, headers = { "toolcast-surface": "page" }) =>
  post(tab, "/api/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name } }, headers);
const altered = (sealed) => (sealed[0] === "A" ? "B" : "A") + sealed.slice(1);

test("a signed-in tool refuses an anonymous page by every route, and a made-up cookie", async (t) => {
  const tab = await visit(t);
  await tab.page.evaluate(() => (document.cookie = "bistro_guest=guest-one"));
  for (const headers of [{ "toolcast-surface": "page" }, {}]) {
    assert.match((await byName(tab, "list_my_bookings", headers)).result.content[0].text, /^UNAUTHENTICATED: /);
  }
  const plain = await post(tab, "/api/mcp/tools/list_my_bookings", {});
  assert.deepEqual([plain.status, plain.error.code], [401, "UNAUTHENTICATED"]);
  assert.doesNotMatch((await byName(tab, "list_my_booking")).error.message, /list_my_bookings/);
});

test("a remote_only tool is unknown in the page, but the surface is only a label", async (t) => {
  const tab = await visit(t, "guest-one");
  assert.equal((await byName(tab, "get_directions")).error.code, -32602);
  assert.doesNotMatch((await byName(tab, "get_direction")).error.message, /get_directions/);
  assert.match((await byName(tab, "get_directions", {})).result.content[0].text, /Example Lane/);
});

test("pinning a hidden tool does not register it", async (t) => {
  const tab = await visit(t);
  await tab.page.evaluate(() => (window.toolcast.tools = ["get_directions", "list_my_bookings", "get_menu"]));
  await tab.refresh();
  await tab.offers(["get_menu", "search_menu", "show_dish"]);
});

test("a forged token, or one for other arguments, books nothing", async (t) => {
  const tab = await visit(t, "guest-one");
  const { confirmed } = await propose(tab, "forged");
  const { items } = await tab.call("check_availability", { party_size: 4, date: soon });
  for (const change of [
    { confirmationToken: "yes" },
    { confirmationToken: altered(confirmed.confirmationToken) },
    { confirmationToken: confirmed.slot },
    { name: "changed" },
    { slot: items[0].slot },
  ]) {
    assert.match(failure(await tab.call("book_table", { ...confirmed, ...change })), /^CONFIRM_REQUIRED: /);
  }
  assert.deepEqual([...bistro.rows("forged"), ...bistro.rows("changed")], []);
});

test("a token works once, also when calls race", async (t) => {
  const tab = await visit(t, "guest-two");
  const { confirmed } = await propose(tab, "replayed");
  const results = await Promise.all(Array.from({ length: 6 }, () => tab.call("book_table", confirmed)));
  assert.equal(results.filter((result) => !result.isError).length, 1);
  assert.match(failure(await tab.call("book_table", confirmed)), /^CONFIRM_REQUIRED: .*already used, and that call succeeded/);
  assert.equal(bistro.rows("replayed").length, 1);
});

test("a token is no use to another guest, who cannot spend it either", async (t) => {
  const [owner, other] = [await visit(t, "guest-one"), await visit(t, "guest-two")];
  const { confirmed } = await propose(owner, "borrowed");
  assert.match(failure(await other.call("book_table", confirmed)), /^CONFIRM_REQUIRED: /);
  await owner.call("book_table", confirmed);
  assert.deepEqual(bistro.rows("borrowed").map((row) => row.guest), ["guest-one"]);
});

test("the plain route has the same confirm step, and no GET", async (t) => {
  const tab = await visit(t, "guest-two");
  const { request, confirmed } = await propose(tab, "by the plain route");
  assert.equal((await post(tab, "/api/mcp/tools/book_table", request)).status, "confirmation_required");
  const link = `/api/mcp/tools/book_table?${new URLSearchParams(confirmed)}`;
  assert.equal(await tab.page.evaluate(async (url) => (await fetch(url)).status, link), 405);
  assert.deepEqual(bistro.rows(request.name), []);
});

test("handles that are forged, of another kind or another guest's are not found", async (t) => {
  const [owner, other] = [await visit(t, "guest-one"), await visit(t, "guest-two")];
  const { confirmed } = await propose(owner, "private");
  await owner.call("book_table", confirmed);
  const mine = async (tab) => (await tab.call("list_my_bookings")).items.find((item) => item.name === "private");
  const { booking } = await mine(owner);
  assert.equal(await mine(other), undefined);

  assert.match(failure(await other.call("cancel_booking", { booking })), /^NOT_FOUND: /);
  for (const wrong of [String(bistro.rows("private")[0].id), altered(booking), confirmed.slot]) {
    assert.match(failure(await owner.call("cancel_booking", { booking: wrong })), /^NOT_FOUND: /);
  }
  for (const slot of [`${soon}T19:00`, altered(confirmed.slot), booking]) {
    assert.match(failure(await owner.call("book_table", { slot, name: "private" })), /^NOT_FOUND: /);
  }
  assert.equal(bistro.rows("private").length, 1);
});

test("a cursor serves only its own query and guest", async (t) => {
  const [owner, other] = [await visit(t, "guest-one"), await visit(t, "guest-two")];
  const query = { party_size: 2, date: soon };
  const next = { ...query, cursor: (await owner.call("check_availability", query)).nextCursor };
  assert.match(failure(await owner.call("check_availability", { ...next, party_size: 3 })), /^INVALID_INPUT: /);
  assert.match(failure(await other.call("check_availability", next)), /^INVALID_INPUT: /);
  assert.ok((await owner.call("check_availability", next)).items.length > 0);
});

test("of two parties that confirm the last table at once, one gets it", async (t) => {
  const tabs = [await visit(t), await visit(t)];
  const proposals = await Promise.all(tabs.map((tab) => propose(tab, "last table", 6)));
  assert.equal(proposals[0].request.slot, proposals[1].request.slot);
  const results = await Promise.all(tabs.map((tab, index) => tab.call("book_table", proposals[index].confirmed)));
  assert.match(failure(results.find((result) => result.isError)), /^NOT_FOUND: That time is no longer free/);
  assert.equal(bistro.rows("last table").length, 1);
});

// Another port is the same site, so the browser sends the cookie. Another name is another site.
for (const [host, withCookie] of [["127.0.0.1", true], ["localhost", false]]) {
  test(`a page on ${host} cannot book or sign out for the visitor, even with their token`, async (t) => {
    const elsewhere = createServer((_, response) => response.setHeader("content-type", "text/html").end("<body>"));
    await once(elsewhere.listen(0, "127.0.0.1"), "listening");
    t.after(() => elsewhere.close().closeAllConnections());
    const tab = await visit(t, "guest-two");
    const { confirmed } = await propose(tab, `from ${host}`);
    const call = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "book_table", arguments: confirmed } });
    const page = await tab.page.context().newPage();
    await page.goto(`http://${host}:${elsewhere.address().port}`);
    const send = (url, init) =>
      page.evaluate(
        ([to, rest]) => fetch(to, { method: "POST", credentials: "include", ...rest }).then(() => "sent", () => "blocked"),
        [url, init],
      );

    for (const [url, body] of [[bistro.endpoint, call], [`${bistro.endpoint}/tools/book_table`, JSON.stringify(confirmed)]]) {
      assert.equal(await send(url, { body, headers: { "content-type": "application/json" } }), "blocked");
      await send(url, { body, mode: "no-cors" });
    }
    await send(`${bistro.url}/sign-out`, { mode: "no-cors" });
    // A text/plain form sends `name=value`, which this makes valid JSON.
    const answered = page.waitForResponse((response) => response.request().isNavigationRequest());
    await page.evaluate(
      ([action, name]) => {
        const form = Object.assign(document.createElement("form"), { action, method: "post", enctype: "text/plain" });
        form.append(Object.assign(document.createElement("input"), { name, value: '"}' }));
        document.body.appendChild(form).submit();
      },
      [bistro.endpoint, `${call.slice(0, -1)},"pad":"`],
    );
    const response = await answered;
    assert.equal(response.status(), 403);
    assert.equal("cookie" in (await response.request().allHeaders()), withCookie);

    assert.deepEqual(bistro.rows(confirmed.name), []);
    // The token was good all along, and the visitor is still signed in.
    assert.equal((await tab.call("book_table", confirmed)).name, confirmed.name);
  });
}
