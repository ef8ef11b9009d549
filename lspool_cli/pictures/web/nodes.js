// Draws nodes, and what lies under them.

const [INK, SOFT_INK] = ["#1d2230", "#6a7282"];
const FAR_GROUND = "#c9cdd4";
const BAND = "#f3f5f8";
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

// A cluster has a white ring inside its rim, or a white middle if it is small. A single node has neither.
function drawNode(context, disc) {
  const { node, x, y, radius, colour = colourOf(node) } = disc;
  if (radius < SPECK) return drawSpeck(context, x, y, radius, colour);
  if (disc.isRevealed) return drawPaleDisc(context, disc, node);
  if (!disc.colour && slicesOf(node).length > 1) drawPie(context, disc);
  else {
    context.fillStyle = colour;
    traceOutline(context, disc);
    context.fill();
  }
  if (radius > 3) drawRing(context, disc, "#fff", 1);
  const gap = Math.min(2, radius / 3);
  if (node.tag) drawRing(context, { ...disc, radius: radius < 6 ? gap / 2 : radius - 2 * gap }, "#fff", 0.9 * gap);
}

// A cluster whose members show.
function drawPaleDisc(context, { x, y, radius }, cluster) {
  const colour = scene.attribute === null ? colourOf(cluster) : "#8b8f96";
  drawRing(context, { x, y, radius }, `${colour}80`, 1.5);
  for (const fill of ["#fff", `${colour}0d`]) {
    context.fillStyle = fill;
    context.fill();
  }
}

function drawOpenDiscs(context) {
  for (const cluster of view.open) {
    const [[x, y], radius] = [place(cluster), 1.03 * cluster.panel.rooms[cluster.index] * currentScale()];
    drawPaleDisc(context, { x, y, radius }, cluster);
  }
}

function drawFaintly(context, discs, opacity) {
  context.globalAlpha = opacity;
  for (const disc of discs) drawNode(context, disc);
  context.globalAlpha = 1;
}

// A band behind each layer, with its number at the left.
function drawLayers(context) {
  const heights = [];
  for (const node of coarsest.nodes) heights[layerOf(node)] = place(node)[1];
  const thickness = heights.length > 1 ? 0.88 * (heights[0] - heights[1]) : frame.height;
  context.save();
  context.textAlign = "left";
  heights.forEach((y, layer) => {
    context.fillStyle = BAND;
    context.fillRect(0, y - thickness / 2, frame.width, thickness);
    context.fillStyle = SOFT_INK;
    if (thickness > 10) context.fillText(frame.width > 500 ? `layer ${layer}` : layer, 6, y - Math.max(thickness / 2 - 9, 0));
  });
  context.restore();
}
