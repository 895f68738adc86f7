// Runs the code as a cell, in the chosen sandbox or in one that lasts for this run alone, with the added files.

const RENEWAL_MS = 60000;

const files = new Map(); // by name: the file, and the ids of the sandboxes that have it
let running = null; // the AbortController of the run in progress
let shownCharacters = 0;

function showStatus(text, failed) {
  Object.assign(element("status"), { textContent: text, className: failed ? "failed" : "" });
}

// Does something that the person asked for, and shows its failure.
async function act(action) {
  try {
    await action();
  } catch (error) {
    showStatus(error.name === "AbortError" ? "Stopped." : error.message, true);
    if (error instanceof KeyError) element("key").focus();
  }
  refreshLists();
}

function showOutput(stream, text) {
  const room = TEXT_CHARACTERS_MAX - shownCharacters;
  if (room < 0) return;
  shownCharacters += text.length;
  // What is printed after a result is shown after it.
  const results = element("results");
  if (results.lastChild && results.lastChild.className !== "printed") results.append(make("pre", { className: "printed" }));
  const place = results.lastChild ?? element("output");
  place.hidden = false;
  place.append(make("span", { className: stream }, withoutColours(clip(text, room))));
}

function showEnd(end, elapsedMs) {
  const parts = [
    end.status,
    `CPU ${end.cpu_ms.toFixed(2)} ms`,
    `wall ${end.wall_ms.toFixed(2)} ms`,
    `memory ${(end.memory_kib / 1024).toFixed(1)} MiB`,
    `round trip ${elapsedMs.toFixed(1)} ms`,
  ];
  showStatus(parts.join(" · "), end.status !== "ok");
}

function showFiles() {
  element("files").replaceChildren(...[...files].map(([name, { file }]) => {
    const onclick = () => files.delete(name) && showFiles();
    const remove = make("button", { type: "button", ariaLabel: `Remove ${name}`, onclick }, "×");
    return make("li", { className: "chip" }, `${name} `, make("span", { className: "quiet" }, formatSize(file.size)), remove);
  }));
}

function addFiles(added) {
  for (const file of added) files.set(file.name, { file, sentTo: new Set() });
  showFiles();
}

// A sandbox gets each file once, so that what its code has since written there stays.
async function sendFiles(sandbox, signal) {
  for (const [name, { file, sentTo }] of files) {
    if (sentTo.has(sandbox.sandboxID)) continue;
    showStatus(`Sending ${name}…`);
    await ask("POST", `files?path=${encodeURIComponent(`./${name}`)}`, { body: file, sandbox, signal }).catch((error) => {
      const cause = error instanceof TypeError ? "it is too large, is a folder, or has changed since it was added" : error.message;
      throw signal.aborted ? error : new Error(`${name} could not be sent: ${cause}`);
    });
    sentTo.add(sandbox.sandboxID);
  }
}

async function runCell(sandbox, signal, began) {
  const body = { code: element("code").value, timeout: Number(element("timeout").value) || null, exact_text: true };
  showStatus("Running…");
  for await (const line of readLines(await ask("POST", "execute", { body, sandbox, signal }))) {
    if (line.type === "stdout" || line.type === "stderr") showOutput(line.type, line.text);
    if (line.type === "result") element("results").append(renderResult(line));
    if (line.type === "end_of_execution") return showEnd(line, performance.now() - began);
    if (line.type === "error") {
      shownCharacters = 0;
      showOutput("stderr", line.traceback || `${line.name}: ${line.value}`);
    }
  }
  throw new Error("The connection closed before the result came.");
}

async function run(signal) {
  const began = performance.now();
  const isKept = Boolean(chosenSandbox);
  const sandbox = await (isKept ? connect(chosenSandbox) : createSandbox({ metadata: { [ONE_RUN_KEY]: "" } }));
  const renewal = setInterval(() => connect(sandbox.sandboxID).catch(() => {}), RENEWAL_MS);
  const leave = () => {
    clearInterval(renewal);
    window.removeEventListener("pagehide", leave);
    if (!isKept) ask("DELETE", `sandboxes/${sandbox.sandboxID}`, { keepalive: true }).catch(() => {});
  };
  window.addEventListener("pagehide", leave);
  try {
    await sendFiles(sandbox, signal);
    await runCell(sandbox, signal, began);
  } finally {
    leave();
  }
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
  showStatus("Starting…");
  await act(() => run(running.signal));
  running = null;
  element("run").textContent = "Run";
}

element("form").addEventListener("submit", runOrStop);
element("code").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !running) runOrStop(event);
});
element("add-files").addEventListener("click", () => element("upload").click());
element("upload").addEventListener("change", ({ target }) => {
  addFiles(target.files);
  target.value = "";
});
for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    addFiles(event.dataTransfer.files);
  });
}
