// What people asked their agents to send.

import { api, byId, code, element, empty, heading, reporting, soft, tag, when } from "./dom.js";

/** @typedef {{id: number, reference: string, at: number, form: string, fields: Record<string, unknown>, source: string, humanApproved: boolean}} Inquiry */

/** @param {Inquiry} inquiry */
function card({ reference, at, form, fields, source, humanApproved }) {
  // Short answers first, so that a long message does not bury the way to reply.
  const answers = Object.entries(fields).toSorted(([, a], [, b]) => String(a).length - String(b).length);
  const tags = element("div", "row", humanApproved && tag("success", "person confirmed"), tag("plain", form));
  return element(
    "article",
    "card",
    heading(when(at), tags),
    element("dl", "", ...answers.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", String(value))])),
    soft(code(reference), ` · ${source}`),
  );
}

/**
 * @param {number} [before]
 * @returns {Promise<HTMLElement[]>}
 */
async function cards(before) {
  /** @type {{items: Inquiry[], hasMore: boolean}} */
  const { items, hasMore } = await api(before ? `inquiries?before=${before}` : "inquiries");
  const older = element("button", "", "Show older");
  older.addEventListener("click", () => reporting(async () => older.replaceWith(...(await cards(items.at(-1)?.id)))));
  return [...items.map(card), ...(hasMore ? [older] : [])];
}

export async function showInquiries() {
  const found = await cards();
  byId("inquiries-body").replaceChildren(...(found.length ? found : [empty("No inquiry has come yet.")]));
}
