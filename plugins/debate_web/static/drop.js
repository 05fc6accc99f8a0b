// The box to drop a meme into. It shows the turns as they come, then opens the item.
"use strict";

const drop = document.querySelector("#drop");
const progress = drop.querySelector("[role=status]");
const spoken = drop.querySelector(".sides");
const fileBox = drop.elements.image;

function nameFile() {
  if (fileBox.files.length) drop.querySelector(".target span").textContent = fileBox.files[0].name;
}

function take(event, files) {
  if (!files.length) return;
  event.preventDefault();
  fileBox.files = files;
  nameFile();
  drop.requestSubmit();
}

function showTurn(turn) {
  const card = Object.assign(document.createElement("article"), { className: "turn plain" });
  const heading = Object.assign(document.createElement("h3"), { textContent: turn.stance ? `For ${turn.stance}` : turn.speaker });
  card.append(heading, Object.assign(document.createElement("p"), { className: "said", dir: "auto", textContent: turn.text }));
  spoken.append(card);
}

async function* events(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part; !(part = await reader.read()).done; ) {
    const blocks = (rest + part.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const [, name, data] = block.match(/^event: (.*)\ndata: (.*)$/);
      yield [name, JSON.parse(data)];
    }
  }
}

async function judge() {
  const reply = await fetch("/v1/stream", { method: "POST", body: new FormData(drop) });
  if (!reply.ok) throw new Error((await reply.json()).detail);
  for await (const [name, data] of events(reply)) {
    if (name === "turn") showTurn(data);
    else if (name === "error") throw new Error(data.detail);
    else return location.assign(`/item?${new URLSearchParams({ id: data.id })}`);
  }
  throw new Error("The server stopped before the verdict. Try again.");
}

drop.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = drop.querySelector("button");
  if (button.disabled) return;
  spoken.replaceChildren();
  progress.textContent = "Judging…";
  button.disabled = true;
  await judge().catch((error) => (progress.textContent = error.message));
  button.disabled = false;
});
fileBox.addEventListener("change", nameFile);
document.addEventListener("paste", (event) => take(event, event.clipboardData.files));
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  drop.classList.add("over");
});
document.addEventListener("dragleave", () => drop.classList.remove("over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  take(event, event.dataTransfer.files);
});
