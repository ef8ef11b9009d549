// Draws edges. Width shows weight, and as many are drawn as leave the nodes visible.

const [EDGE, NEGATIVE] = ["#4a5060", "#c8323c"];
const [THINNEST, WIDEST] = [0.6, 9];
const CLEAR_INK = 0.035; // edges fade once they cover this share of the frame
const MOST_INK = 0.8; // and the rest are left out once they would cover this share
const MOST_EDGES = 12000;
const MOST_BENT_EDGES = 400; // lighter ones are too faint to mislead
// How far an edge's middle may swing, over its length.
const BENDS = [0, 0.06, -0.06, 0.12, -0.12, 0.19, -0.19, 0.27, -0.27, 0.36, -0.36];
const CLEARANCE = 3;
const MOST_ARROWS = 3000; // more would only blot out the nodes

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

// Chooses the links to draw, with their routes, opacities and arrows.
function planEdges(links, heaviest, discs, outsiders = []) {
  const { traces, isCut } = traceLinks(links, heaviest, discs);
  let ink = 0; // of all the edges that weigh at least as much
  for (let number = traces.length - 1; number >= 0; number--) {
    if (traces[number].link.weight !== traces[number + 1]?.link.weight) ink = traces[number].ink;
    traces[number].opacity = (0.3 + 0.3 * Math.min(1, traces[number].width / 2)) / Math.max(1, ink / CLEAR_INK) ** 0.8;
  }
  const areEven = Math.abs(traces.at(-1)?.link.weight) === heaviest; // then all have an arrow, or none
  const heavy = traces.slice(0, areEven && traces.length > MOST_ARROWS ? 0 : MOST_ARROWS);
  const pointing = heavy.filter(({ link }) => link.way !== BOTH);
  const radii = new Map(pointing.length ? [...discs, ...outsiders].map(({ node, radius }) => [node, radius]) : []);
  for (const trace of pointing) trace.targetRadius = radii.get(trace.link.b) ?? 0;
  const areBent = discs.length <= FEW_DISCS;
  const route = (trace, number) => (areBent && number < MOST_BENT_EDGES ? routeTrace(trace, discs) : trace);
  return { traces: traces.map(route), isCut };
}

// The point at a part of the way along an edge.
function locate({ from, to, bend }, part) {
  const [right, down, swing] = [to[0] - from[0], to[1] - from[1], 4 * bend * part * (1 - part)];
  return [from[0] + part * right - swing * down, from[1] + part * down + swing * right];
}

// The part of the way at which an edge is `beyond` the outline of its target.
function findApproach(trace, beyond) {
  let rest = 0.25;
  for (let round = 0; round < 3; round++) {
    const [right, down] = locate(trace, 1 - rest).map((at, axis) => at - trace.to[axis]);
    const reach = trace.targetRadius * measureReach(shapeOf(trace.link.b), Math.atan2(-down, right));
    rest = Math.min(1, (rest * (reach + beyond)) / Math.hypot(right, down));
  }
  return 1 - rest;
}

function drawArrow(context, [x, y], base) {
  const [right, down] = [0.42 * (x - base[0]), 0.42 * (y - base[1])];
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(base[0] - down, base[1] + right);
  context.lineTo(base[0] + down, base[1] - right);
  context.fill();
}

function drawEdge(context, trace) {
  const { link, from, length, width, opacity, targetRadius } = trace;
  context.fillStyle = context.strokeStyle = link.weight < 0 ? NEGATIVE : EDGE;
  [context.lineWidth, context.globalAlpha] = [width, opacity];
  const head = targetRadius ? Math.min(2 * width + Math.max(4, Math.min(7, targetRadius)), length / 3) : 0;
  const neck = head ? findApproach(trace, head) : 1;
  const [middle, end] = [locate(trace, neck / 2), locate(trace, neck)];
  context.beginPath();
  context.moveTo(...from);
  context.quadraticCurveTo(...middle.map((at, axis) => 2 * at - (from[axis] + end[axis]) / 2), ...end);
  context.stroke();
  if (head) drawArrow(context, locate(trace, findApproach(trace, 0.5)), end);
  context.globalAlpha = 1;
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
