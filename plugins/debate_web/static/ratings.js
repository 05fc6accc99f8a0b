// Ratings from the keyboard: a digit fills one scale and moves to the next.
"use strict";

const ratings = document.querySelector(".ratings");
if (ratings) {
  const groups = [...ratings.querySelectorAll("[role=radiogroup]")];
  document.addEventListener("keydown", (event) => {
    if (!/^[1-5]$/.test(event.key) || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const group = event.target.closest("[role=radiogroup]") ?? groups.find((each) => !each.querySelector(":checked"));
    if (!group) return;
    group.querySelector(`[value="${event.key}"]`).checked = true;
    const next = groups[groups.indexOf(group) + 1];
    (next?.querySelector(":checked") ?? next?.querySelector("input") ?? ratings.querySelector("button")).focus();
  });
}
