// Finds stored users.

import { get, scanSeconds } from "./api.js";
import { address, card, html, name, span, table, userLink } from "./dom.js";
import { count, moment } from "./format.js";

/**
 * Lists a page of the users whose ids start with a prefix or, with none, of those heard from last.
 * @param {string} prefix
 * @param {string} cursor
 * @param {AbortSignal} signal
 */
export async function userList(prefix, cursor, signal) {
  const { users, next } = await get("v1/users", signal, { prefix, cursor, order: prefix ? "id" : "recent", limit: "12" }, scanSeconds);
  return card("users", prefix ? span("Users whose id starts with ", name(prefix)) : "Users with the newest events", "",
    table(["User", "Last event", "At", "Events"], users.map((u) => [userLink(u.user), name(u.type), moment(u.time), count(u.lifetime)]), "None is stored."),
    next && html("p", { class: "links" }, html("a", { href: address("user", { prefix, cursor: next }) }, "Next page")));
}
