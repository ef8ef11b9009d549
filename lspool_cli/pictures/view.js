// What the two panels show, and where it lies on the screen.

const MARGIN = 24;
const MOST_LINKS = 8;

const element = id => document.getElementById(id);
const scene = JSON.parse(element("scene").textContent);
const panels = scene.panels;
const original = panels[0];
const last = panels.length - 1;
const views = [...document.querySelectorAll("figure")].map(figure => ({
  figure,
  canvas: figure.querySelector("canvas"),
  backdrop: document.createElement("canvas"),
  labels: [],
}));
if (!last) views.pop().figure.remove();

const wholeScene = () => ({ x: scene.extent[0] / 2, y: scene.extent[1] / 2, zoom: 1 });
// `pinned` and `pointed` are clusters of the level shown, and `marked` is an original node; -1 is none.
const state = { level: last, camera: wholeScene(), pinned: -1, pointed: -1, marked: -1 };

for (const panel of panels) {
  panel.order =
    panel === original ? scene.ranking : [...panel.sizes.keys()].sort((a, b) => panel.sizes[b] - panel.sizes[a]);
}

const panelOf = view => (view === views[0] ? original : panels[state.level]);
const labelOf = (panel, node) => (panel.labels ?? panel.names)[node];
const clusterOf = (panel, node) => (panel === original ? panels[state.level].cluster[node] : node);

function colourOf(panel, node) {
  const byCluster = panel === original && scene.attribute === null;
  return scene.palette.at(byCluster ? (panels[state.level].colour[clusterOf(panel, node)] ?? -1) : panel.colour[node]);
}

const fit = (width, height) =>
  Math.max(
    1,
    Math.min((width - 2 * MARGIN) / (scene.extent[0] || 0.01), (height - 2 * MARGIN) / (scene.extent[1] || 0.01)),
  );
const scaleOf = view => fit(view.width, view.height) * state.camera.zoom;

function place(view, [x, y]) {
  const scale = scaleOf(view);
  return [view.width / 2 + (x - state.camera.x) * scale, view.height / 2 - (y - state.camera.y) * scale];
}

// Nodes grow more slowly than the gaps between them, so that zooming in pulls a crowd apart.
const radiusOf = (view, panel, node) =>
  Math.max(0.7, (panel.unit * Math.sqrt(panel.sizes[node]) * scaleOf(view)) / state.camera.zoom ** 0.45);
const isShown = (view, [x, y], reach) => x > -reach && y > -reach && x < view.width + reach && y < view.height + reach;

// A node's heaviest links, as pairs of a neighbour and a weight.
function linksOf(panel, node) {
  const links = [];
  for (const { edges, weights } of panel.strokes) {
    edges.forEach((end, place) => end === node && links.push([edges[place ^ 1], weights[place >> 1]]));
  }
  return links.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).slice(0, MOST_LINKS);
}
