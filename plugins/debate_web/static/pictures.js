// An item's pictures are blurred until they are asked for, and are then shown together.
"use strict";

let picturesWanted = false;

async function explain(picture, address) {
  const reply = await fetch(address);
  if (!reply.ok) picture.querySelector(".cover").textContent = (await reply.json()).detail;
}

async function showPicture(picture) {
  const address = picture.dataset.image;
  if (picturesWanted) {
    const full = Object.assign(new Image(), { src: address });
    try {
      await full.decode();
    } catch {
      return explain(picture, address);
    }
    picture.style.setProperty("--ratio", full.width / full.height);
  }
  picture.setAttribute("aria-pressed", picturesWanted);
  picture.querySelector("img").src = picturesWanted ? address : `${address}&blurred=true`;
}

function showPictures(wanted) {
  picturesWanted = wanted;
  document.querySelectorAll(".picture").forEach(showPicture);
}

function startPictures() {
  if (picturesWanted || sessionStorage.getItem("images")) return showPictures(true);
  for (const picture of document.querySelectorAll(".picture")) {
    const image = picture.querySelector("img");
    image.decode().catch(() => picturesWanted || explain(picture, image.src));
  }
}

document.addEventListener("click", (event) => event.target.closest(".picture") && showPictures(!picturesWanted));
document.addEventListener("keydown", (event) => {
  if (event.key !== "I" || event.ctrlKey || event.metaKey || event.target.matches(BOXES)) return;
  const kept = !sessionStorage.getItem("images");
  sessionStorage.setItem("images", kept ? "shown" : "");
  showPictures(kept);
});
document.addEventListener("replaced", (event) => event.target.id === "subject" && startPictures());
startPictures();
