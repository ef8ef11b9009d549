// The pointer, the keys and the buttons.

const CLICK_PIXELS = 4; // a press that moves further is a drag
const REACH_PIXELS = 10;
const MOST_ZOOM = 500;

// The topmost node under the pointer, or else the nearest one within reach.
function nodeAt(view, event) {
  const panel = panelOf(view);
  let found = -1,
    least = REACH_PIXELS;
  for (const node of panel.order) {
    const [x, y] = place(view, panel.points[node]);
    const gap = Math.max(0, Math.hypot(x - event.offsetX, y - event.offsetY) - radiusOf(view, panel, node));
    if (gap <= least) [found, least] = [node, gap];
  }
  return found;
}

function point(view, event) {
  const panel = panelOf(view);
  const node = event ? nodeAt(view, event) : -1;
  const cluster = node < 0 ? -1 : clusterOf(panel, node);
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
  const { x, y, zoom } = state.camera;
  const next = Math.min(MOST_ZOOM, Math.max(1, zoom * factor));
  const shift = (1 - zoom / next) / scaleOf(views[0]);
  look({ x: x + right * shift, y: y - down * shift, zoom: next });
}

function step(change) {
  const member =
    state.marked >= 0 ? state.marked : original.order.find(node => clusterOf(original, node) === state.pinned);
  state.level = Math.min(last, Math.max(Math.min(1, last), state.level + change));
  Object.assign(state, {
    pinned: state.pinned < 0 || member === undefined ? -1 : clusterOf(original, member),
    pointed: -1,
  });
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
    const right = event.clientX - press.event.clientX;
    const down = event.clientY - press.event.clientY;
    if (!(press.isDrag ||= Math.hypot(right, down) > CLICK_PIXELS)) return;
    point(view, null);
    look({ ...state.camera, x: press.camera.x - right / scaleOf(view), y: press.camera.y + down / scaleOf(view) });
  };
  view.canvas.onpointerup = event => {
    if (press && !press.isDrag) choose(panelOf(view), nodeAt(view, event), false);
    press = null;
  };
  view.canvas.onpointercancel = () => {
    press = null;
  };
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
  else if (event.target === element("search"))
    event.key === "Enter" && document.querySelector("#matches button")?.click();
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
