// Keeps a region current. Only what has changed is touched, and what the person is reading stays where it is.

import { fetchPage } from "./pages.js";

const POLL_MS = 2000;

// What was typed or unfolded is the person's, and the server does not know of it.
const MORPHING = {
  callbacks: {
    beforeAttributeUpdated: (name, element) => name !== "open" && (name !== "value" || element.type === "hidden"),
  },
};

// What the person is looking at, the surest sign first.
function anchorsIn(region) {
  const selection = getSelection();
  const inSight = (row) => row.getBoundingClientRect().bottom > 0;
  const anchors = [
    ...[...region.querySelectorAll(":hover")].reverse(),
    selection.isCollapsed ? null : selection.anchorNode.parentElement,
    document.activeElement,
    ...(scrollY > 0 || region.matches(":hover") ? [...region.querySelectorAll("li")].filter(inSight) : []),
  ];
  return anchors.filter((each) => each !== region && region.contains(each));
}

// `data-live` is the oldest event on show. While the page is read, the server keeps every turn back to it.
function addressOf(region) {
  const address = new URL(location);
  address.searchParams.set("since", anchorsIn(region).length ? region.dataset.live : 0);
  return address;
}

// Idiomorph would move a row to match the space after it, and a move ends a selection.
function dropSpaceBetweenRows(page) {
  for (const list of page.querySelectorAll("[data-live], [data-live] :is(ol, ul)")) {
    for (const node of [...list.childNodes]) if (node.nodeType === Node.TEXT_NODE) node.remove();
  }
}

function update(region, page) {
  // A conversation with news moves to the top of the list, and the page must not follow it there.
  const stays = (row) => !row || row.isEqualNode(page.getElementById(row.id));
  const anchors = anchorsIn(region)
    .filter((element) => stays(element.closest(".listed")))
    .map((element) => [element, element.getBoundingClientRect().top]);
  [document, page].forEach(dropSpaceBetweenRows);
  for (const selector of ["#about", "[data-live]"]) {
    const [old, fresh] = [document, page].map((each) => each.querySelector(selector));
    if (old && !old.isEqualNode(fresh)) Idiomorph.morph(old, fresh, MORPHING);
  }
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
      const page = await fetchPage(addressOf(region)).catch(() => null);
      const fresh = page?.querySelector("[data-live]");
      if (fresh && !paused) update(region, page);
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
