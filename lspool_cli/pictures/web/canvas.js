// Draws the view on a backdrop, and paints that to the canvas with the highlighted node and the names over it.

const FAINT = 0.25; // the opacity of the outsiders, and of all but the highlighted node and its neighbours
const GROUND = 0.45; // the opacity of the members of closed clusters
const QUICK_ITEMS = 6000; // a larger view is stretched while it moves, and drawn again when it rests
const [REST_MS, FLIGHT_MS] = [150, 350];

const backdrop = document.createElement("canvas");
let drawn; // what the backdrop holds: its camera, discs and edges
let labels = [];
let resting, flying;

function clearContext(target) {
  const context = target.getContext("2d");
  context.reset();
  context.scale(target.width / frame.width, target.height / frame.height);
  return Object.assign(context, { font: "12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
}

const heaviestOf = links => Math.abs(links[0]?.weight ?? 0);

function drawGraph(context, traces, discs) {
  for (const trace of traces) drawEdge(context, trace);
  for (const disc of discs) drawNode(context, disc);
  for (const trace of traces) drawCrossings(context, trace);
}

function redraw() {
  clearTimeout(resting);
  const context = clearContext(backdrop);
  const { inner, outer } = placeDiscs();
  const { traces, isCut } = planEdges(view.links, heaviestOf(view.links), inner);
  const ground = placeGround(inner);
  if (scene.layers) drawLayers(context);
  if (isNested) drawOpenDiscs(context);
  else drawFaintly(context, ground, GROUND);
  drawFaintly(context, outer, FAINT);
  drawGraph(context, traces, inner);
  if (isNested) drawFaintly(context, ground, GROUND);
  drawn = { camera: state.camera, inner, outer, ground, traces, isCut };
  labels = [];
  writeCaption(isCut ? traces.length : null);
  followPointer();
  paint();
}

// Draws a node with its links, also those that leave the open cluster. Returns those, and the discs to name first.
function drawHighlight(context, node) {
  const links = [...view.links, ...view.outward].filter(({ a, b }) => a === node || b === node);
  links.sort((one, other) => Math.abs(other.weight) - Math.abs(one.weight));
  const ends = new Set([node, ...links.flatMap(({ a, b }) => [a, b])]);
  const discs = [drawn.outer, drawn.inner, drawn.ground].flatMap(some => some.filter(disc => ends.has(disc.node)));
  const { traces } = planEdges(links, Math.max(heaviestOf(links), heaviestOf(view.links)), drawn.inner, drawn.outer);
  drawGraph(context, traces, discs);
  if (isNested) drawFaintly(context, drawn.ground, GROUND);
  const own = discs.filter(disc => disc.node === node);
  for (const disc of own) drawRing(context, { ...disc, radius: disc.radius + 0.5 }, INK, 2.5);
  return { traces, discs: [...own, ...listExits(node, traces), ...discs.filter(disc => disc.node !== node)] };
}

function paint() {
  const context = clearContext(canvas);
  const isStale = drawn.camera !== state.camera;
  const chosen = isStale ? null : (pinnedLeaf() ?? state.pointed);
  const [[x, y], stretch] = [place(drawn.camera), state.camera.zoom / drawn.camera.zoom];
  const [width, height] = [frame.width * stretch, frame.height * stretch];
  context.globalAlpha = chosen ? 1.6 * FAINT : 1;
  context.drawImage(backdrop, x - width / 2, y - height / 2, width, height);
  context.globalAlpha = 1;
  if (isStale) return;
  const highlight = chosen ? drawHighlight(context, chosen) : { traces: [], discs: [] };
  const near = isZoomedIn() ? drawn.ground.filter(disc => !disc.isFar).slice(0, LABEL_TRIES) : [];
  const wanted = new Set([...highlight.discs, ...drawn.inner.slice(0, LABEL_TRIES), ...drawn.outer, ...near]);
  const obstacles = isNested ? [...drawn.inner, ...drawn.outer] : drawn.inner;
  const pointedAt = labels.filter(label => label.node === state.pointed); // it must not slip from under the pointer
  labels = placeLabels(context, [...wanted], obstacles, pointedAt);
  const faint = new Set([...drawn.outer, ...near].map(disc => disc.node));
  for (const disc of highlight.discs) faint.delete(disc.node);
  for (const label of labels) drawLabel(context, label, faint.has(label.node));
  writeKey([...drawn.traces, ...highlight.traces]);
}

// The pinned node, unless it is an open cluster.
const pinnedLeaf = () => (state.pinned?.children.length ? null : state.pinned);
const isQuick = () =>
  view.nodes.length + view.outsiders.length + view.links.length + drawn.ground.length <= QUICK_ITEMS;

function look(camera) {
  cancelAnimationFrame(flying);
  state.camera = camera;
  keepPlaceSoon();
  if (isQuick()) return redraw();
  clearTimeout(resting);
  resting = setTimeout(redraw, REST_MS);
  paint();
}

// Moves to the camera smoothly, so that the eye can follow where a cluster opens.
function fly(to) {
  const [from, start] = [state.camera, performance.now()];
  const isSmooth = isQuick() && !matchMedia("(prefers-reduced-motion)").matches;
  const advance = () => {
    const part = isSmooth ? Math.sin((Math.PI / 2) * Math.min(1, (performance.now() - start) / FLIGHT_MS)) : 1;
    const mix = (one, other) => one + (other - one) * part;
    state.camera =
      part < 1 ? { x: mix(from.x, to.x), y: mix(from.y, to.y), zoom: 1 / mix(1 / from.zoom, 1 / to.zoom) } : to;
    redraw();
    if (part < 1) flying = requestAnimationFrame(advance);
  };
  cancelAnimationFrame(flying);
  keepPlace(to);
  advance();
}

function measureFrame() {
  [frame.width, frame.height] = [Math.max(canvas.clientWidth, 1), Math.max(canvas.clientHeight, 1)];
  for (const target of [canvas, backdrop]) {
    [target.width, target.height] = [frame.width * devicePixelRatio, frame.height * devicePixelRatio];
  }
}
