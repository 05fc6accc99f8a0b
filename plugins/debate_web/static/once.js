// One press is one act. A second press would otherwise land on the next item, before it is seen.
"use strict";

const PAUSE_MS = 500;
let leaving = false;

function waitLeft() {
  return Math.min(Number(sessionStorage.getItem("paused at")) + PAUSE_MS - Date.now(), PAUSE_MS + 1);
}

// Forms marked `data-once` take no label for a moment, on this page or the next.
function pauseLabels() {
  sessionStorage.setItem("paused at", Date.now());
  showPause();
}

function showPause() {
  const left = waitLeft();
  const paused = left > 0 && left <= PAUSE_MS;
  document.documentElement.classList.toggle("paused", paused);
  if (paused) setTimeout(showPause, left);
  return paused;
}

addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  const once = event.target.matches("[data-once]");
  if (leaving || (once && showPause())) return event.preventDefault();
  leaving = true;
  setTimeout(() => (leaving = false), 3000);
  if (once) pauseLabels();
});

// Back must show the reviews and the last act as they are now, and controls that match the page.
addEventListener("pageshow", (event) => event.persisted && location.reload());
showPause();
