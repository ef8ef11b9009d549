// Draws nodes, and what lies under them.

const INK = "#1d2230";
const FAR_GROUND = "#c9cdd4";
const MOST_GROUND = 30000; // dots
const SPECK = 1.6; // a node of a smaller radius is drawn as a square, which is far quicker

// A disc without a node is a circle.
function traceOutline(context, { node, x, y, radius }) {
  const corners = node && shapeOf(node);
  context.beginPath();
  if (corners) for (const [right, up] of corners) context.lineTo(x + radius * right, y - radius * up);
  else context.arc(x, y, radius, 0, 2 * Math.PI);
  context.closePath();
}

// The radius of the largest disc inside a shape of radius 1.
const measureApothem = corners => (corners ? Math.hypot(...corners[0]) * Math.cos(Math.PI / corners.length) : 1);

// How far the outline of a shape of radius 1 is from its middle, at an angle.
function measureReach(corners, angle) {
  if (!corners) return 1;
  const [[right, up], half] = [corners[0], Math.PI / corners.length];
  return measureApothem(corners) / Math.cos(((angle - Math.atan2(up, right) + 4 * Math.PI) % (2 * half)) - half);
}

function drawRing(context, disc, colour, width) {
  [context.strokeStyle, context.lineWidth] = [colour, width];
  traceOutline(context, disc);
  context.stroke();
}

function drawSpeck(context, x, y, radius, colour) {
  context.fillStyle = colour;
  context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
}

function drawPie(context, disc) {
  const { node, x, y, radius } = disc;
  let angle = -Math.PI / 2;
  context.save();
  traceOutline(context, disc);
  context.clip();
  for (const [colour, size] of slicesOf(node)) {
    context.fillStyle = colour;
    context.beginPath();
    context.moveTo(x, y);
    context.arc(x, y, 2 * radius, angle, (angle += (2 * Math.PI * size) / node.size));
    context.fill();
  }
  context.restore();
}

function drawNode(context, disc) {
  const { node, x, y, radius } = disc;
  if (radius < SPECK) return drawSpeck(context, x, y, radius, colourOf(node));
  if (slicesOf(node).length > 1) drawPie(context, disc);
  else {
    context.fillStyle = colourOf(node);
    traceOutline(context, disc);
    context.fill();
  }
  if (radius > 3) drawRing(context, disc, "#fff", 1);
}

// Each open cluster is a pale disc around its children.
function drawOpenDiscs(context) {
  for (const cluster of view.open) {
    const [[x, y], radius] = [place(cluster), 1.03 * cluster.panel.rooms[cluster.index] * currentScale()];
    const colour = scene.attribute === null ? colourOf(cluster) : "#8b8f96";
    drawRing(context, { x, y, radius }, `${colour}80`, 1.5);
    context.fillStyle = `${colour}0d`;
    context.fill();
  }
}

// Where discs are not nested, the finest nodes lie faintly under the clusters, and show how far each reaches.
const groundStep = Math.ceil(finest.nodes.length / MOST_GROUND);
const groundNodes = isNested ? [] : finest.nodes.filter(node => node.index % groundStep === 0);
const listGround = () => (view.panel === finest && !view.open.length ? [] : groundNodes);

function drawGround(context) {
  const radius = Math.min(
    groundNodes.length < 500 ? 3 : 2,
    Math.max(0.8, unitOf(finest) * Math.sqrt(totalSize / finest.nodes.length)),
  );
  context.globalAlpha = 0.45;
  for (const node of listGround()) {
    const [x, y] = place(node);
    if (!isInFrame(x, y, 0)) continue;
    const holder = view.standInFor(node);
    const isNear = holder?.panel === view.panel && view.isInside(holder);
    drawSpeck(context, x, y, radius, isNear ? colourOf(scene.attribute === null ? holder : node) : FAR_GROUND);
  }
  context.globalAlpha = 1;
}
