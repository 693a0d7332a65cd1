// Shows the view that the address names, as #graph?version=3.

import { graphView } from "./graph.js";
import { liveView } from "./live.js";
import { modelsView } from "./models.js";
import { followStatus } from "./status.js";
import { userView } from "./user.js";

const views = new Map([["#live", liveView], ["#graph", graphView], ["#user", userView], ["#models", modelsView]]);
const [main, state, warnings] = ["main", "#state", "#warnings"].map((selector) => /** @type {Element} */ (document.querySelector(selector)));
let leaving = new AbortController();

function show() {
  leaving.abort();
  leaving = new AbortController();
  const [asked, ...query] = location.hash.split("?");
  const view = views.get(asked) ?? liveView;
  for (const link of document.querySelectorAll("a")) link.ariaCurrent = views.get(link.hash) === view ? "page" : null;
  main.replaceChildren(...view(new URLSearchParams(query.join("?")), leaving.signal));
}

addEventListener("hashchange", show);
show();
followStatus(state, warnings);
