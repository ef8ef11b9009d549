// The hierarchy. A panel is one level, and a node is a cluster or, at level 0, one of the original's nodes.

const element = id => document.getElementById(id);
const scene = JSON.parse(element("scene").textContent);
const panels = scene.panels; // from the finest
const [finest, coarsest] = [panels[0], panels.at(-1)];
const isNested = Boolean(coarsest.rooms); // whether children lie inside their parent's disc

for (const panel of panels) {
  panel.nodes = panel.names.map((name, index) => {
    const [x, y] = panel.points[index];
    const [label, tag] = [panel.labels?.[index] ?? name, panel.tags?.[index] ?? ""]; // only a cluster has a tag
    return { panel, index, name, label, tag, x, y, size: panel.sizes[index], children: [] };
  });
  panel.ranked = panel.ranking.map(index => panel.nodes[index]); // the largest first, and then the best linked
  panel.ranked.forEach((node, rank) => (node.rank = rank));
}
panels.forEach((panel, number) => {
  for (const node of panel.ranked) {
    node.parent = panels[number + 1]?.nodes[panel.parent[node.index]] ?? null;
    node.parent?.children.push(node);
  }
});
const totalSize = finest.sizes.reduce((sum, size) => sum + size, 0);

// Where the whole graph is shown at a finer level, its nodes take after their top clusters.
function colourOf(node) {
  const model = scene.attribute === null && node.panel === state.base ? lineageOf(node)[0] : node;
  return scene.palette.at(model.panel.colour[model.index]);
}

// A node's colours, each with its part of the size. Only a cluster that is coloured by categories has several.
const slicesOf = node =>
  node.panel.slices?.[node.index].map(([colour, size]) => [scene.palette[colour], size]) ?? [
    [colourOf(node), node.size],
  ];

// The clusters that hold a node, from the top down, and then the node.
const lineageOf = node => (node ? [...lineageOf(node.parent), node] : []);

// The layer of the top cluster that holds a node, if the clusters stand in layers.
const layerOf = node => (node.parent ? layerOf(node.parent) : node.panel === coarsest ? scene.layers?.[node.index] : NaN);

const membersOf = cluster => finest.ranked.filter(node => cluster.panel.cluster[node.index] === cluster.index);

// The corners of a node's shape at radius 1, or null for a disc.
const shapeOf = node => scene.shapes[node.panel.shapes?.[node.index] ?? 0];

// A link runs equally both ways, or one way, or against another link of a different weight.
const [BOTH, ONE, PAIRED] = [0, 1, 2];

// Calls `visit` with the source, target, weight and way of each of a panel's links, the heaviest first.
function forEachEdge({ nodes, edges, weights, ways }, visit) {
  for (let edge = 0; 2 * edge < edges.length; edge++) {
    visit(nodes[edges[2 * edge]], nodes[edges[2 * edge + 1]], weights?.[edge] ?? 1, ways?.[edge] ?? BOTH);
  }
}

// The nodes of its own level that a node links to, or else from, each with the weight. The heaviest comes first.
function neighboursOf(node, isInward = false) {
  const found = [];
  forEachEdge(node.panel, (a, b, weight, way) => {
    const [near, far] = isInward ? [b, a] : [a, b];
    if (near === node) found.push([far, weight]);
    else if (far === node && way === BOTH) found.push([near, weight]);
  });
  return found.sort(([one, weight], [other, rival]) => Math.abs(rival) - Math.abs(weight) || one.rank - other.rank);
}

// A node's neighbours by the largest cluster that holds them and not the node, or else by the cluster that they share
// with it. Each cluster comes with the count and the weight of those links, and the heaviest comes first.
function groupNeighbours(node, neighbours) {
  const [own, groups] = [new Set(lineageOf(node)), new Map()];
  for (const [neighbour, weight] of neighbours.filter(([other]) => other.parent)) {
    const holder = lineageOf(neighbour.parent).find(cluster => !own.has(cluster)) ?? neighbour.parent;
    const [, count, total] = groups.get(holder) ?? [holder, 0, 0];
    groups.set(holder, [holder, count + 1, total + weight]);
  }
  return [...groups.values()].sort((one, other) => Math.abs(other[2]) - Math.abs(one[2]));
}
