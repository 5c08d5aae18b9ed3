// The bistro example, running on a database of its own for the tests of one file.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after } from "node:test";
import { built, start } from "./support.js";

export const PUBLIC_TOOLS = ["book_table", "check_availability", "get_menu", "get_opening_hours", "search_menu"];
export const REMOTE_TOOLS = [...PUBLIC_TOOLS, "get_directions"].toSorted();
/** With the page's local tool. `search_menu` is its form. */
export const PAGE_TOOLS = [...PUBLIC_TOOLS, "show_dish"];
export const GUEST_PAGE_TOOLS = [...PAGE_TOOLS, "cancel_booking", "list_my_bookings"].toSorted();

/** A day on which no sitting has begun, in any time zone. */
export const soon = new Date(Date.now() + 3 * 86_400_000).toISOString().slice(0, 10);

export async function openBistro() {
  const folder = mkdtempSync(join(tmpdir(), "bistro-"));
  const file = join(folder, "bistro.sqlite");
  const { url, lines, stop } = await start(built("bistro"), ["127.0.0.1:0"], { env: { BISTRO_DB: file } });
  const database = new DatabaseSync(file);
  after(async () => {
    database.close();
    await stop();
    rmSync(folder, { recursive: true });
  });
  return {
    url,
    lines,
    endpoint: `${url}/api/mcp`,
    /** What is really stored under this name. */
    rows: (name) => database.prepare("SELECT * FROM bookings WHERE name = ?").all(name),
    /** The header that signs a guest in. */
    async cookie(guest) {
      const body = new URLSearchParams({ guest });
      const { headers } = await fetch(`${url}/sign-in`, { method: "POST", body, redirect: "manual" });
      return { cookie: headers.get("set-cookie").split(";")[0] };
    },
  };
}

/** Signs in or out as the person does, and waits for the agent's tools to follow. */
export async function signIn(tab, guest) {
  await tab.page.getByRole("button", { name: `Sign in as ${guest}` }).click();
  await tab.offers(GUEST_PAGE_TOOLS);
}

export async function signOut(tab) {
  await tab.page.getByRole("button", { name: "Sign out" }).click();
  await tab.offers(PAGE_TOOLS);
}

/** The first half of a booking: its arguments, and the same with the token that confirms them. */
export async function propose(tab, name, party_size = 2) {
  const { items } = await tab.call("check_availability", { party_size, date: soon });
  const request = { slot: items[0].slot, name };
  const { confirmationToken } = await tab.call("book_table", request);
  return { request, confirmed: { ...request, confirmationToken } };
}
