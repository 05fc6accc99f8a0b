// The box to drop a post into. What it lists is what is sent, and posts are judged one by one.
"use strict";

const drop = document.querySelector("#drop");
const { text: textBox, chooser } = drop.elements;
let chosen = [];
let unfinished = 0;
let queue = Promise.resolve();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function choose(files) {
  chosen = files;
  chooser.value = "";
  const entry = (file) => {
    const onclick = () => choose(chosen.filter((each) => each !== file));
    const remove = element("button", { type: "button", className: "quiet", ariaLabel: `Remove ${file.name}`, onclick }, "×");
    return element("li", { className: "tag" }, element("bdi", {}, file.name), remove);
  };
  drop.querySelector(".files").replaceChildren(...files.map(entry));
}

function take(event, files) {
  if (!files.length) return;
  event.preventDefault();
  // Files that came back from a refused post are not sent again with a new one unless asked.
  const waiting = chosen.length > 0;
  choose([...chosen, ...files]);
  if (!waiting) drop.requestSubmit();
}

function turnCard(turn) {
  const heading = element("h3", {}, turn.stance ? `For ${turn.stance}` : turn.speaker);
  const said = element("p", { className: turn.declined ? "note" : "said", dir: "auto" }, turn.declined ? "This speaker declined." : turn.text);
  return element("article", { className: `turn ${turn.declined ? "declined" : "plain"}` }, heading, said);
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

async function judge(post, sides) {
  const body = new FormData();
  body.append("text", post.text);
  for (const file of post.files) body.append("images", file);
  const reply = await fetch("/v1/stream", { method: "POST", body });
  // A proxy's refusal is not JSON.
  if (!reply.ok) throw new Error((await reply.json().catch(() => ({}))).detail ?? `The server answered ${reply.status}.`);
  for await (const [name, data] of events(reply)) {
    if (name === "turn") sides.append(turnCard(data));
    else if (name === "error") throw new Error(data.detail);
    else return data;
  }
  throw new Error("The server stopped before the verdict. Try again.");
}

async function work(post, status, sides) {
  const boxIsEmpty = () => !chosen.length && !textBox.value;
  status.textContent = "Judging…";
  try {
    const row = await judge(post, sides);
    const href = `/item?${new URLSearchParams({ id: row.id })}`;
    if (drop.querySelectorAll(".posts > li").length === 1 && boxIsEmpty()) location.assign(href);
    status.replaceChildren(element("a", { href }, "Judged. Open it"));
  } catch (error) {
    Object.assign(status, { className: "error", role: "alert", textContent: error.message });
    if (boxIsEmpty()) {
      textBox.value = post.text;
      choose(post.files);
    }
  }
  sides.replaceChildren();
  unfinished -= 1;
}

drop.addEventListener("submit", (event) => {
  event.preventDefault();
  const post = { text: textBox.value, files: chosen };
  const title = [...post.files.map((file) => file.name), post.text].filter(Boolean).join(" · ");
  const status = element("span", { className: "note", role: "status" }, "Queued");
  const sides = element("div", { className: "sides" });
  if (!unfinished) drop.querySelector(".posts").replaceChildren();
  drop.querySelector(".posts").append(element("li", {}, element("bdi", {}, title), " ", status, sides));
  textBox.value = "";
  choose([]);
  unfinished += 1;
  queue = queue.then(() => work(post, status, sides));
});
// The post that is being judged is stored anyway, but those behind it have not been sent.
addEventListener("beforeunload", (event) => unfinished > 1 && event.preventDefault());
chooser.addEventListener("change", () => choose([...chosen, ...chooser.files]));
document.addEventListener("paste", (event) => take(event, [...event.clipboardData.files]));
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  drop.classList.add("over");
});
document.addEventListener("dragleave", () => drop.classList.remove("over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  take(event, [...event.dataTransfer.files]);
});
