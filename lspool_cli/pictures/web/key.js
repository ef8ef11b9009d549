// The key. It lists just the marks that are drawn at the moment.

function describeNodeMarks() {
  const nodes = [...drawn.inner, ...drawn.outer].filter(disc => !disc.isRevealed).map(disc => disc.node);
  const areMixed = nodes.some(node => node.tag) && nodes.some(node => !node.tag);
  const isPale = (isNested && view.open.length) || drawn.inner.some(disc => disc.isRevealed);
  return [
    nodes.some(node => node.tag) && "A mark with a white ring is a cluster.",
    labels.some(({ node }) => node.tag) && "After a cluster's name, +N counts its other members, and (N) is its size.",
    areMixed && "A mark without a ring is a single node.",
    drawn.inner.some(({ node }) => node.size !== drawn.inner[0].node.size) && "Area shows size.",
    isPale && "A pale circle is a cluster whose members show.",
    drawn.outer.length && "Faint marks lie outside the open cluster.",
    drawn.ground.length && "Pale dots are members of closed clusters. Their own links are not drawn.",
    scene.span && nodes.some(node => node.tag) && `A cluster's colour shows its members' mean ${scene.attribute}.`,
    scene.layers && "Each band is a layer.",
  ];
}

function describeLinkMarks(traces) {
  const hasAny = isSo => traces.some(isSo);
  const isHeldBack = view.outward.length && !pinnedLeaf() && !state.pointed;
  return [
    hasAny(({ width }) => width !== traces[0].width) && `Width shows ${scene.weightName}.`,
    hasAny(({ link }) => link.a.tag || link.b.tag) && "A line at a cluster sums the links of its members.",
    hasAny(({ radii }) => radii) && "An arrow shows which way a link runs.",
    view.panel.isDirected && hasAny(({ radii }) => !radii) &&
      "The links are too many for all to have arrows. A line without one may run either way; pin a node to see.",
    hasAny(({ link }) => isRed(link)) && (scene.layers ? "A red link runs backward, in a cycle." : "A red link is negative."),
    drawn.isCut && "Some links are left out, the lightest first. Zoom in for more.",
    isHeldBack && "A node's links to other clusters show when it is pointed at or pinned.",
    labels.some(label => label.isExit) && "A name in a box is where a link leads, out of sight.",
  ];
}

function makeRamp(colours, text) {
  const ramp = make("div", { className: "ramp" });
  ramp.style.background = `linear-gradient(to right, ${colours})`;
  return [ramp, make("p", {}, text)];
}

function describeShades({ weights, span, isLogarithmic }) {
  const text = `${scene.weightName}: ${span.map(formatNumber).join(" to ")}${isLogarithmic ? ", on a log scale" : ""}`;
  const hasNegative = weights.some(row => row.some(weight => weight < 0));
  return [...makeRamp(scene.ramps[0], text), ...(hasNegative ? makeRamp(scene.ramps[1], "The same, but negative") : [])];
}

// `traces` are the lines on the map.
function writeKey(traces) {
  const sentences = isMatrixShown() ? [] : [...describeNodeMarks(), ...describeLinkMarks(traces)].filter(Boolean);
  const parts = isMatrixShown() ? describeShades(state.base.matrix) : sentences.map(text => make("p", {}, text));
  element("key").replaceChildren(...(parts.length ? [make("h3", {}, "Key"), ...parts] : []));
}

function writeTypes() {
  const makeRow = ([shape, name]) => make("li", {}, ...makeCells([["#b4b9c3", 1]], name, "", scene.shapes[shape]));
  element("legend").append(...makeList("types", "Shape: type", scene.types, makeRow));
}

function writeLegend() {
  const parts = [make("h3", {}, `Colour: ${scene.attribute}`)];
  if (scene.span) parts.push(...makeRamp(scene.palette.slice(0, -1), scene.span.map(formatNumber).join(" to ")));
  const rows = scene.legend.map(([colour, name]) => make("li", {}, ...makeCells([[colour, 1]], name, "")));
  element("legend").append(...parts, make("ol", {}, ...rows));
}
