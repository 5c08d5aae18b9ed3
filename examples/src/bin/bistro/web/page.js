// The site works without this script. It adds what only the live page can do for an agent.

const toolcast = (window.toolcast ??= {});

// A local tool runs here and not on the server, so nothing has validated its input.
toolcast.localTools = [
  {
    name: "show_dish",
    description: "Scroll to a dish on the page and highlight it for the person.",
    inputSchema: {
      type: "object",
      properties: { name: { type: "string", description: "The dish's name, as on the menu." } },
      required: ["name"],
    },
    annotations: { readOnlyHint: true },
    execute({ name }) {
      const dishes = [...document.querySelectorAll("[data-dish]")];
      const wanted = dishes.find((dish) => dish.dataset.dish === name);
      if (!wanted) {
        const text = `NOT_FOUND: The page shows only ${dishes.map((dish) => dish.dataset.dish).join(", ")}.`;
        return { isError: true, content: [{ type: "text", text }] };
      }
      for (const dish of dishes) dish.classList.toggle("shown", dish === wanted);
      wanted.scrollIntoView({ block: "center" });
      return `${name} is highlighted.`;
    },
  },
];

// A person's search loads a new page. An agent's is answered by the same tool's plain route.
document.querySelector("#search").addEventListener("submit", (event) => {
  if (!event.agentInvoked) return;
  event.preventDefault();
  const query = new URLSearchParams(new FormData(event.target));
  event.respondWith(fetch(`/api/mcp/tools/search_menu?${query}`).then((response) => response.json()));
});

// Signing in or out keeps the page, so an agent keeps its place and only its tools change.
const account = document.querySelector("#account");
account.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = new URLSearchParams(new FormData(event.target, event.submitter));
  const response = await fetch(event.target.action, { method: "POST", body });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  account.replaceChildren(...page.querySelector("#account").childNodes);
  await toolcast.refresh?.();
});
