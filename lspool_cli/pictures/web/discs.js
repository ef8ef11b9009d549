// How large each node is on the screen. A disc is a node with its middle and radius in pixels.

const [LARGEST_DISC, LARGEST_DOT, LARGEST_OUTSIDER] = [56, 8, 9]; // radii
const [CLEAR_DISC, CLEAR_DOT] = [24, 4.5]; // where discs are parted, the largest has at least this radius
const LEAST_INK = 0.04; // unless they would then cover more than this share of the frame
const FEW_DISCS = 200; // only this many are kept apart, and have edges bent around them
const SMALLEST_CLUSTER = 2.2; // radius, which leaves room for its ring
const REVEALED = 70; // where discs are nested, zooming in shows the members of a closed cluster of this radius
const MOST_GROUND = 30000; // dots
const [PARTING_ROUNDS, PARTING_GAP] = [40, 12];

// The radius of a node of size 1. Unless discs are nested, it grows more slowly than the gaps, so a crowd comes apart.
const unitOf = panel => (panel.unit * currentScale()) / (isNested ? 1 : state.camera.zoom ** 0.45);

// Whether the view shows original nodes that are all of one size.
const areDots = () => !view.panel.level && view.nodes[0]?.size === view.nodes.at(-1)?.size;

const areParted = () => !isNested && view.panel.level + view.open.length > 0 && view.nodes.length <= FEW_DISCS;

function findInnerUnit() {
  const root = Math.sqrt(view.nodes[0]?.size || 1); // of the largest
  const size = view.nodes.reduce((sum, node) => sum + node.size, 0);
  const inked = Math.sqrt((LEAST_INK * frame.width * frame.height) / (Math.PI * size));
  const least = areParted() ? Math.min(inked, (areDots() ? CLEAR_DOT : CLEAR_DISC) / root) : 0;
  const most = areDots() ? LARGEST_DOT : isNested ? Infinity : LARGEST_DISC;
  return Math.min(Math.max(unitOf(view.panel), least), most / root);
}

function makeDisc(node, radius) {
  const [x, y] = place(node);
  return { node, x, y, radius: Math.max(node.tag ? SMALLEST_CLUSTER : 0.8, radius) };
}

// Moves the discs that overlap just far enough apart, as on a crowded map. The smaller gives way.
function partDiscs(discs) {
  for (let round = 0; round < PARTING_ROUNDS; round++) {
    discs.forEach((one, number) => {
      for (const other of discs.slice(0, number)) {
        const [right, down] = [one.x - other.x, one.y - other.y];
        const gap = Math.min(PARTING_GAP, one.radius);
        const overlap = one.radius + other.radius + gap - Math.sqrt(right * right + down * down);
        if (overlap <= 0) continue;
        const angle = right || down ? Math.atan2(down, right) : number;
        const share = other.radius / (one.radius + other.radius);
        for (const [disc, step] of [
          [one, overlap * share],
          [other, overlap * (share - 1)],
        ]) {
          [disc.x, disc.y] = [disc.x + step * Math.cos(angle), disc.y + step * Math.sin(angle)];
        }
      }
    });
  }
}

// The discs of the view's nodes and outsiders that are in the frame.
function placeDiscs() {
  const [unit, most] = [findInnerUnit(), isNested ? Infinity : LARGEST_OUTSIDER];
  const inner = view.nodes.map(node => makeDisc(node, unit * Math.sqrt(node.size)));
  const outer = view.outsiders.map(node => makeDisc(node, Math.min(unitOf(node.panel) * Math.sqrt(node.size), most)));
  if (areParted()) partDiscs(inner);
  for (const disc of isNested && isZoomedIn() ? inner : []) {
    if (disc.radius < REVEALED || !disc.node.children.length) continue;
    Object.assign(disc, { isRevealed: true, radius: disc.node.panel.rooms[disc.node.index] * currentScale() });
  }
  const isSeen = ({ x, y, radius }) => isInFrame(x, y, radius);
  return { inner: inner.filter(isSeen), outer: outer.filter(isSeen) };
}

// The ground: the finest nodes inside closed clusters, as dots. Where discs are not nested, it shows how far each
// cluster reaches. A dot that is far belongs to none of the view's own nodes.
function placeGround(inner) {
  const revealed = new Set(inner.filter(disc => disc.isRevealed).map(disc => disc.node));
  if ((isNested && !revealed.size) || (view.panel === finest && !view.open.length)) return [];
  const [right, up] = [frame.width, frame.height].map(side => side / 2 / currentScale());
  const seen = finest.ranked.filter(
    ({ x, y }) => Math.abs(x - state.camera.x) < right && Math.abs(y - state.camera.y) < up,
  );
  const largest = isNested ? LARGEST_DOT : seen.length < 500 ? 3 : 2;
  const radius = Math.min(largest, unitOf(finest) * Math.sqrt(totalSize / finest.nodes.length));
  const [step, ground] = [Math.ceil(seen.length / MOST_GROUND), []];
  for (const node of seen.filter((_, place) => place < LABEL_TRIES || place % step === 0)) {
    const holder = view.standInFor(node);
    if (holder === node || (isNested && !revealed.has(holder))) continue;
    const isFar = !(holder?.panel === view.panel && view.isInside(holder));
    const colour = isFar ? FAR_GROUND : colourOf(scene.attribute === null ? holder : node);
    ground.push(Object.assign(makeDisc(node, radius), { colour, isFar }));
  }
  return ground;
}
