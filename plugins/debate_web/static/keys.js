// A key does what a click on the element with that `data-key` would.
"use strict";

const BOXES = "textarea, select, input:not([type=radio], [type=file])";

function withKey(attribute, key) {
  return document.querySelector(`[${attribute}~="${CSS.escape(key)}"]`);
}

function moveInQueue(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const place = rows.indexOf(document.activeElement);
  rows[place < 0 ? 0 : place + step]?.focus();
  return rows.length > 0;
}

document.addEventListener("keydown", (event) => {
  // AltGr, which some keyboards need for [ and ], reports itself as Ctrl and Alt.
  const chord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (chord || event.isComposing || event.defaultPrevented) return;
  if (event.target.matches(BOXES)) {
    if (event.key === "Escape") {
      event.preventDefault();
      event.target.blur();
    }
    return;
  }
  const step = { j: 1, k: -1 }[event.key];
  if (step && moveInQueue(step)) return;
  // A key that is held down must not review items unseen.
  if (event.repeat || document.querySelector(":popover-open") && event.key !== "?") return;
  const focused = withKey("data-focus-key", event.key);
  const target = focused ?? withKey("data-key", event.key);
  if (!target) return;
  event.preventDefault();
  if (focused || target.matches(BOXES)) target.focus();
  else target.click();
});

// Arrow keys change a closed menu at once, so only a pointer's choice applies itself.
for (const menu of document.querySelectorAll(".filters select")) {
  let pointed = false;
  menu.addEventListener("pointerdown", () => (pointed = true));
  menu.addEventListener("keydown", () => (pointed = false));
  menu.addEventListener("change", () => pointed && menu.form.requestSubmit());
}

for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
