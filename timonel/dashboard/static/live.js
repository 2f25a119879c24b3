// Keeps a region current. Only what has changed is touched, and what the person is reading stays where it is.

import { fetchPage } from "./pages.js";

const POLL_MS = 2000;

function copyAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && name !== "style" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function isInUse(node) {
  const isTyped = (input) => input.value !== input.defaultValue;
  const inputs = [...(node.querySelectorAll?.("input") ?? [])];
  return node.contains(document.activeElement) || inputs.some(isTyped);
}

// While `isRead`, no row or card is moved or taken away.
function morph(old, fresh, isRead) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  copyAttributes(old, fresh);
  const unmatched = new Set(old.childNodes);
  const isPinned = (node) => isRead && node.id && node.matches("li, section");
  let previous = null;
  for (const child of [...fresh.childNodes]) {
    const twin = [...unmatched].find((each) => each.nodeName === child.nodeName && each.id === child.id);
    const node = twin ?? child;
    const isInOrder = twin && (!previous || previous.compareDocumentPosition(twin) & Node.DOCUMENT_POSITION_FOLLOWING);
    if (twin) morph(twin, child, isRead);
    unmatched.delete(twin);
    if (!isInOrder && twin && isPinned(twin)) continue;
    if (!isInOrder) previous ? previous.after(node) : old.prepend(node);
    previous = node;
  }
  for (const node of unmatched) if (!isPinned(node) && !isInUse(node)) node.remove();
}

// What the person is looking at, the surest sign first.
function anchorsIn(region) {
  const selection = getSelection();
  const rows = [...region.querySelectorAll("li")];
  const inSight = (row) => row.getBoundingClientRect().bottom > 0;
  const anchors = [
    ...[...region.querySelectorAll(":hover")].reverse(),
    selection.isCollapsed ? null : selection.anchorNode.parentElement,
    document.activeElement,
    scrollY > 0 || region.matches(":hover") ? rows.find(inSight) : null,
  ];
  return anchors.filter((each) => each !== region && region.contains(each));
}

function update(region, fresh) {
  const anchors = anchorsIn(region).map((element) => [element, element.getBoundingClientRect().top]);
  morph(region, fresh, anchors.length > 0);
  const [anchor, top] = anchors.find(([element]) => element.isConnected) ?? [];
  const shift = anchor ? anchor.getBoundingClientRect().top - top : 0;
  if (Math.abs(shift) < 0.5) return;
  // A short page has no room to scroll in until it is given some.
  const wanted = scrollY + shift;
  document.body.style.minHeight = `${Math.ceil(wanted + innerHeight)}px`;
  scrollTo(scrollX, wanted);
  document.getElementById("newer").hidden = shift < 0;
}

export function keepLive(region, button) {
  let paused = false;
  const show = (state) => (button.textContent = button.dataset.state = paused ? "Paused" : state);

  async function poll() {
    if (!paused && !document.hidden) {
      const page = await fetchPage(region.dataset.live).catch(() => null);
      const fresh = page?.querySelector("[data-live]");
      if (fresh && !paused) update(region, fresh);
      show(fresh ? "Live" : "Not connected");
    }
    setTimeout(poll, POLL_MS);
  }

  button.addEventListener("click", () => {
    paused = !paused;
    show("Live");
  });
  const newer = document.getElementById("newer");
  newer.addEventListener("click", () => (newer.hidden = true));
  addEventListener("scroll", () => scrollY === 0 && (newer.hidden = true));
  button.hidden = false;
  show("Live");
  setTimeout(poll, POLL_MS);
}
