// Shows the view that the address names, as #graph?version=3.

import { alertsView } from "./alerts.js";
import { address, find, html, phone } from "./dom.js";
import { everyoneView } from "./everyone.js";
import { zone } from "./format.js";
import { graphView } from "./graph.js";
import { liveView } from "./live.js";
import { modelsView } from "./models.js";
import { togglePause } from "./part.js";
import { spotlight } from "./plot.js";
import { readField } from "./read.js";
import { followStatus } from "./status.js";
import { userView } from "./user.js";

const views = new Map([
  ["#live", liveView], ["#everyone", everyoneView], ["#user", userView], ["#alerts", alertsView], ["#graph", graphView], ["#models", modelsView],
]);
const main = find("main");
/** @type {import("./types.js").View | undefined} */
let shown;
let leaving = new AbortController();

/** Within one view the parts keep their places, and so their scroll and focus. */
function show() {
  leaving.abort();
  leaving = new AbortController();
  const [asked, ...query] = location.hash.split("?");
  const view = views.get(asked) ?? liveView;
  const parts = view(new URLSearchParams(query.join("?")));
  if (view !== shown) {
    for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = views.get(link.getAttribute("href") ?? "") === view ? "page" : null;
    main.replaceChildren(...parts.map(() => html("div", { class: "part" })));
    scrollTo(0, 0);
    shown = view;
  }
  parts.forEach((part, i) => part(main.children[i], leaving.signal));
}

// Redrawing keeps old elements and drops new ones, so elements have no listeners of their own.

// A form puts its fields in the page's address, so that each view can be linked to.
main.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  const next = address(form.dataset.view ?? "", Object.fromEntries([...new FormData(form)].map(([key, value]) => [key, readField(key, String(value))])));
  if (next === location.hash) show();
  else location.hash = next;
});

// A link may name the card that answers it.
main.addEventListener("click", ({ target }) => {
  const answer = target instanceof Element && target.closest("a")?.dataset.answer;
  if (answer) find(`[data-key=${answer}]`).scrollIntoView({ block: "nearest" });
});

main.addEventListener("pointerover", spotlight);
find("#pause").addEventListener("click", () => togglePause(find("#pause")));
find("#zone").append(`Times are in ${zone}.`);
addEventListener("hashchange", show);
phone.addEventListener("change", show);
show();
followStatus(find("#state"), find("#warnings"));
