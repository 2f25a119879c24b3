// Every page works without scripts. They keep timelines current, and show a test's result in place.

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

// On Back, a browser may load the editor anew. The address then tells which save was this tab's own.
function noteSaveInAddress(event) {
  const { form_id: formId, version } = event.target.elements;
  const address = new URL(location);
  if (event.defaultPrevented || !formId || !address.searchParams.has("version")) return;
  address.searchParams.set("version", version.value);
  address.searchParams.set("saved_by", formId.value);
  history.replaceState(null, "", address);
}

const region = document.querySelector("[data-live]");
if (region) keepLive(region, document.getElementById("live-switch"));
document.addEventListener("submit", showInPlace);
document.addEventListener("submit", sendOnce);
document.addEventListener("submit", noteSaveInAddress);
