// Follows the page script where the server can change, and has it list the tools again when they do.

/**
 * @typedef {object} Shared What this needs of `window.toolcast`.
 * @property {Record<string, string> | (() => Record<string, string>)} [headers]
 * @property {() => Promise<void>} [refresh]
 * @property {boolean} [live] Set here.
 */

(() => {
  const settings = /** @type {{ toolcast?: Shared }} */ (window).toolcast;
  const refresh = settings?.refresh;
  if (!settings || !refresh || settings.live) return;
  settings.live = true;
  const current = document.currentScript;
  const { dataset, src } = /** @type {HTMLScriptElement} */ (
    current instanceof HTMLScriptElement ? current : document.querySelector('script[data-toolcast],script[src$="/webmcp.js"]')
  );
  const endpoint = (dataset.toolcast ?? src).replace(/\/[^/]*$/, "") || "/";
  /** @type {AbortController | undefined} */
  let listening;

  /** @param {AbortSignal} signal */
  const follow = async (signal) => {
    const { headers } = settings;
    const response = await fetch(endpoint, {
      credentials: "include",
      signal,
      headers: {
        ...JSON.parse(dataset.headers ?? "{}"),
        ...(typeof headers === "function" ? headers() : headers),
        accept: "text/event-stream",
        "toolcast-surface": "page",
      },
    });
    if (!response.ok || !response.body) return;
    // The list may have changed before the stream began.
    refresh();
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unread = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (unread + chunk.value).split("\n");
      unread = lines.pop() ?? "";
      if (lines.some((line) => line.includes("tools/list_changed"))) refresh();
    }
  };

  // Only a visible page listens, since a browser has few connections to a host.
  const listen = async () => {
    if (listening || document.hidden) return;
    listening = new AbortController();
    await follow(listening.signal).catch(() => {});
    listening = undefined;
    // Spread out, so that a restart does not bring every page back at once.
    setTimeout(listen, 1000 + Math.random() * 9000);
  };
  document.addEventListener("visibilitychange", () => (document.hidden ? listening?.abort() : listen()));
  if (document.readyState === "complete") listen();
  else addEventListener("load", listen);
})();
