// What the user can do, the keys and buttons that do it, and the start.

const PAN_PIXELS = 80;

function show(changes) {
  const { base, pinned } = Object.assign(state, changes);
  view = makeView(base, pinned);
  homeZoom = fitView().zoom;
  element("finer").disabled = base === finest;
  element("coarser").disabled = base === coarsest;
  closeSearch();
  writeSidebar();
  writeTrail();
  writeView();
}

function switchView() {
  if (!hasMatrix()) return;
  goTo({ view: isMatrixShown() ? "map" : "matrix" });
  redraw();
}

// Pins a node, and opens it and the clusters that hold it. With null, it lets go.
function pin(node) {
  const findFitted = () => view.trail.findLast(holder => holder.children.length);
  const [opened, root] = [findFitted(), lineageOf(node)[0]];
  const isOnBase = !node || lineageOf(node).some(holder => holder.panel === state.base);
  goTo({ base: isOnBase ? state.base : root.panel, pinned: node, cell: null });
  if (findFitted() !== opened || (node && node === opened)) fly(fitView());
  else if (node && !isInFrame(...place(node), -MARGIN / 2)) fly({ ...state.camera, x: node.x, y: node.y });
  else fly(state.camera);
}

// A cluster with one child would open into the same disc, so the click goes on down.
const openCluster = node => (node.children.length === 1 ? openCluster(node.children[0]) : pin(node));
const goUp = () => pin(view.trail.slice(0, -1).findLast(cluster => cluster.children.length > 1) ?? null);

// Shows the whole graph one level finer or coarser. The pinned node and the camera stay.
function stepLevel(change) {
  const base = panels[panels.indexOf(state.base) + change];
  if (!base) return;
  goTo({ base, cell: null });
  fly(state.camera);
}

// Zooms by a factor, and moves what lay at one spot of the frame to another.
function moveCamera(from, to, factor) {
  const { x, y, zoom } = state.camera;
  const next = Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, zoom * factor));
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
const MATRIX_KEYS = {
  ...KEYS,
  ArrowLeft: () => moveCell(0, -1),
  ArrowRight: () => moveCell(0, 1),
  ArrowUp: () => moveCell(-1, 0),
  ArrowDown: () => moveCell(1, 0),
};
const SEARCH_KEYS = {
  ArrowUp: () => stepThroughMatches(-1),
  ArrowDown: () => stepThroughMatches(1),
  Enter: () => (document.activeElement.closest("button") ?? document.querySelector("#matches button"))?.click(),
  Escape: closeSearch,
};

onkeydown = event => {
  const isSearching = element("find").contains(event.target);
  const action = (isSearching ? SEARCH_KEYS : isMatrixShown() ? MATRIX_KEYS : KEYS)[event.key];
  if (event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"))) return;
  if (isSearching && /^(\S|Backspace)$/u.test(event.key)) element("search").focus(); // typing goes on in the field
  if (!action) return;
  event.preventDefault();
  action();
};
onpopstate = restorePlace;
for (const [id, action] of Object.entries(BUTTONS)) element(id).onclick = action;
element("search").oninput = element("search").onfocus = showMatches;
element("finer").hidden = element("coarser").hidden = element("trail").hidden = panels.length < 2;
document.title = document.querySelector("h1").textContent = scene.title;
writeTypes();
if (scene.attribute !== null) writeLegend();

measureFrame();
restorePlace();
new ResizeObserver(() => {
  measureFrame();
  homeZoom = fitView().zoom;
  redraw();
}).observe(canvas);
