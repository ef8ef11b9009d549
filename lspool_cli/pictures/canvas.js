// The two panels: what is shown, where it lies on the screen, and its drawing.

const MARGIN = 24, SLIGHT_RADIUS = 5, MOST_ZOOM = 500, INK = "#1d2230";
const FIRST_LABELS = 30, LABEL_TRIES = 300, LABEL_LETTERS = 28;
const DIMMED = 0.2, GROUND = 0.22; // the opacities of what is not chosen, and of the original under a coarse map
const QUICK_ITEMS = 10000; // a larger panel is stretched while it moves, and drawn again when it rests
const REST_MS = 120;

const element = id => document.getElementById(id);
const scene = JSON.parse(element("scene").textContent);
const panels = scene.panels, original = panels[0], last = panels.length - 1;
const views = [...document.querySelectorAll("figure")].map(figure => ({
  figure, canvas: figure.querySelector("canvas"), backdrop: document.createElement("canvas"), labels: [],
}));
if (!last) views.pop().figure.remove();

const wholeScene = () => ({ x: scene.extent[0] / 2, y: scene.extent[1] / 2, zoom: 1 });
// `pinned` and `pointed` are clusters of the level shown, and `marked` is an original node; -1 is none.
const state = { level: last, camera: wholeScene(), pinned: -1, pointed: -1, marked: -1 };

for (const panel of panels) {
  panel.order = panel === original ? scene.ranking : [...panel.sizes.keys()].sort((a, b) => panel.sizes[b] - panel.sizes[a]);
}

const panelOf = view => view === views[0] ? original : panels[state.level];
const labelOf = (panel, node) => (panel.labels ?? panel.names)[node];
const clusterOf = (panel, node) => panel === original ? panels[state.level].cluster[node] : node;

function colourOf(panel, node) {
  const byCluster = panel === original && scene.attribute === null;
  return scene.palette.at(byCluster ? panels[state.level].colour[clusterOf(panel, node)] ?? -1 : panel.colour[node]);
}

const fit = (width, height) =>
  Math.max(1, Math.min((width - 2 * MARGIN) / (scene.extent[0] || 0.01), (height - 2 * MARGIN) / (scene.extent[1] || 0.01)));
const scaleOf = view => fit(view.width, view.height) * state.camera.zoom;

function place(view, [x, y]) {
  const scale = scaleOf(view);
  return [view.width / 2 + (x - state.camera.x) * scale, view.height / 2 - (y - state.camera.y) * scale];
}

// Nodes grow more slowly than the gaps between them, so that zooming in pulls a crowd apart.
const radiusOf = (view, panel, node) =>
  Math.max(0.7, panel.unit * Math.sqrt(panel.sizes[node]) * scaleOf(view) / state.camera.zoom ** 0.45);
const isShown = (view, [x, y], reach) => x > -reach && y > -reach && x < view.width + reach && y < view.height + reach;

function arrange() {
  const main = document.querySelector("main"), { width, height } = main.getBoundingClientRect();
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
  const panel = panelOf(view), places = panel.points.map(point => place(view, point));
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
    const [x, y] = place(view, original.points[node]), radius = Math.min(2, radiusOf(view, original, node));
    context.fillStyle = colourOf(original, node);
    context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
  }
}

function drawNode(context, view, node, rim) {
  const panel = panelOf(view), at = place(view, panel.points[node]), radius = radiusOf(view, panel, node);
  if (!isShown(view, at, radius)) return;
  const slices = panel.slices?.[node] ?? [[null, panel.sizes[node]]];
  let angle = -Math.PI / 2;
  for (const [colour, size] of slices) {
    context.fillStyle = colour === null ? colourOf(panel, node) : scene.palette[colour];
    context.beginPath();
    context.moveTo(...at);
    context.arc(...at, radius, angle, angle += 2 * Math.PI * size / panel.sizes[node]);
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
  Math.abs(one.x - other.x) < (one.width + other.width) / 2 && Math.abs(one.y - other.y) < (one.height + other.height) / 2;

// Names the nodes in their order, and leaves out a name that would run into another, or lie on another large node.
function drawLabels(context, view, nodes) {
  const panel = panelOf(view), height = 15;
  const discs = nodes.filter(node => isShown(view, place(view, panel.points[node]), 0)).slice(0, LABEL_TRIES).map(node => {
    const [x, y] = place(view, panel.points[node]), radius = radiusOf(view, panel, node);
    return { node, x, y, radius, width: 1.7 * radius, height: 1.7 * radius };
  });
  const large = discs.filter(disc => disc.radius > SLIGHT_RADIUS);
  Object.assign(context, { font: "12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  Object.assign(context, { fillStyle: INK, strokeStyle: "rgb(255 255 255 / 0.85)", lineWidth: 3, lineJoin: "round" });
  view.labels = [];
  for (const { node, x, y, radius } of discs) {
    const letters = [...labelOf(panel, node)];
    const text = letters.length > LABEL_LETTERS ? `${letters.slice(0, LABEL_LETTERS - 1).join("")}…` : letters.join("");
    const width = context.measureText(text).width + 6, rise = radius + height / 2, reach = radius + width / 2;
    const middle = Math.max(width / 2, Math.min(view.width - width / 2, x));
    const spots = [[middle, y + rise], [middle, y - rise], [x + reach, y], [x - reach, y]];
    if (radius > height) spots.splice(width < 2 * radius ? 0 : spots.length, 0, [middle, y]);
    const label = spots.map(([x, y]) => ({ text, x, y, width, height })).find(box =>
      Math.abs(2 * box.x - view.width) < view.width - width + 1 && !view.labels.some(other => overlap(box, other))
      && !large.some(disc => disc.node !== node && overlap(box, disc)));
    if (!label) continue;
    context.strokeText(text, label.x, label.y);
    context.fillText(text, label.x, label.y);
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

// The backdrop, and over it the chosen cluster and the names.
function paint() {
  const chosen = state.pinned >= 0 ? state.pinned : state.pointed;
  for (const view of views) {
    const context = cleared(view, view.canvas), panel = panelOf(view), then = view.drawnWith;
    const [x, y] = place(view, [then.x, then.y]), growth = state.camera.zoom / then.zoom;
    context.globalAlpha = chosen < 0 ? 1 : DIMMED;
    context.drawImage(view.backdrop, x - view.width * growth / 2, y - view.height * growth / 2, view.width * growth, view.height * growth);
    context.globalAlpha = 1;
    const isChosen = node => chosen >= 0 && clusterOf(panel, node) === chosen, isCoarse = view === views.at(-1);
    let named = isCoarse || state.camera.zoom >= 3 || panel.names.length <= 2 * FIRST_LABELS ? panel.order : [];
    if (chosen >= 0) {
      const near = isCoarse ? linksOf(panel, chosen).slice(0, LISTED_LINKS).map(([node]) => node) : [];
      const members = panel.order.filter(isChosen);
      drawEdges(context, view, (a, b) => isCoarse ? isChosen(a) || isChosen(b) : isChosen(a) && isChosen(b), isCoarse ? 0.5 : 0.15);
      for (const node of near) drawNode(context, view, node, "#fff");
      for (const node of members) drawNode(context, view, node, isCoarse ? INK : "#fff");
      named = [...members.slice(0, Math.ceil(3 * state.camera.zoom ** 2)), ...near];
    }
    if (panel === original && state.marked >= 0) {
      drawRing(context, place(view, panel.points[state.marked]), radiusOf(view, panel, state.marked) + 3, INK, 2);
      named = [state.marked, ...named.filter(node => node !== state.marked)];
    }
    drawLabels(context, view, named);
  }
}

// A node's neighbours with the weight to each, the heaviest first.
function linksOf(panel, node) {
  return panel.strokes.flatMap(({ edges, weights }) => weights.flatMap((weight, edge) =>
    edges[2 * edge] === node ? [[edges[2 * edge + 1], weight]] : edges[2 * edge + 1] === node ? [[edges[2 * edge], weight]] : []
  )).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
}

const isQuick = original.strokes.reduce((items, { weights }) => items + weights.length, original.names.length) <= QUICK_ITEMS;
let resting;

function look(camera) {
  state.camera = camera;
  clearTimeout(resting);
  if (isQuick) return redraw();
  paint();
  resting = setTimeout(redraw, REST_MS);
}
