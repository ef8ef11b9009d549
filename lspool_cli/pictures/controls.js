// The side panel, the pointer and the keys. Users' text is only ever set as text, never as markup.

const LISTED_MEMBERS = 15, LISTED_LINKS = 8, LISTED_MATCHES = 12, CLICK_PIXELS = 4, REACH_PIXELS = 10;
const figures = number => number.toLocaleString("en", Math.abs(number) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });

function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function swatch(colour) {
  const dot = make("i");
  dot.style.background = colour;
  return dot;
}

function row(panel, node, aside) {
  const button = make("button", swatch(colourOf(panel, node)), make("span", labelOf(panel, node)), make("small", aside));
  button.onclick = () => choose(panel, node, true);
  return make("li", button);
}

function list(id, items) {
  return Object.assign(make("ol", ...items), { id });
}

const memberRow = node => row(original, node, scene.ids?.[node] ?? "");
let listed = LISTED_MEMBERS;

function describe() {
  const panel = panels[state.level], cluster = state.pinned;
  if (cluster < 0) {
    const largest = panel.order.slice(0, LISTED_MEMBERS).map(node => row(panel, node, figures(panel.sizes[node])));
    const hint = make("p", `Click a ${last ? "cluster" : "node"} to pin it. Scroll to zoom, and drag to pan. Area shows size, and width shows weight.`);
    return element("details").replaceChildren(hint, make("h3", last ? "Largest clusters" : "Top nodes"), list("largest", largest));
  }
  const share = panel.sizes[cluster] / original.sizes.reduce((sum, size) => sum + size, 0);
  const parts = [make("h2", panel.names[cluster]), make("p", `Size ${figures(panel.sizes[cluster])}, ${(100 * share).toFixed(1)}% of the graph`)];
  if (last) {
    const members = original.order.filter(node => panel.cluster[node] === cluster);
    const more = make("button", `${figures(members.length - listed)} more`);
    Object.assign(more, { id: "more", hidden: members.length <= listed, onclick: () => { listed *= 4; describe(); } });
    parts.push(make("h3", "Top members"), list("members", members.slice(0, listed).map(memberRow)), more);
  }
  const links = linksOf(panel, cluster).slice(0, LISTED_LINKS).map(([node, weight]) => row(panel, node, figures(weight)));
  element("details").replaceChildren(...parts, ...(links.length ? [make("h3", "Heaviest links"), list("links", links)] : []));
}

// Pins a node's cluster, or with -1 lets go. `reveal` pans to a node that is out of sight.
function choose(panel, node, reveal) {
  const cluster = node < 0 ? -1 : clusterOf(panel, node);
  if (cluster !== state.pinned) listed = LISTED_MEMBERS;
  Object.assign(state, { pinned: cluster, pointed: -1, marked: panel === original && last ? node : -1 });
  describe();
  if (!reveal || isShown(views[0], place(views[0], panel.points[node]), -MARGIN / 2)) return paint();
  look({ ...state.camera, x: panel.points[node][0], y: panel.points[node][1] });
}

const folded = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

// Clusters and nodes whose name holds the text, in any case and without accents. Whole names come first.
function search() {
  const wanted = folded(element("search").value.trim()), whole = [], partly = [];
  for (const panel of wanted ? new Set([original, panels[state.level]]) : []) {
    panel.keys ??= panel.names.map((name, node) => [name, ...(panel === original && scene.ids ? [scene.ids[node]] : [])].map(folded));
    original.named ??= new Set(original.names);
    for (const node of panel.order) {
      if (panel !== original && original.named.has(panel.names[node])) continue; // its centre is listed
      if (panel.keys[node].some(key => key.includes(wanted))) (panel.keys[node].includes(wanted) ? whole : partly).push([panel, node]);
    }
  }
  const found = [...whole, ...partly], heading = `${found.length ? figures(found.length) : "No"} match${found.length === 1 ? "" : "es"}`;
  const rows = found.slice(0, LISTED_MATCHES).map(([panel, node]) => panel === original ? memberRow(node) : row(panel, node, "cluster"));
  element("found").replaceChildren(...(wanted ? [make("h3", heading), list("matches", rows)] : []));
}

function explainColours() {
  const parts = [make("h3", scene.attribute)];
  if (scene.span) {
    const ramp = Object.assign(make("div"), { id: "ramp" });
    ramp.style.background = `linear-gradient(to right, ${scene.palette.slice(0, -1).join()})`;
    parts.push(ramp, make("p", scene.span.map(figures).join(" to ")));
  }
  element("legend").append(...parts, make("ul", ...scene.legend.map(([colour, name]) => make("li", swatch(colour), make("span", name)))));
}

// The topmost node under the pointer, or else the nearest one within reach.
function nodeAt(view, event) {
  const panel = panelOf(view);
  let found = -1, least = REACH_PIXELS;
  for (const node of panel.order) {
    const [x, y] = place(view, panel.points[node]);
    const gap = Math.max(0, Math.hypot(x - event.offsetX, y - event.offsetY) - radiusOf(view, panel, node));
    if (gap <= least) [found, least] = [node, gap];
  }
  return found;
}

function point(view, event) {
  const panel = panelOf(view), node = event ? nodeAt(view, event) : -1, cluster = node < 0 ? -1 : clusterOf(panel, node);
  const tip = Object.assign(element("tip"), { hidden: node < 0 });
  if (node >= 0) {
    const within = cluster < 0 ? "in no cluster" : `in ${panels[state.level].names[cluster]}`;
    tip.textContent = `${panel.names[node]} (${view === views.at(-1) ? `size ${figures(panel.sizes[node])}` : within})`;
    Object.assign(tip.style, { left: `${event.clientX + 12}px`, top: `${event.clientY + 12}px` });
  }
  if (cluster === state.pointed) return;
  state.pointed = cluster;
  if (state.pinned < 0) paint();
}

// Keeps the point that is this many pixels from the panel's middle where it is.
function zoomBy(factor, right = 0, down = 0) {
  const { x, y, zoom } = state.camera, next = Math.min(MOST_ZOOM, Math.max(1, zoom * factor));
  const shift = (1 - zoom / next) / scaleOf(views[0]);
  look({ x: x + right * shift, y: y - down * shift, zoom: next });
}

function step(change) {
  const member = state.marked >= 0 ? state.marked : original.order.find(node => clusterOf(original, node) === state.pinned);
  state.level = Math.min(last, Math.max(Math.min(1, last), state.level + change));
  Object.assign(state, { pinned: state.pinned < 0 || member === undefined ? -1 : clusterOf(original, member), pointed: -1 });
  element("level").textContent = `Level ${state.level} of ${last}`;
  element("finer").disabled = state.level <= 1;
  element("coarser").disabled = state.level >= last;
  describe();
  search();
  arrange();
}

for (const view of views) {
  let press = null;
  view.canvas.onpointerdown = event => {
    press = { event, camera: state.camera, isDrag: false };
    view.canvas.setPointerCapture(event.pointerId);
  };
  view.canvas.onpointermove = event => {
    if (!press) return point(view, event);
    const right = event.clientX - press.event.clientX, down = event.clientY - press.event.clientY;
    if (!(press.isDrag ||= Math.hypot(right, down) > CLICK_PIXELS)) return;
    point(view, null);
    look({ ...state.camera, x: press.camera.x - right / scaleOf(view), y: press.camera.y + down / scaleOf(view) });
  };
  view.canvas.onpointerup = event => {
    if (press && !press.isDrag) choose(panelOf(view), nodeAt(view, event), false);
    press = null;
  };
  view.canvas.onpointercancel = () => { press = null; };
  view.canvas.onpointerleave = () => point(view, null);
  view.canvas.onwheel = event => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    zoomBy(2 ** (-pixels / 300), event.offsetX - view.width / 2, event.offsetY - view.height / 2);
  };
}

const KEYS = { ArrowLeft: "finer", ArrowRight: "coarser", "+": "closer", "=": "closer", "-": "farther", 0: "whole" };
onkeydown = event => {
  if (event.key === "Escape") choose(original, -1, false);
  else if (event.target === element("search")) event.key === "Enter" && document.querySelector("#matches button")?.click();
  else if (KEYS[event.key] && !(event.ctrlKey || event.metaKey || event.altKey)) element(KEYS[event.key]).click();
};
onresize = arrange;
element("search").oninput = search;
element("closer").onclick = () => zoomBy(2);
element("farther").onclick = () => zoomBy(0.5);
element("whole").onclick = () => look(wholeScene());
element("finer").onclick = () => step(-1);
element("coarser").onclick = () => step(1);
element("levels").hidden = last < 2;
if (scene.attribute !== null) explainColours();
step(0);
