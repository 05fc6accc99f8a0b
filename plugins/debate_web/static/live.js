// Follows a run that is still going: the parts marked `data-live` are fetched again when it changes.
"use strict";

const POLL_MS = 2000;

async function follow() {
  const shown = document.querySelector("[data-version]").dataset.version;
  const now = await fetch("/version");
  if (!now.ok || (await now.text()) === shown) return;
  const reply = await fetch(location.href);
  if (!reply.ok || !getSelection().isCollapsed) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const focused = document.activeElement.closest("[data-live] a")?.href;
  for (const part of document.querySelectorAll("[data-live]")) {
    part.replaceWith(page.getElementById(part.id) ?? part);
  }
  const links = [...document.querySelectorAll("[data-live] a")];
  links.find((link) => link.href === focused)?.focus({ preventScroll: true });
}

(async () => {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    // The server may be restarting.
    if (!document.hidden) await follow().catch(() => {});
  }
})();
