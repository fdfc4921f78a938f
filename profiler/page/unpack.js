// Unpacks the run, and then starts the rest of the page, which finds it in `run`.
"use strict";

(async () => {
  const text = (id) => document.getElementById(id).textContent;
  const letters = atob(text("packed")), bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  window.run = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  document.body.append(Object.assign(document.createElement("script"), { textContent: text("code") }));
})().catch((error) => Object.assign(document.getElementById("warning"),
  { hidden: false, textContent: `This browser could not unpack the run: ${error}` }));
