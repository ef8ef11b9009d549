// The mouse and fingers on the canvas: pointing, clicking, dragging and pinching.

const CLICK_PIXELS = 6; // a press that moves further is a drag
const [MOUSE_REACH, FINGER_REACH] = [8, 20];

let hover = null; // where the mouse rests on the canvas
const presses = new Map(); // where each pointer that is down was last seen
let isDrag = false;

const spotOf = event => ({ x: event.offsetX, y: event.offsetY });

// The topmost disc at a spot, or else the nearest within reach. The open cluster's own come before the outsiders.
function findNodeAt({ x, y }, reach) {
  for (const discs of [drawn.inner, drawn.outer]) {
    let [found, least] = [null, reach];
    for (const disc of discs) {
      const gap = Math.max(0, Math.hypot(disc.x - x, disc.y - y) - disc.radius);
      if (gap <= least) [found, least] = [disc.node, gap];
    }
    if (found) return found;
  }
  return null;
}

// Sets the pointed node and its tooltip, after the mouse or the picture has moved.
function followPointer() {
  const node = (state.pointed = hover && drawn.camera === state.camera ? findNodeAt(hover, MOUSE_REACH) : null);
  canvas.style.cursor = node ? "pointer" : "grab";
  if (!node) return writeTip([]);
  const more = node.panel.level ? node.panel.distinctive[node.index] : node.parent ? [`In ${node.parent.name}`] : [];
  const { left, top } = canvas.getBoundingClientRect();
  writeTip([node.name, ...listFacts(node), ...more], left + hover.x, top + hover.y);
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
  const node = findNodeAt(spotOf(event), event.pointerType === "touch" ? FINGER_REACH : MOUSE_REACH);
  hoverAt(null);
  if (node) openCluster(node);
  else if (pinnedLeaf()) goUp();
};

canvas.onpointercancel = event => presses.delete(event.pointerId);
canvas.onpointerleave = () => hoverAt(null);

canvas.onwheel = event => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 4 : 1); // a touchpad's pinch comes with Ctrl
  moveCamera(spotOf(event), spotOf(event), 2 ** (-pixels / 300));
};
