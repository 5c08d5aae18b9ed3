// Registers a server's tools on `document.modelContext`, as proxies that POST to its endpoint.
// It is served without its comment lines and indentation, as a classic script or a module.

/**
 * @typedef {{ name: string, title?: string, description: string, inputSchema?: object,
 *   annotations?: object, execute?: (input: any, options?: { signal?: AbortSignal }) => unknown }} Tool
 * @typedef {{ registerTool(tool: Tool, options: { signal: AbortSignal }): Promise<void> }} ModelContext
 * @typedef {object} Settings What a page may set on `window.toolcast`, before or after this runs.
 * @property {string[]} [tools] The only tools of the server to register.
 * @property {Record<string, string> | (() => Record<string, string>)} [headers]
 * @property {Tool[]} [localTools] Tools that run in the page.
 * @property {() => Promise<void>} [refresh] Set here. Call it after a sign-in or sign-out.
 */

(() => {
  const script = /** @type {HTMLScriptElement} */ (
    document.currentScript ?? document.querySelector("script[data-toolcast]")
  );
  const { dataset } = script;
  if (dataset.originTrial) {
    const meta = document.createElement("meta");
    document.head.append(Object.assign(meta, { httpEquiv: "origin-trial", content: dataset.originTrial }));
  }
  const context = /** @type {{ modelContext?: ModelContext }} */ (document).modelContext;
  if (!context) return;
  const page = /** @type {Window & { toolcast?: Settings }} */ (window);
  // An element with the id "toolcast" is also a property of the window.
  const settings = page.toolcast && !(page.toolcast instanceof Node) ? page.toolcast : (page.toolcast = {});
  if (settings.refresh) return;

  const endpoint = new URL(".", script.src || new URL(dataset.toolcast ?? "", document.baseURI)).href.slice(0, -1);
  /** @type {Map<string, { json: string, stop: AbortController }>} */
  const registered = new Map();
  /** @type {Tool[]} */
  let listed = [];
  let latest = 0;

  /** @param {string} text */
  const failure = (text) => ({ isError: true, content: [{ type: "text", text }] });

  /**
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal]
   */
  const send = async (method, params, signal) => {
    const { headers } = settings;
    const response = await fetch(endpoint, {
      method: "POST",
      credentials: "include",
      signal,
      headers: {
        ...JSON.parse(dataset.headers ?? "{}"),
        ...(typeof headers === "function" ? headers() : headers),
        "content-type": "application/json",
        "mcp-protocol-version": "2025-11-25",
        "toolcast-surface": "page",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
    const { result, error } = await response.json().catch(() => ({}));
    if (result) return result;
    // Something between the page and the server may have answered in its place.
    const { status } = response;
    const known = { 200: "NOT_FOUND", 400: "INVALID_INPUT", 401: "UNAUTHENTICATED", 403: "FORBIDDEN", 413: "INVALID_INPUT", 429: "RATE_LIMITED" };
    const code = (error || status > 200) && /** @type {Record<number, string>} */ (known)[status];
    const message = error?.message ?? `The server answered ${status}.`;
    return failure(error?.data?.code ? message : `${code || "UPSTREAM_UNAVAILABLE"}: ${message}`);
  };

  /**
   * @param {Tool} tool
   * @returns {Tool}
   */
  const proxy = (tool) => ({
    ...tool,
    async execute(input, options) {
      const result = await send("tools/call", { name: tool.name, arguments: input }, options?.signal).catch(() =>
        failure("UPSTREAM_UNAVAILABLE: No answer came. A change may still have been made; check before retrying."),
      );
      const { isError, content, structuredContent } = result;
      if (!isError) return structuredContent ?? { content };
      if (content[0].text.startsWith("UNAUTHENTICATED")) refresh();
      return failure(content[0].text);
    },
  });

  // The browser drops the message of a thrown error, and turns an empty value into other text.
  /**
   * @param {Tool} tool
   * @returns {Tool}
   */
  const local = (tool) => ({
    ...tool,
    async execute(input, options) {
      try {
        const value = await tool.execute?.(input, options);
        return value === "" ? "Done." : (value ?? "Done.");
      } catch (error) {
        return failure(`INTERNAL: ${/** @type {Error} */ (error)?.message ?? error}`);
      }
    },
  });

  // Registers only what differs. A form's name is its own, and a local tool hides the server's.
  const sync = () => {
    const pinned = settings.tools ?? dataset.tools?.split(/[\s,]+/);
    const remote = listed.filter((tool) => pinned?.includes(tool.name) ?? true).map(proxy);
    const wanted = new Map([...remote, ...(settings.localTools ?? []).map(local)].map((tool) => [tool.name, tool]));
    for (const form of document.querySelectorAll("form[toolname]")) wanted.delete(form.getAttribute("toolname") ?? "");
    for (const [name, { json, stop }] of registered) {
      if (json === JSON.stringify(wanted.get(name))) continue;
      stop.abort();
      registered.delete(name);
    }
    const added = [...wanted].filter(([name]) => !registered.has(name));
    return Promise.allSettled(
      added.map(async ([name, tool]) => {
        const stop = new AbortController();
        registered.set(name, { json: JSON.stringify(tool), stop });
        await context.registerTool(tool, { signal: stop.signal });
      }),
    );
  };

  // A list that fails to come leaves the tools as they are, and only the newest list counts.
  const refresh = async () => {
    const turn = ++latest;
    const { tools } = await send("tools/list", {}).catch(() => ({}));
    if (tools && turn === latest) listed = tools;
    await sync();
  };
  settings.refresh = refresh;

  const start = () =>
    requestIdleCallback(
      () => {
        refresh();
        document.addEventListener("visibilitychange", () => document.hidden || refresh());
      },
      { timeout: 2000 },
    );
  if (document.readyState === "complete") start();
  else addEventListener("load", start);
})();
