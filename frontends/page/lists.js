// The lists of images and of sandboxes, and the choice of where code runs.

const REFRESH_MS = 3000;
const SANDBOXES_SHOWN_MAX = 100;
const ONE_RUN_KEY = "mayfly.one-run"; // in the metadata of a sandbox that stands for a clean VM

let chosenSandbox = null; // its id
let defaultImage = null; // once the images are listed
let shownSandboxes = null;
let isKeyRefused = false;

// All the ids of one node start with the same twelve digits.
const shortId = (id) => id.replace(/^.{8}0de5/, "").slice(0, 8);

function makeRow(value, title, details, onclick) {
  const lines = [make("strong", {}, title), make("span", { className: "quiet" }, details.filter(Boolean).join(" · "))];
  return make("button", { type: "button", className: "row", value, title: `${value}\n${lines[1].textContent}`, onclick }, ...lines);
}

function showChoice() {
  element("image-label").hidden = Boolean(chosenSandbox);
  element("place").hidden = !chosenSandbox;
  element("place-name").textContent = `In the sandbox ${shortId(chosenSandbox ?? "")}`;
  const image = chosenSandbox ? null : element("image").value || defaultImage;
  for (const [list, chosen] of [["images", image], ["sandboxes", chosenSandbox]]) {
    for (const row of element(list).querySelectorAll(".row")) row.setAttribute("aria-pressed", row.value === chosen);
  }
}

function choose(sandboxId, image = element("image").value) {
  chosenSandbox = sandboxId;
  element("image").value = image;
  showChoice();
}

async function listImages() {
  const listing = await askForJson("GET", "v1/images");
  defaultImage = listing.default;
  element("image").placeholder = defaultImage;
  element("image-names").replaceChildren(...listing.images.map(({ name }) => make("option", { value: name })));
  element("images").replaceChildren(...listing.images.map((image) => {
    const details = [
      image.is_damaged ? "damaged" : formatSize(image.size_bytes),
      image.name === defaultImage && "default",
      image.has_runner ? [...image.preload, ...image.languages].join(", ") : "no Python",
    ];
    return make("li", {}, makeRow(image.name, image.name, details, () => choose(null, image.name)));
  }));
  return "";
}

function makeSandboxItem({ sandboxID: id, state, templateID, metadata, mayflyOwner }) {
  const { "mayfly.name": name, ...others } = metadata;
  const details = [state, mayflyOwner && `of ${mayflyOwner}`, templateID === "base" ? defaultImage : templateID, ...Object.entries(others).map((pair) => pair.join("="))];
  const kill = () => confirm(`Kill the sandbox ${shortId(id)}? Its variables and files will be lost.`) &&
    act(async () => {
      await ask("DELETE", `sandboxes/${id}`);
      if (id === chosenSandbox) choose(null);
    });
  return make("li", {},
    makeRow(id, name ? `${shortId(id)} ${name}` : shortId(id), details, () => choose(id === chosenSandbox ? null : id)),
    make("button", { type: "button", className: "small kill", onclick: kill, ariaLabel: `Kill ${shortId(id)}` }, "Kill"));
}

async function listSandboxes() {
  const response = await ask("GET", `v2/sandboxes?limit=${SANDBOXES_SHOWN_MAX}`);
  const sandboxes = (await response.json()).filter(({ metadata }) => !(ONE_RUN_KEY in metadata));
  // Rows that have not changed are left alone, so that they keep the focus.
  const summary = JSON.stringify([defaultImage, sandboxes.map(({ sandboxID, state }) => [sandboxID, state])]);
  if (summary !== shownSandboxes) element("sandboxes").replaceChildren(...sandboxes.map(makeSandboxItem));
  shownSandboxes = summary;
  const missing = response.headers.get("Mayfly-Missing-Nodes");
  if (missing) return `This list lacks the sandboxes of nodes that are unavailable: ${missing}.`;
  if (response.headers.has("X-Next-Token")) return `These are the newest ${SANDBOXES_SHOWN_MAX}.`;
  return sandboxes.length ? "" : "There are none. A sandbox keeps its variables and files from one run to the next.";
}

async function refreshLists({ withImages = defaultImage === null } = {}) {
  for (const [name, list] of [...(withImages ? [["images", listImages]] : []), ["sandboxes", listSandboxes]]) {
    isKeyRefused = false;
    element(`${name}-note`).textContent = await list().catch((error) => {
      isKeyRefused = error instanceof KeyError;
      return error.message;
    });
    showChoice();
  }
}

const createSandbox = (members) =>
  askForJson("POST", "sandboxes", { body: { templateID: element("image").value || "base", ...members } });

// One that its person has forgotten is paused after five minutes, and deleted a day later. A server that
// keeps no state refuses that, and kills it then.
async function startSandbox() {
  const sandbox = await createSandbox({ autoPause: true, pausedRetentionSeconds: 86400 }).catch(() => createSandbox({}));
  choose(sandbox.sandboxID);
}

element("new-sandbox").addEventListener("click", () => act(startSandbox));
element("leave").addEventListener("click", () => choose(null));
element("image").addEventListener("input", showChoice);
// Another key has other sandboxes, and one that is refused must not be left with the last key's.
element("key").addEventListener("change", () => {
  element("sandboxes").replaceChildren();
  shownSandboxes = null;
  choose(null);
  refreshLists({ withImages: true });
});
window.addEventListener("focus", () => isKeyRefused || refreshLists({ withImages: true }));

(async function keepRefreshing() {
  if (!document.hidden && !isKeyRefused) await refreshLists();
  setTimeout(keepRefreshing, REFRESH_MS);
})();
