// Calls to the server, and the helpers that the other scripts share.
"use strict";

const element = (id) => document.getElementById(id);

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function formatSize(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

class KeyError extends Error {}

// A body that is not a file is sent as JSON. With `sandbox`, which is what creating or connecting gave, the
// call goes into that sandbox.
async function ask(method, path, { body, sandbox, ...options } = {}) {
  const key = element("key").value.trim();
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  if (sandbox) Object.assign(headers, { "E2b-Sandbox-Id": sandbox.sandboxID, "X-Access-Token": sandbox.envdAccessToken });
  else if (key) headers["X-API-Key"] = key;

  const response = await fetch(path, { method, headers, body: isFile ? body : JSON.stringify(body), ...options });
  if (response.ok) return response;
  if (response.status === 401 && !sandbox) {
    element("key-label").hidden = false;
    throw new KeyError(key ? "That is not this server's key." : "This server needs its key.");
  }
  const refusal = await response.json().catch(() => ({}));
  throw new Error((refusal.error ?? refusal).message ?? `The server answered with status ${response.status}.`);
}

const askForJson = async (...call) => (await ask(...call)).json();

// Resumes a sandbox that is paused, and lets it live for at least five minutes more.
const connect = (id) => askForJson("POST", `sandboxes/${id}/connect`, { body: {} });

async function* readLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = chunk.value.split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop();
    yield* lines.filter((line) => line.trim()).map((line) => JSON.parse(line));
  }
}
