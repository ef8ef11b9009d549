// Draws edges. Width shows weight, and as many are drawn as leave the nodes visible.

const [EDGE, RED] = ["#4a5060", "#c8323c"];
const [THINNEST, WIDEST] = [0.6, 9];
const CLEAR_INK = 0.035; // edges fade once they cover this share of the frame
const MOST_INK = 0.8; // and the rest are left out once they would cover this share
const BACKWARD_OPACITY = 0.75; // such links are few and light, and must not fade
const MOST_EDGES = 12000;
const MOST_BENT_EDGES = 400; // lighter ones are too faint to mislead
// How far an edge's middle may swing, over its length.
const BENDS = [0, 0.06, -0.06, 0.12, -0.12, 0.19, -0.19, 0.27, -0.27, 0.36, -0.36];
const CLEARANCE = 3;
const MOST_ARROWS = 3000; // more would only blot out the nodes
const MOST_EXITS = 16; // of the heaviest links that leave the frame, so many are named
const EXIT_MARGIN = 10; // a link that leaves the frame has its arrow and its name this far inside

// Red marks a backward link among layers, and otherwise a negative one.
const isRed = ({ a, b, weight }) => (scene.layers ? layerOf(a) < layerOf(b) : weight < 0);

// Paired links keep to their right, so that the two lie apart.
const listBends = link => (link.way === PAIRED ? BENDS.filter(bend => bend > 0) : BENDS);

// The links that reach into the frame, in pixels, for as long as there is ink. `heaviest` is the widest one's weight.
function traceLinks(links, heaviest, discs) {
  const typical = discs[discs.length >> 3]?.radius ?? 0;
  const areAlike = Math.abs(links.at(-1)?.weight) === heaviest;
  const widest = Math.min(areAlike ? 1.2 : WIDEST, Math.max(THINNEST, typical / (areAlike ? 5 : 2.5)));
  const [area, diagonal] = [frame.width * frame.height, Math.hypot(frame.width, frame.height)];
  const moved = new Map(discs.length <= FEW_DISCS ? discs.map(({ node, x, y }) => [node, [x, y]]) : []);
  const traces = [];
  let ink = 0;
  for (const link of links) {
    const [from, to] = [moved.get(link.a) ?? place(link.a), moved.get(link.b) ?? place(link.b)];
    if (!isInFrame(...from, 60) && !isInFrame(...to, 60)) continue;
    if (traces.length >= MOST_EDGES || ink > MOST_INK) return { traces, isCut: true };
    const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
    const width = Math.max(THINNEST, widest * (Math.abs(link.weight) / heaviest || 0));
    ink += (width * Math.min(length, diagonal / 2)) / area;
    traces.push({ link, from, to, length, width, ink, bend: listBends(link)[0], crossed: [] });
  }
  return { traces, isCut: false };
}

// An edge that passed behind a disc would seem to end there. So it bends around the discs, and lists any that it cannot avoid.
function routeTrace(trace, discs) {
  const { link, from, to, length, width } = trace;
  const [right, down] = [(to[0] - from[0]) / length, (to[1] - from[1]) / length];
  const near = discs
    .filter(({ node }) => node !== link.a && node !== link.b)
    .map(disc => {
      const [x, y] = [disc.x - from[0], disc.y - from[1]];
      return { disc, along: (x * right + y * down) / length, aside: y * right - x * down };
    })
    .filter(({ along }) => along > 0 && along < 1);
  const routes = listBends(link).map(bend => {
    const hits = near.filter(({ disc, along, aside }) => {
      const gap = Math.abs(aside - 4 * bend * length * along * (1 - along)) / Math.hypot(1, 4 * bend * (1 - 2 * along));
      return gap < disc.radius + width / 2 + CLEARANCE;
    });
    return { bend, crossed: hits.map(({ disc }) => disc) };
  });
  const cost = ({ crossed }) => crossed.reduce((sum, disc) => sum + disc.radius, 0);
  return { ...trace, ...routes.reduce((best, route) => (cost(route) < cost(best) ? route : best)) };
}

// Chooses the links to draw, with their routes and opacities. Those that get arrows have the `radii` of their ends.
function planEdges(links, heaviest, discs, outsiders = []) {
  const { traces, isCut } = traceLinks(links, heaviest, discs);
  let ink = 0; // of all the edges that weigh at least as much
  for (let number = traces.length - 1; number >= 0; number--) {
    if (traces[number].link.weight !== traces[number + 1]?.link.weight) ink = traces[number].ink;
    traces[number].opacity = (0.3 + 0.3 * Math.min(1, traces[number].width / 2)) / Math.max(1, ink / CLEAR_INK) ** 0.8;
  }
  const areEven = Math.abs(traces.at(-1)?.link.weight) === heaviest; // then all have an arrow, or none
  const heavy = traces.slice(0, areEven && traces.length > MOST_ARROWS ? 0 : MOST_ARROWS);
  const pointing = view.panel.isDirected ? heavy : [];
  const radii = new Map(pointing.length ? [...discs, ...outsiders].map(({ node, radius }) => [node, radius]) : []);
  for (const trace of pointing) trace.radii = [trace.link.a, trace.link.b].map(node => radii.get(node) ?? 0);
  const areBent = discs.length <= FEW_DISCS;
  const route = (trace, number) => (areBent && number < MOST_BENT_EDGES ? routeTrace(trace, discs) : trace);
  return { traces: traces.map(route), isCut };
}

// The point at a part of the way along an edge.
function locate({ from, to, bend }, part) {
  const [right, down, swing] = [to[0] - from[0], to[1] - from[1], 4 * bend * part * (1 - part)];
  return [from[0] + part * right - swing * down, from[1] + part * down + swing * right];
}

// The same edge, seen from its other end.
const reverseTrace = ({ link, from, to, bend, radii, ...rest }) => ({
  ...rest,
  link: { ...link, a: link.b, b: link.a },
  from: to,
  to: from,
  bend: -bend,
  radii: radii && [radii[1], radii[0]],
});

// The part of the way at which an edge leaves the frame.
function findExit(trace) {
  let [inside, outside] = [0, 1];
  while ((outside - inside) * trace.length > 1) {
    const part = (inside + outside) / 2;
    if (isInFrame(...locate(trace, part), -EXIT_MARGIN)) inside = part;
    else outside = part;
  }
  return inside;
}

// The part of the way at which an edge is `beyond` the outline of its target.
function findApproach(trace, beyond) {
  let rest = 0.25;
  for (let round = 0; round < 3; round++) {
    const [right, down] = locate(trace, 1 - rest).map((at, axis) => at - trace.to[axis]);
    const reach = trace.radii[1] * measureReach(shapeOf(trace.link.b), Math.atan2(-down, right));
    rest = Math.min(1, (rest * (reach + beyond)) / Math.hypot(right, down));
  }
  return 1 - rest;
}

// Draws the arrow at an edge's target, or else where it leaves the frame. Returns the part at which its line stops.
function drawArrow(context, trace) {
  const { length, width, radii } = trace;
  const head = Math.min(2 * width + Math.max(4, Math.min(7, radii[1] || 7)), length / 3);
  const isSeen = isInFrame(...locate(trace, findApproach(trace, 0.5)), 0);
  const tip = isSeen ? findApproach(trace, 0.5) : findExit(trace);
  const neck = isSeen ? findApproach(trace, head) : tip - head / length;
  const [[x, y], base] = [locate(trace, tip), locate(trace, neck)];
  const [right, down] = [0.42 * (x - base[0]), 0.42 * (y - base[1])];
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(base[0] - down, base[1] + right);
  context.lineTo(base[0] + down, base[1] - right);
  context.fill();
  return isSeen ? neck : 1;
}

function drawEdge(context, trace) {
  const { link, width, opacity, radii } = trace;
  context.fillStyle = context.strokeStyle = isRed(link) ? RED : EDGE;
  [context.lineWidth, context.globalAlpha] = [width, scene.layers && isRed(link) ? BACKWARD_OPACITY : opacity];
  const last = radii ? drawArrow(context, trace) : 1;
  const first = radii && link.way === BOTH ? 1 - drawArrow(context, reverseTrace(trace)) : 0;
  const [start, middle, end] = [locate(trace, first), locate(trace, (first + last) / 2), locate(trace, last)];
  context.beginPath();
  context.moveTo(...start);
  context.quadraticCurveTo(...middle.map((at, axis) => 2 * at - (start[axis] + end[axis]) / 2), ...end);
  context.stroke();
  context.globalAlpha = 1;
}

// Where a node's links leave the frame: a disc without a radius for each neighbour that is out of sight.
function listExits(node, traces) {
  const outward = traces.map(trace => (trace.link.a === node ? trace : reverseTrace(trace)));
  const leaving = outward.filter(({ from, to }) => isInFrame(...from, 0) && !isInFrame(...to, 0));
  return [...new Map(leaving.slice(0, MOST_EXITS).map(trace => [trace.link.b, trace]))].map(([neighbour, trace]) => {
    const [x, y] = locate(trace, findExit(trace));
    return { node: neighbour, x, y, radius: 0, isExit: true };
  });
}

// Where an edge must cross a disc that is not its end, it is seen to pass over it.
function drawCrossings(context, trace) {
  for (const disc of trace.crossed) {
    context.save();
    traceOutline(context, disc);
    context.clip();
    drawEdge(context, trace);
    context.restore();
  }
}
