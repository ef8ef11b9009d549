// The mouse, fingers and focus on the canvas: pointing, clicking, dragging and pinching.

const CLICK_PIXELS = 6; // a press that moves further is a drag
const HOLD_MS = 450; // a finger that rests this long points, and does not tap
const [MOUSE_REACH, FINGER_REACH] = [8, 20];

let hover = null; // where the mouse or a held finger rests on the canvas
let focused = null; // the node whose row in a list has the keys
let holding;
const presses = new Map(); // where each pointer that is down was last seen
let isDrag = false;

const spotOf = event => ({ x: event.offsetX, y: event.offsetY, isTouch: event.pointerType === "touch" });

// The topmost of these discs at a spot, or else the nearest within reach.
function findNearest(discs, { x, y }, reach) {
  let [found, least] = [null, reach];
  for (const disc of discs) {
    const gap = Math.max(0, Math.sqrt((disc.x - x) ** 2 + (disc.y - y) ** 2) - disc.radius);
    if (gap <= least) [found, least] = [disc.node, gap];
  }
  return found;
}

// What lies right under a spot comes first: a name, and then a disc. Then comes what is near.
function findNodeAt(spot) {
  const reach = spot.isTouch ? FINGER_REACH : MOUSE_REACH;
  const solid = drawn.inner.filter(disc => !disc.isRevealed);
  return (
    labels.find(label => boxTouchesDisc(label, { ...spot, radius: 1 }))?.node ??
    findNearest(solid, spot, reach) ??
    findNearest(drawn.outer, spot, reach) ??
    findNearest(drawn.ground, spot, reach / 2) ??
    findNearest(drawn.inner, spot, reach)
  );
}

// Sets the pointed node and its tooltip, after the pointer, the focus or the picture has moved.
function followPointer() {
  const isCurrent = drawn.camera === state.camera && !isMatrixShown();
  const node = (state.pointed = !isCurrent ? null : hover ? findNodeAt(hover) : focused);
  const spot = node && (hover ?? [...drawn.inner, ...drawn.outer, ...drawn.ground].find(disc => disc.node === node));
  canvas.style.cursor = node ? "pointer" : "grab";
  if (!spot) return writeTip([]);
  const more = node.panel.level ? node.panel.distinctive[node.index] : [];
  const holder = node.parent ? [`In ${node.parent.name}${node.parent.tag}`] : [];
  const { left, top } = canvas.getBoundingClientRect();
  writeTip([node.name + node.tag, ...listFacts(node), ...more, ...holder], left + spot.x, top + spot.y, spot.isTouch);
}

function hoverAt(spot) {
  const before = state.pointed;
  hover = spot;
  followPointer();
  if (state.pointed !== before) paint();
}

// The middle of the pointers that are down, and how far apart the first two are.
function measureGrip() {
  const [one, other = one] = presses.values();
  return { x: (one.x + other.x) / 2, y: (one.y + other.y) / 2, span: Math.hypot(one.x - other.x, one.y - other.y) };
}

canvas.onpointerdown = event => {
  if (event.button) return;
  closeSearch();
  presses.set(event.pointerId, spotOf(event));
  isDrag = presses.size > 1;
  canvas.setPointerCapture(event.pointerId);
  clearTimeout(holding);
  if (event.pointerType !== "touch" || isDrag) return;
  holding = setTimeout(() => {
    const spot = presses.get(event.pointerId);
    if (spot && !isDrag && presses.delete(event.pointerId)) hoverAt(spot); // the finger goes on pointing as it moves
  }, HOLD_MS);
};

canvas.onpointermove = event => {
  const [spot, last] = [spotOf(event), presses.get(event.pointerId)];
  if (!last) return hoverAt(spot);
  if (!(isDrag ||= Math.hypot(spot.x - last.x, spot.y - last.y) > CLICK_PIXELS)) return;
  const before = measureGrip();
  presses.set(event.pointerId, spot);
  const after = measureGrip();
  hoverAt(null);
  moveCamera(before, after, before.span && after.span ? after.span / before.span : 1);
};

canvas.onpointerup = event => {
  if (!presses.delete(event.pointerId) || isDrag) return;
  if (drawn.camera !== state.camera) redraw();
  const node = findNodeAt(spotOf(event));
  hoverAt(null);
  if (node) openCluster(node);
  else if (pinnedLeaf()) goUp();
};

canvas.onpointercancel = event => presses.delete(event.pointerId);
canvas.onpointerleave = event => event.pointerType === "touch" || hoverAt(null);
canvas.oncontextmenu = () => !(presses.size || hover?.isTouch); // a held finger opens no menu

// A row that the keys reach points at its node. Anything else that is touched ends the pointing of a held finger.
for (const kind of ["focusin", "focusout"]) {
  addEventListener(kind, ({ target }) => {
    focused = kind === "focusin" && target.matches(":focus-visible") ? (target.node ?? null) : null;
    hoverAt(null);
  });
}
addEventListener("pointerdown", () => hover?.isTouch && hoverAt(null), true);

canvas.onwheel = event => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 4 : 1); // a touchpad's pinch comes with Ctrl
  moveCamera(spotOf(event), spotOf(event), 2 ** (-pixels / 300));
};
