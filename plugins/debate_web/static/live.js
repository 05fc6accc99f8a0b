// Follows a run that is still going: the parts marked `data-live` are fetched again when it changes.
"use strict";

const POLL_MS = 2000;
const markup = (part) => part.outerHTML.replace(/ data-version="[^"]*"/, "");
const fetched = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, markup(part)]));
let version = document.querySelector("[data-version]")?.dataset.version;

async function follow() {
  const now = await fetch("/version");
  if (!now.ok || (await now.text()) === version) return;
  const reply = await fetch(location.href);
  if (!reply.ok || !getSelection().isCollapsed) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const focused = document.activeElement.closest("[data-live] a")?.href;
  version = page.querySelector("[data-version]")?.dataset.version;
  for (const part of page.querySelectorAll("[data-live]")) {
    // A part that is as it was keeps what the visitor has opened in it.
    if (fetched.get(part.id) === markup(part)) continue;
    fetched.set(part.id, markup(part));
    document.getElementById(part.id)?.replaceWith(part);
    part.dispatchEvent(new Event("replaced", { bubbles: true }));
  }
  const links = [...document.querySelectorAll("[data-live] a")];
  links.find((link) => link.href === focused)?.focus({ preventScroll: true });
}

(async () => {
  while (version) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    // The server may be restarting.
    if (!document.hidden) await follow().catch(() => {});
  }
})();
