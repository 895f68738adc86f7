// Shows a cell's rich results, which are untrusted. Each becomes text, an image, or HTML in a frame.
//
// The frame may run no script, and inherits the page's policy, under which it can load nothing. That policy
// does not cover a hint such as <link rel=preconnect>, so only known elements and attributes are copied in.

const words = (text) => new Set(text.split(/\s+/));

const KEPT_ELEMENTS = words(`abbr b blockquote br caption center code col colgroup dd del details div dl dt em
  figcaption figure font h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p pre s samp small span strong style sub
  summary sup table tbody td tfoot th thead tr u ul`);
const DROPPED_WITH_CONTENTS = words("iframe noembed noframes noscript object script svg template title");
const KEPT_ATTRIBUTES = words(`align alt bgcolor border class color colspan dir height hidden id lang open rowspan
  scope span start style title valign width`);

const FRAME_STYLE = `
  body { display: flow-root; margin: 0; padding: 12px; color: #1c2321; background: white; font: 14px/1.4 system-ui, sans-serif; }
  table { border: 0; border-collapse: collapse; font-variant-numeric: tabular-nums; }
  caption { padding-bottom: 6px; font-weight: 600; text-align: left; }
  th, td { padding: 5px 12px; border: 0; text-align: right; }
  thead { border-bottom: 1px solid #9aa5a1; }
  tbody tr:nth-child(odd) { background: #f4f6f5; }
  img { max-width: 100%; }`;

function* harmlessCopies(nodes) {
  for (const node of nodes) {
    if (node instanceof Text) yield new Text(node.data);
    // A form's members may be hidden by its fields of the same names.
    if (!(node instanceof Element) || node instanceof HTMLFormElement || DROPPED_WITH_CONTENTS.has(node.localName)) continue;
    const copy = document.createElement(KEPT_ELEMENTS.has(node.localName) ? node.localName : "span");
    for (const { name, value } of node.attributes) {
      if (KEPT_ATTRIBUTES.has(name) || (name === "src" && value.startsWith("data:image/"))) copy.setAttribute(name, value);
    }
    for (const child of harmlessCopies(node.childNodes)) copy.append(child);
    yield copy;
  }
}

// Null if the HTML would show nothing without its scripts.
function renderHtml(html) {
  const parsed = make("template", { innerHTML: html }).content;
  const content = make("div");
  for (const child of harmlessCopies(parsed.childNodes)) content.append(child);
  const hasText = (node) => node.localName !== "style" && (node instanceof Text ? node.data.trim() : [...node.childNodes].some(hasText));
  if (!hasText(content) && !content.querySelector("img[src], table, hr, [style*=background]")) return null;

  // Sharing the page's origin lets the page fill and measure the frame. Without scripts, it gives the frame nothing.
  const frame = make("iframe", { sandbox: "allow-same-origin", title: "Result", srcdoc: `<!doctype html><style>${FRAME_STYLE}</style>` });
  frame.addEventListener("load", () => {
    const { body, documentElement } = frame.contentDocument;
    body.append(content);
    const fit = () => {
      const scrollBarHeight = frame.contentWindow.innerHeight - documentElement.clientHeight;
      frame.style.height = `${Math.ceil(body.getBoundingClientRect().height) + scrollBarHeight}px`;
    };
    fit();
    new ResizeObserver(() => frame.isConnected && fit()).observe(body);
  }, { once: true });
  return frame;
}

const TEXT_CHARACTERS_MAX = 500000;

const clip = (text, room) => (text.length > room ? `${text.slice(0, room)}\n[The rest is not shown.]` : text);
const withoutColours = (text) => text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "");

function renderResult(result) {
  const alt = String(result.text ?? "");
  for (const type of ["png", "jpeg"]) {
    if (result[type]) return make("img", { src: `data:image/${type};base64,${result[type]}`, alt });
  }
  if (result.svg) return make("img", { src: `data:image/svg+xml,${encodeURIComponent(result.svg)}`, alt });
  const frame = result.html && renderHtml(result.html);
  const isPlaceholder = !alt || alt.startsWith("<IPython.");
  const text = isPlaceholder ? (result.markdown ?? result.latex ?? JSON.stringify(result.json, null, 2) ?? alt) : alt;
  if (frame) return frame;
  const shown = result.html ? `${text}\n[Its HTML shows nothing without scripts, and the page runs none.]` : text;
  return make("pre", { className: "value", textContent: clip(String(shown), TEXT_CHARACTERS_MAX) });
}
