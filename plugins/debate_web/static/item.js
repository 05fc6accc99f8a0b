// One item: its image, its comment, its prompts, and ratings from the keyboard.
"use strict";

const picture = document.querySelector(".picture");
if (picture) {
  const image = picture.querySelector("img");
  const blurred = image.src;
  let wanted = false;

  const show = async (shown) => {
    wanted = shown;
    if (shown) {
      const full = new Image();
      full.src = picture.dataset.image;
      try {
        await full.decode();
      } catch {
        return explain();
      }
      if (!wanted) return;
      picture.style.setProperty("--ratio", full.width / full.height);
    }
    picture.setAttribute("aria-pressed", shown);
    image.src = shown ? picture.dataset.image : blurred;
  };
  const explain = async () => {
    const reply = await fetch(picture.dataset.image);
    if (!reply.ok) picture.querySelector(".cover").textContent = (await reply.json()).detail;
  };

  picture.addEventListener("click", () => show(!wanted));
  image.decode().catch(() => wanted || explain());
  if (sessionStorage.getItem("images")) show(true);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "I" || event.ctrlKey || event.metaKey || event.target.matches(BOXES)) return;
    const kept = !sessionStorage.getItem("images");
    sessionStorage.setItem("images", kept ? "shown" : "");
    show(kept);
  });
}

const review = document.querySelector("#review");
if (review) {
  // A comment that is left half written is still there on the way back.
  const draft = `draft ${review.elements.content.value} ${new URL(review.action).searchParams.get("of")}`;
  const comment = review.elements.comment;
  comment.value ||= sessionStorage.getItem(draft) ?? "";
  comment.addEventListener("input", () => sessionStorage.setItem(draft, comment.value));
  review.addEventListener("submit", () => sessionStorage.removeItem(draft));
  review.querySelector(".comment").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches(BOXES)) return;
    event.preventDefault();
    if (event.target.value.trim()) review.requestSubmit();
  });
}

for (const details of document.querySelectorAll("[data-load]")) {
  details.addEventListener("toggle", async () => {
    const reply = details.open && (await fetch(details.dataset.load));
    if (!reply.ok) return;
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    details.lastElementChild.replaceChildren(...page.querySelector("main").children);
    details.scrollIntoView({ block: "start" });
  });
}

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
