// Draws the panels.

const INK = "#1d2230";
const DIMMED = 0.2; // the opacity of what is not chosen
const GROUND = 0.22; // and of the original under a coarse map
const FIRST_LABELS = 30; // twice as many after zooming in
const FEWEST_LABELS = 8; // these are drawn even where they lie on other nodes
const LABEL_TRIES = 300;
const LABEL_LETTERS = 28;
const LABEL_HEIGHT = 15;
const SLIGHT_RADIUS = 5; // a name may lie on a node as small as this
const QUICK_ITEMS = 10000; // a larger panel is stretched while it moves, and drawn again when it rests
const REST_MS = 120;

function arrange() {
  const main = document.querySelector("main");
  const { width, height } = main.getBoundingClientRect();
  main.style.flexDirection = fit(width, height / 2) > fit(width / 2, height) ? "column" : "row";
  for (const view of views) view.figure.firstElementChild.textContent = panelOf(view).title;
  for (const view of views) {
    [view.width, view.height] = [Math.max(view.canvas.clientWidth, 1), Math.max(view.canvas.clientHeight, 1)];
    for (const canvas of [view.canvas, view.backdrop]) {
      [canvas.width, canvas.height] = [view.width * devicePixelRatio, view.height * devicePixelRatio];
    }
  }
  redraw();
}

function cleared(view, canvas) {
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(canvas.width / view.width, canvas.height / view.height);
  return context;
}

function drawEdges(context, view, isWanted, leastOpacity) {
  const panel = panelOf(view);
  const places = panel.points.map(point => place(view, point));
  for (const { edges, width, opacity, colour } of panel.strokes) {
    const globalAlpha = Math.max(leastOpacity, Math.min(0.7, 1.3 * opacity * Math.sqrt(state.camera.zoom)));
    Object.assign(context, { lineWidth: 1.3 * width, strokeStyle: colour, globalAlpha });
    for (let end = 0; end < edges.length; end += 2) {
      if (!isWanted(edges[end], edges[end + 1])) continue;
      context.beginPath();
      context.moveTo(...places[edges[end]]);
      context.lineTo(...places[edges[end + 1]]);
      context.stroke();
    }
  }
  context.globalAlpha = 1;
}

// On a map, the original's nodes lie faintly under the coarse graph.
function drawGround(context, view) {
  context.globalAlpha = GROUND;
  for (const node of original.order) {
    const [x, y] = place(view, original.points[node]);
    const radius = Math.min(2, radiusOf(view, original, node));
    context.fillStyle = colourOf(original, node);
    context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
  }
}

function drawNode(context, view, node, rim) {
  const panel = panelOf(view);
  const at = place(view, panel.points[node]);
  const radius = radiusOf(view, panel, node);
  if (!isShown(view, at, radius)) return;
  const slices = panel.slices?.[node] ?? [[null, panel.sizes[node]]];
  let angle = -Math.PI / 2;
  for (const [colour, size] of slices) {
    context.fillStyle = colour === null ? colourOf(panel, node) : scene.palette[colour];
    context.beginPath();
    context.moveTo(...at);
    context.arc(...at, radius, angle, (angle += (2 * Math.PI * size) / panel.sizes[node]));
    context.fill();
  }
  if (radius > 2) drawRing(context, at, radius, rim, Math.min(radius / 5, rim === "#fff" ? 1 : 2));
}

function drawRing(context, at, radius, strokeStyle, lineWidth) {
  Object.assign(context, { strokeStyle, lineWidth });
  context.beginPath();
  context.arc(...at, radius, 0, 2 * Math.PI);
  context.stroke();
}

const overlap = (one, other) =>
  Math.abs(one.x - other.x) < (one.width + other.width) / 2 &&
  Math.abs(one.y - other.y) < (one.height + other.height) / 2;

function discOf(view, node) {
  const [x, y] = place(view, panelOf(view).points[node]);
  const radius = radiusOf(view, panelOf(view), node);
  return { node, x, y, radius, width: 1.7 * radius, height: 1.7 * radius };
}

// The boxes that a disc's name could take, the best first.
function labelBoxes(context, view, { node, x, y, radius }) {
  const letters = [...labelOf(panelOf(view), node)];
  const text = letters.length > LABEL_LETTERS ? `${letters.slice(0, LABEL_LETTERS - 1).join("")}…` : letters.join("");
  const width = context.measureText(text).width + 6;
  const box = (x, y) => ({ text, x, y, width, height: LABEL_HEIGHT });
  const middle = Math.max(width / 2, Math.min(view.width - width / 2, x));
  const [rise, reach] = [radius + LABEL_HEIGHT / 2, radius + width / 2];
  const boxes = [box(middle, y + rise), box(middle, y - rise), box(x + reach, y), box(x - reach, y)];
  if (radius > LABEL_HEIGHT) boxes.splice(width < 2 * radius ? 0 : boxes.length, 0, box(middle, y));
  return boxes.filter(box => Math.abs(2 * box.x - view.width) < view.width - width + 1);
}

// Names the nodes in their order, and leaves out a name that would run into another, or lie on another large node.
function drawLabels(context, view, nodes) {
  const shown = nodes.filter(node => isShown(view, place(view, panelOf(view).points[node]), 0));
  const discs = shown.slice(0, LABEL_TRIES).map(node => discOf(view, node));
  Object.assign(context, { font: "12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  Object.assign(context, { fillStyle: INK, strokeStyle: "rgb(255 255 255 / 0.85)", lineWidth: 3, lineJoin: "round" });
  view.labels = [];
  for (const disc of discs) {
    const large = discs.filter(other => other !== disc && other.radius > SLIGHT_RADIUS);
    const hidden = box => large.filter(other => overlap(box, other)).length;
    const free = labelBoxes(context, view, disc).filter(box => !view.labels.some(other => overlap(box, other)));
    const [label] = free.sort((one, other) => hidden(one) - hidden(other));
    if (!label || (hidden(label) && view.labels.length >= FEWEST_LABELS)) continue;
    context.strokeText(label.text, label.x, label.y);
    context.fillText(label.text, label.x, label.y);
    if (view.labels.push(label) >= FIRST_LABELS * Math.min(2, state.camera.zoom)) break;
  }
}

function redraw() {
  for (const view of views) {
    const context = cleared(view, view.backdrop);
    if (scene.isMap && view !== views[0]) drawGround(context, view);
    drawEdges(context, view, () => true, 0);
    for (const node of panelOf(view).order) drawNode(context, view, node, "#fff");
    view.drawnWith = { ...state.camera };
  }
  paint();
}

// A coarse node with its links, or an original's members with the edges among them. Returns the nodes to name.
function drawCluster(context, view, cluster) {
  const panel = panelOf(view);
  const isMember = node => clusterOf(panel, node) === cluster;
  if (view === views.at(-1)) {
    const near = linksOf(panel, cluster).map(([node]) => node);
    drawEdges(context, view, (a, b) => a === cluster || b === cluster, 0.5);
    for (const node of near) drawNode(context, view, node, "#fff");
    drawNode(context, view, cluster, INK);
    return [cluster, ...near];
  }
  const members = panel.order.filter(isMember);
  drawEdges(context, view, (a, b) => isMember(a) && isMember(b), 0.15);
  for (const node of members) drawNode(context, view, node, "#fff");
  return members.slice(0, Math.ceil(3 * state.camera.zoom ** 2));
}

// The backdrop, and over it the chosen cluster and the names.
function paint() {
  const chosen = state.pinned >= 0 ? state.pinned : state.pointed;
  for (const view of views) {
    const [context, panel, then] = [cleared(view, view.canvas), panelOf(view), view.drawnWith];
    const [x, y] = place(view, [then.x, then.y]);
    const [width, height] = [view.width, view.height].map(side => (side * state.camera.zoom) / then.zoom);
    context.globalAlpha = chosen < 0 ? 1 : DIMMED;
    context.drawImage(view.backdrop, x - width / 2, y - height / 2, width, height);
    context.globalAlpha = 1;
    const hasRoom = view === views.at(-1) || state.camera.zoom >= 3 || panel.names.length <= 2 * FIRST_LABELS;
    let named = chosen >= 0 ? drawCluster(context, view, chosen) : hasRoom ? panel.order : [];
    if (panel === original && state.marked >= 0) {
      drawRing(context, place(view, panel.points[state.marked]), radiusOf(view, panel, state.marked) + 3, INK, 2);
      named = [state.marked, ...named.filter(node => node !== state.marked)];
    }
    drawLabels(context, view, named);
  }
}

const isQuick =
  original.strokes.reduce((items, { weights }) => items + weights.length, original.names.length) <= QUICK_ITEMS;
let resting;

function look(camera) {
  state.camera = camera;
  clearTimeout(resting);
  if (isQuick) return redraw();
  paint();
  resting = setTimeout(redraw, REST_MS);
}
