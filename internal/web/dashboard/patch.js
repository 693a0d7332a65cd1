// Makes the page match newly built elements, and changes only what differs. So scroll, focus, selection and typing all last.

const mouse = matchMedia("(hover: hover)");

/**
 * @param {Element} parent
 * @param {Node[]} fresh What its children are to be.
 * @param {boolean} unasked Whether the reader did nothing to bring this about. A card in use is then left as it is, and says so.
 */
export function patch(parent, fresh, unasked = false) {
  const spare = Map.groupBy(parent.childNodes, kindOf);
  /** @type {Node[]} */
  const wanted = fresh.map((node) => {
    const old = spare.get(kindOf(node))?.shift();
    if (old) update(old, node, unasked);
    return old ?? node;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  wanted.forEach((node, i) => {
    // Moving an element drops its focus, so the others move round it.
    while (node.contains(document.activeElement) && parent.childNodes[i] !== node) parent.childNodes[i].remove();
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
}

/** An old node stands for a new one of the same kind. @param {Node} node */
const kindOf = (node) => (node instanceof Element ? `${node.tagName} ${node.getAttribute("data-key") ?? node.classList[0]}` : node.nodeName);

/** @param {Node} old @param {Node} fresh @param {boolean} unasked */
function update(old, fresh, unasked) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  const use = unasked && old.matches(".card") && useOf(old);
  if (use) return old.setAttribute("data-held", `Paused while ${use}`);
  // A table that narrowed would pull back a reader who has swiped along it.
  if (fresh instanceof HTMLTableElement && old.parentElement?.scrollLeft) fresh.style.minWidth = `${old.getBoundingClientRect().width}px`;
  const value = fresh.getAttribute("value");
  const refilled = value !== old.getAttribute("value");
  copyAttributes(old, fresh);
  patch(old, [...fresh.childNodes], unasked);
  if (refilled && (old instanceof HTMLInputElement || old instanceof HTMLSelectElement)) old.value = value ?? "";
}

/** Says how the reader is using a card, if a change would spoil that. @param {Element} card */
function useOf(card) {
  const selection = getSelection();
  if (selection && !selection.isCollapsed && selection.containsNode(card, true)) return "text is selected";
  if (card.querySelector(".moving a:focus")) return "a link has the focus";
  return mouse.matches && card.querySelector(".moving table:hover") !== null && "you point at it";
}

/** @param {Element} old @param {Element} fresh */
function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The page's policy allows styles only through this property.
    if (name === "style" && (old instanceof HTMLElement || old instanceof SVGElement)) old.style.cssText = value;
    else old.setAttribute(name, value);
  }
}
