// Every page works without scripts. They keep timelines current, guard typed text, and add keys.

import { keepLive } from "./live.js";
import { fetchPage } from "./pages.js";

const RESEND_MS = 3000;

// A double click would otherwise send the form twice, and show only the second answer.
function sendOnce(event) {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (form.ariaBusy === "true") return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = "false"), RESEND_MS);
}

// Without a new page, a typed key stays in its field for the Save that follows its test.
async function showInPlace(event) {
  const button = event.submitter;
  const result = document.getElementById(button?.dataset.shows);
  if (!result) return;
  event.preventDefault();
  if (result.ariaBusy === "true") return;
  result.ariaBusy = "true";
  result.textContent = "Working…";
  const body = new URLSearchParams(new FormData(event.target, button));
  const page = await fetchPage(event.target.getAttribute("action"), { method: "POST", body }).catch(() => null);
  const answer = page?.getElementById(result.id);
  const trouble = page?.querySelector("[role=alert]") ?? page?.querySelector("h1 + p");
  if (answer?.children.length) result.replaceChildren(...answer.children);
  else result.replaceChildren(trouble ?? "The dashboard did not answer. Is it still running?");
  result.ariaBusy = "false";
  // What was said of the last save is about the form as it was then. A conflict stands until it is settled.
  if (page && !document.getElementById("conflict")) document.querySelector(".told")?.remove();
}

// Typed text is lost only after a warning, and is not sent to a dashboard that has gone.
function guardText(form) {
  const typed = () => JSON.stringify([...form.elements].map((each) => each.closest("#try") ? 0 : [each.value, each.checked]));
  const saved = form.dataset.text === "saved" ? typed() : null;
  let isLeaving = false;
  addEventListener("beforeunload", (event) => !isLeaving && typed() !== saved && event.preventDefault());
  // After Back, the form must show what is saved now.
  addEventListener("pageshow", (event) => event.persisted && isLeaving && location.reload());
  document.getElementById("cancel")?.addEventListener("click", () => (isLeaving = true));
  form.addEventListener("submit", async (event) => {
    if (isLeaving || event.submitter?.dataset.shows) return;
    event.preventDefault();
    const reply = await fetch(form.getAttribute("action"), { method: "HEAD", redirect: "manual" }).catch(() => null);
    const unsent = document.getElementById("unsent");
    isLeaving = unsent.hidden = reply !== null && reply.status !== 403;
    isLeaving ? form.requestSubmit(event.submitter) : unsent.scrollIntoView();
  });
}

// J and K go from card to card, and a button's own key presses it in the card that has the focus.
function reviewByKeys(cards) {
  if (!document.querySelector(":target")) cards[0].focus({ preventScroll: true });
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    const place = cards.findIndex((card) => card.contains(document.activeElement));
    const step = { j: 1, k: -1 }[event.key];
    const next = step && cards[Math.max(place + step, 0)];
    next?.focus({ preventScroll: true });
    next?.scrollIntoView();
    cards[place]?.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`)?.click();
  });
}

const region = document.querySelector("[data-live]");
const form = document.querySelector("form[data-text]");
const cards = [...document.querySelectorAll("article[tabindex]")];
if (region) keepLive(region, document.getElementById("live-switch"));
if (form) guardText(form);
if (cards.length) reviewByKeys(cards);
document.addEventListener("submit", showInPlace);
document.addEventListener("submit", sendOnce);
