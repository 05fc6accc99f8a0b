// "Try it" on the API page.
"use strict";

for (const form of document.querySelectorAll(".try")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const output = Object.assign(form.querySelector("pre"), { hidden: false, textContent: "Waiting…" });
    const body = form.elements.body?.value;
    try {
      const reply = await (body === undefined
        ? fetch(`${form.action}?${new URLSearchParams(new FormData(form))}`)
        : fetch(form.action, { method: "POST", body, headers: { "content-type": "application/json" } }));
      const isJson = reply.headers.get("content-type") === "application/json";
      output.textContent = `${reply.status}\n${isJson ? JSON.stringify(await reply.json(), null, 2) : await reply.text()}`;
    } catch (error) {
      output.textContent = error.message;
    }
  });
}
