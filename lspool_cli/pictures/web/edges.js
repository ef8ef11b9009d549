// Draws edges. Width shows weight, and as many are drawn as leave the nodes visible.

const [EDGE, NEGATIVE] = ["#4a5060", "#c8323c"];
const [THINNEST, WIDEST] = [0.6, 9];
const CLEAR_INK = 0.035; // edges fade once they cover this share of the frame
const MOST_INK = 0.8; // and the rest are left out once they would cover this share
const MOST_EDGES = 12000;
const MOST_BENT_EDGES = 400; // lighter ones are too faint to mislead
const BENDS = [0, 0.06, -0.06, 0.12, -0.12, 0.19, -0.19, 0.27, -0.27]; // how far an edge's middle may swing, over its length
const CLEARANCE = 3;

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
    traces.push({ link, from, to, length, width, ink, bend: 0, crossed: [] });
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
  const routes = BENDS.map(bend => {
    const hits = near.filter(({ disc, along, aside }) => {
      const gap = Math.abs(aside - 4 * bend * length * along * (1 - along)) / Math.hypot(1, 4 * bend * (1 - 2 * along));
      return gap < disc.radius + width / 2 + CLEARANCE;
    });
    return { bend, crossed: hits.map(({ disc }) => disc) };
  });
  const cost = ({ crossed }) => crossed.reduce((sum, disc) => sum + disc.radius, 0);
  return { ...trace, ...routes.reduce((best, route) => (cost(route) < cost(best) ? route : best)) };
}

// Chooses the links to draw, with their routes and opacities.
function planEdges(links, heaviest, discs) {
  const { traces, isCut } = traceLinks(links, heaviest, discs);
  let ink = 0; // of all the edges that weigh at least as much
  for (let number = traces.length - 1; number >= 0; number--) {
    if (traces[number].link.weight !== traces[number + 1]?.link.weight) ink = traces[number].ink;
    traces[number].opacity = (0.3 + 0.3 * Math.min(1, traces[number].width / 2)) / Math.max(1, ink / CLEAR_INK) ** 0.8;
  }
  const areBent = discs.length <= FEW_DISCS;
  const route = (trace, number) => (areBent && number < MOST_BENT_EDGES ? routeTrace(trace, discs) : trace);
  return { traces: traces.map(route), isCut };
}

function drawEdge(context, { link, from, to, width, opacity, bend }) {
  context.strokeStyle = link.weight < 0 ? NEGATIVE : EDGE;
  [context.lineWidth, context.globalAlpha] = [width, opacity];
  const [right, down] = [to[0] - from[0], to[1] - from[1]];
  context.beginPath();
  context.moveTo(...from);
  context.quadraticCurveTo(from[0] + right / 2 - 2 * bend * down, from[1] + down / 2 + 2 * bend * right, ...to);
  context.stroke();
  context.globalAlpha = 1;
}

// Where an edge must cross a disc that is not its end, it is seen to pass over it.
function drawCrossings(context, trace) {
  for (const { x, y, radius } of trace.crossed) {
    context.save();
    traceCircle(context, x, y, radius);
    context.clip();
    drawEdge(context, trace);
    context.restore();
  }
}
