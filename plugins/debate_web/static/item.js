// One item: its draft comment, its place in the team's queue, and its prompts.
"use strict";

const RENEW_MS = 30_000;
const IDLE_MS = 600_000;

// A comment that is left half written, or whose review was refused, is there on the way back.
function keepDraft(form) {
  const { id, of, reviewer, comment } = form.elements;
  const key = JSON.stringify(["draft", id.value, of.value, reviewer.value]);
  const keep = (sent) => sessionStorage.setItem(key, JSON.stringify({ text: comment.value, sent }));
  const draft = JSON.parse(sessionStorage.getItem(key));
  // If the item has had an act since the draft was sent, the draft was stored.
  if (draft?.text && (draft.sent ?? form.elements.seen.value) === form.elements.seen.value) comment.value = draft.text;
  comment.addEventListener("input", () => keep(null));
  addEventListener("submit", (event) => event.target === form && !event.defaultPrevented && keep(form.elements.seen.value));
  form.querySelector(".comment").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches(BOXES)) return;
    event.preventDefault();
    if (event.target.value.trim()) form.requestSubmit();
  });
}

// The item is this person's while they are at its page, and goes back when they leave.
function holdItem(form) {
  const body = new URLSearchParams({ id: form.elements.id.value, reviewer: form.elements.reviewer.value });
  const notice = document.querySelector("#held");
  let active = Date.now();
  const renew = async () => {
    if (document.hidden || leaving || Date.now() - active > IDLE_MS) return;
    const reply = await fetch("/hold", { method: "POST", body }).catch(() => null);
    if (!reply?.ok) return;
    const { holder } = await reply.json();
    notice.hidden = !holder;
    notice.querySelector("bdi").textContent = holder;
  };
  const wake = () => {
    const wasIdle = Date.now() - active > IDLE_MS;
    active = Date.now();
    if (wasIdle) renew();
  };
  for (const name of ["keydown", "pointermove", "scroll"]) addEventListener(name, wake, { passive: true });
  document.addEventListener("visibilitychange", renew);
  setInterval(renew, RENEW_MS);
  // A reload gives the item back after the server has held it for the new page.
  if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") setTimeout(renew, 200);

  // An act or another item's page moves the hold itself.
  let moving = false;
  document.addEventListener("click", (event) => (moving = !!event.target.closest("a[href^='/item'], a[href^='/next']")));
  addEventListener("pagehide", () => leaving || moving || navigator.sendBeacon("/leave", body));
}

const review = document.querySelector("#review");
if (review) {
  keepDraft(review);
  holdItem(review);
  // A verdict that arrives reorders the buttons, perhaps under a finger.
  document.addEventListener("replaced", (event) => event.target.id === "choices" && pause("label"));
}

for (const details of document.querySelectorAll("[data-load]")) {
  details.addEventListener("toggle", async () => {
    const reply = details.open && (await fetch(details.dataset.load));
    if (!reply.ok) return;
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    details.lastElementChild.replaceChildren(page.querySelector(".prompts"));
    details.scrollIntoView({ block: "start" });
  });
}
