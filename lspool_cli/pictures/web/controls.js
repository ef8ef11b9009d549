// What the user can do, the keys and buttons that do it, and the start.

const PAN_PIXELS = 80;

function show(base, pinned) {
  Object.assign(state, { base, pinned });
  view = makeView(base, pinned);
  element("finer").disabled = base === finest;
  element("coarser").disabled = base === coarsest;
  closeSearch();
  writeTrail();
  writeSidebar();
  writeView();
}

function switchView() {
  if (!hasMatrix()) return;
  state.view = isMatrixShown() ? "map" : "matrix";
  show(state.base, state.pinned);
  redraw();
}

// Pins a node, and opens it and the clusters that hold it. With null, it lets go.
function pin(node) {
  const [opened, root] = [view.open.at(-1), lineageOf(node)[0]];
  const isOnBase = !node || lineageOf(node).some(holder => holder.panel === state.base);
  show(isOnBase ? state.base : root.panel, node);
  if (view.open.at(-1) !== opened || (node && node === opened)) fly(fitView());
  else if (node && !isInFrame(...place(node), -MARGIN / 2)) fly({ ...state.camera, x: node.x, y: node.y });
  else fly(state.camera);
}

// A cluster with one child would open into the same disc, so the click goes on down.
const openCluster = node => (node.children.length === 1 ? openCluster(node.children[0]) : pin(node));
const goUp = () => pin(view.trail.slice(0, -1).findLast(cluster => cluster.children.length > 1) ?? null);

// Shows the whole graph one level finer or coarser.
function stepLevel(change) {
  const base = panels[panels.indexOf(state.base) + change];
  if (!base) return;
  show(base, null);
  fly(state.camera);
}

// Zooms by a factor, and moves what lay at one spot of the frame to another.
function moveCamera(from, to, factor) {
  const { x, y, zoom } = state.camera;
  const next = Math.min(MOST_ZOOM, Math.max(0.5, zoom * factor));
  const shift = (axis, side) => (from[axis] - side / 2 - ((to[axis] - side / 2) * zoom) / next) / currentScale();
  look({ x: x + shift("x", frame.width), y: y - shift("y", frame.height), zoom: next });
}

// Zooms on the pinned node if it is in sight, and otherwise on the middle.
function zoomBy(factor) {
  const isInSight = pinnedLeaf() && isInFrame(...place(state.pinned), 0);
  const [x, y] = place(isInSight ? state.pinned : state.camera);
  moveCamera({ x, y }, { x, y }, factor);
}

const pan = (right, down) => moveCamera({ x: right * PAN_PIXELS, y: down * PAN_PIXELS }, { x: 0, y: 0 }, 1);

const BUTTONS = {
  closer: () => zoomBy(2),
  farther: () => zoomBy(0.5),
  whole: () => fly(fitView()),
  finer: () => stepLevel(-1),
  coarser: () => stepLevel(1),
  switch: switchView,
};
const KEYS = {
  "+": BUTTONS.closer,
  "=": BUTTONS.closer,
  "-": BUTTONS.farther,
  0: BUTTONS.whole,
  "[": BUTTONS.finer,
  "]": BUTTONS.coarser,
  m: switchView,
  ArrowLeft: () => pan(-1, 0),
  ArrowRight: () => pan(1, 0),
  ArrowUp: () => pan(0, -1),
  ArrowDown: () => pan(0, 1),
  Backspace: goUp,
  Escape: () => pin(null),
  "/": () => element("search").select(),
};
const SEARCH_KEYS = { Enter: () => document.querySelector("#matches button")?.click(), Escape: closeSearch };

onkeydown = event => {
  const action = (event.target === element("search") ? SEARCH_KEYS : KEYS)[event.key];
  const isBrowsers = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  const scrollsMatrix = isMatrixShown() && event.key.startsWith("Arrow");
  if (!action || isBrowsers || scrollsMatrix) return;
  event.preventDefault();
  action();
};
for (const [id, action] of Object.entries(BUTTONS)) element(id).onclick = action;
element("search").oninput = element("search").onfocus = showMatches;
element("finer").hidden = element("coarser").hidden = element("trail").hidden = panels.length < 2;
document.title = document.querySelector("h1").textContent = scene.title;
writeTypes();
if (scene.attribute !== null) writeLegend();

show(coarsest, null);
state.camera = fitView();
resize();
new ResizeObserver(resize).observe(canvas);
