// Chooses the view by the URL's fragment, and keeps it fresh.

import { showActivity } from "./activity.js";
import { api, byId, reporting } from "./dom.js";
import { showInquiries } from "./inquiries.js";
import { showTools } from "./tools.js";

const REFRESH_MS = 5000;

function place() {
  const [view, tool] = location.hash.slice(1).split("/");
  return { view: ["tools", "inquiries"].includes(view) ? view : "activity", tool };
}

async function navigate() {
  const { info, tools, hasInquiries } = await api("server");
  const { view, tool } = place();
  byId("server").textContent = info.title ?? info.name;
  byId("inquiries-link").hidden = !hasInquiries;
  for (const link of document.querySelectorAll("nav a")) {
    const name = /** @type {HTMLAnchorElement} */ (link).hash.slice(1);
    link.ariaCurrent = name === view ? "page" : null;
    byId(`${name}-view`).hidden = name !== view;
  }
  if (view === "tools") showTools(tools, tool);
  else await (view === "inquiries" ? showInquiries() : showActivity());
}

// The next refresh waits for the last, so that slow queries cannot pile up.
async function refresh() {
  const isReading = document.getSelection()?.isCollapsed === false;
  if (place().view === "activity" && !document.hidden && !isReading) await reporting(showActivity);
  setTimeout(refresh, REFRESH_MS);
}

addEventListener("hashchange", () => reporting(navigate));
byId("period").addEventListener("change", () => reporting(showActivity));
await reporting(navigate);
setTimeout(refresh, REFRESH_MS);
