// What is shown, and where it lies on the screen.

const MARGIN = 28;
const [LEAST_ZOOM, MOST_ZOOM] = [0.5, 5000];
const CLOSE_ZOOM = 1.4; // times the zoom that fits the view; closer than this, the members of closed clusters are named

const canvas = document.querySelector("canvas");
const frame = { width: 1, height: 1 }; // of the canvas
// The whole graph is shown at the level of `base`, but for `pinned` and the clusters that hold it, which are open.
// `cell` is the row and column of the chosen cell in the matrix.
const state = { base: coarsest, pinned: null, pointed: null, camera: null, view: scene.view, cell: null };
let homeZoom = 1; // at which the view just fits
let view; // follows from `base` and `pinned`

// `nodes` are the children of the innermost open cluster, and `outsiders` are the closed clusters around it.
function makeView(base, pinned) {
  const trail = lineageOf(pinned);
  const open = trail.filter(node => node.children.length && node.panel.level <= base.level);
  const families = [base.ranked, ...open.map(cluster => cluster.children)];
  const nodes = families.pop();
  const outsiders = families.flat().filter(node => !open.includes(node));
  const standIns = new Set([...nodes, ...outsiders]);
  const standInFor = node => (!node || standIns.has(node) ? node : standInFor(node.parent));
  const panel = nodes[0]?.panel ?? base;
  const isInside = node => !open.length || node.parent === open.at(-1);
  return { trail, open, panel, nodes, outsiders, isInside, standInFor, ...gatherLinks(panel, isInside, standInFor) };
}

// The edges among the nodes, and their summed edges to each outsider. Both have the heaviest first.
function gatherLinks(panel, isInside, standInFor) {
  const [links, outward] = [[], new Map()];
  const keyOfPair = (a, b) => [a, b].map(node => `${node.panel.level} ${node.index}`).join();
  const addOutward = (a, b, weight) => {
    const key = keyOfPair(a, b);
    if (!outward.has(key)) outward.set(key, { a, b, weight: 0, way: panel.isDirected ? ONE : BOTH });
    outward.get(key).weight += weight;
  };
  forEachEdge(panel, (a, b, weight, way) => {
    if (isInside(a) && isInside(b)) return links.push({ a, b, weight, way });
    const [inner, outer] = isInside(a) ? [a, standInFor(b)] : [b, isInside(b) && standInFor(a)];
    if (!outer) return;
    if (way === BOTH || inner === a) addOutward(inner, outer, weight);
    if (panel.isDirected && (way === BOTH || inner === b)) addOutward(outer, inner, weight);
  });
  for (const link of outward.values()) if (outward.has(keyOfPair(link.b, link.a))) link.way = PAIRED;
  return { links, outward: [...outward.values()].sort((one, other) => Math.abs(other.weight) - Math.abs(one.weight)) };
}

// Pixels for each unit of the scene, at which a box of this width and height fills the frame.
const scaleToFit = (width, height) =>
  Math.max(1, Math.min((frame.width - 2 * MARGIN) / (width || 1e-3), (frame.height - 2 * MARGIN) / (height || 1e-3)));
const currentScale = () => scaleToFit(...scene.extent) * state.camera.zoom;

function place({ x, y }) {
  const scale = currentScale();
  return [frame.width / 2 + (x - state.camera.x) * scale, frame.height / 2 - (y - state.camera.y) * scale];
}

const isInFrame = (x, y, reach) => x > -reach && y > -reach && x < frame.width + reach && y < frame.height + reach;

// The camera that shows the innermost cluster of the trail, or else the whole scene.
function fitView() {
  const cluster = view.trail.findLast(node => node.children.length);
  if (!cluster) return { x: scene.extent[0] / 2, y: scene.extent[1] / 2, zoom: 1 };
  const held = view.open.length ? view.nodes : view.nodes.filter(node => lineageOf(node).includes(cluster));
  const room = cluster.panel.rooms?.[cluster.index];
  const [[x, width], [y, height]] = ["x", "y"].map(axis => {
    if (room) return [cluster[axis], 2.2 * room];
    const low = held.reduce((least, node) => Math.min(least, node[axis]), Infinity);
    const high = held.reduce((most, node) => Math.max(most, node[axis]), -Infinity);
    return [(low + high) / 2, 1.2 * (high - low) || 0.01];
  });
  return { x, y, zoom: Math.min(MOST_ZOOM, scaleToFit(width, height) / scaleToFit(...scene.extent)) };
}

const isZoomedIn = () => state.camera.zoom > CLOSE_ZOOM * homeZoom;
