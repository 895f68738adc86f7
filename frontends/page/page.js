// Runs the code through /v1/run and shows its events. All that comes back is untrusted: it becomes text, an
// image, or HTML in a frame that may run nothing.
"use strict";

const SHOWN_CHARACTERS_MAX = 500000;

const element = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

let running = null; // the AbortController of the call in progress
let shownCharacters = 0;

function showStatus(text, failed) {
  Object.assign(element("status"), { textContent: text, className: failed ? "failed" : "" });
}

function showOutput(stream, text) {
  const room = SHOWN_CHARACTERS_MAX - shownCharacters;
  if (room < 0) return;
  shownCharacters += text.length;
  const textContent = text.length > room ? `${text.slice(0, room)}\n[The rest is not shown.]` : text;
  element("output").hidden = false;
  element("output").append(make("span", { className: stream, textContent }));
}

function renderRich(bundle) {
  const alt = String(bundle["text/plain"] ?? "");
  for (const type of ["image/png", "image/jpeg"]) {
    if (bundle[type]) return make("img", { src: `data:${type};base64,${bundle[type]}`, alt });
  }
  if (bundle["image/svg+xml"]) {
    return make("img", { src: `data:image/svg+xml,${encodeURIComponent(bundle["image/svg+xml"])}`, alt });
  }
  if (bundle["text/html"]) return make("iframe", { sandbox: "", title: "Result", srcdoc: bundle["text/html"] });
  return make("pre", { textContent: alt });
}

function showResult(result, elapsedMs) {
  element("results").replaceChildren(...result.results.map(renderRich));
  const parts = [
    result.status === "error" ? `error, exit code ${result.exit_code}` : result.status,
    result.detail,
    `CPU ${result.cpu_ms.toFixed(2)} ms`,
    `wall ${result.wall_ms.toFixed(2)} ms`,
    `memory ${(result.memory_kib / 1024).toFixed(1)} MiB`,
    `round trip ${elapsedMs.toFixed(1)} ms`,
  ];
  showStatus(parts.filter(Boolean).join(" · "), result.status !== "ok");
}

async function* readEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const blocks = (pending + chunk.value).split("\n\n");
    pending = blocks.pop();
    for (const block of blocks) {
      const [, name, data] = block.match(/^event: (\w+)\ndata: (.*)$/s);
      yield [name, JSON.parse(data)];
    }
  }
}

async function call(signal) {
  const headers = { "Content-Type": "application/json", Accept: "text/event-stream" };
  if (element("key").value) headers.Authorization = `Bearer ${element("key").value}`;
  const body = JSON.stringify({
    code: element("code").value,
    image: element("image").value || null,
    timeout: Number(element("timeout").value) || null,
  });

  const began = performance.now();
  const response = await fetch("v1/run", { method: "POST", headers, body, signal });
  if (response.status === 401) {
    element("key-label").hidden = false;
    element("key").focus();
    throw new Error("This server needs its key.");
  }
  if (!response.ok) throw new Error((await response.json()).error.message);
  for await (const [name, data] of readEvents(response)) {
    if (name === "result") return showResult(data, performance.now() - began);
    if (name === "error") throw new Error(data.error.message);
    showOutput(name, data.text);
  }
  throw new Error("The connection closed before the result came.");
}

async function runOrStop(event) {
  event.preventDefault();
  if (running) return running.abort();
  running = new AbortController();
  shownCharacters = 0;
  element("output").hidden = true;
  element("output").replaceChildren();
  element("results").replaceChildren();
  element("run").textContent = "Stop";
  showStatus("Running…");
  try {
    await call(running.signal);
  } catch (error) {
    showStatus(running.signal.aborted ? "Stopped." : error.message, true);
  } finally {
    running = null;
    element("run").textContent = "Run";
  }
}

element("form").addEventListener("submit", runOrStop);
element("code").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !running) runOrStop(event);
});
