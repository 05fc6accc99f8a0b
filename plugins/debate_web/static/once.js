// One press is one act. A second press would otherwise land on the next item, before it is seen.
"use strict";

const PAUSE_MS = 500;
let leaving = false;

// After a form with `data-once`, others of its kind wait a moment, on this page or the next.
function pause(kind) {
  sessionStorage.setItem(`paused ${kind}`, Date.now());
  showPause();
}

function pauseLeft(kind) {
  const passed = Date.now() - sessionStorage.getItem(`paused ${kind}`);
  return passed >= 0 && passed < PAUSE_MS ? PAUSE_MS - passed : 0;
}

function showPause() {
  const left = pauseLeft("label");
  document.documentElement.classList.toggle("paused", left > 0);
  if (left) setTimeout(showPause, left);
}

addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  const kind = event.target.dataset.once;
  if (leaving || (kind && pauseLeft(kind))) return event.preventDefault();
  leaving = true;
  setTimeout(() => (leaving = false), 3000);
  if (kind) pause(kind);
});

// Back must show the reviews and the last act as they are now, and controls that match the page.
addEventListener("pageshow", (event) => event.persisted && location.reload());
showPause();
