// The words around the canvas. Users' text is only ever set as text, never as markup.

const LISTED = 10; // at first; a button lists more

const formatNumber = number =>
  number.toLocaleString("en", Math.abs(number) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
const formatShare = share => (share > 0 && share < 0.001 ? "<0.1%" : `${+(100 * share).toFixed(1)}%`);
const countOf = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A dot of one colour, or a small pie. Each slice is a colour and its size. Without corners, it is round.
function makeSwatch(slices, corners) {
  const [dot, total] = [make("i"), slices.reduce((sum, [, size]) => sum + size, 0)];
  let turn = 0;
  const stops = slices.map(([colour, size]) => `${colour} ${turn}turn ${(turn += size / total)}turn`);
  dot.style.background = slices.length > 1 ? `conic-gradient(${stops})` : slices[0][0];
  if (!corners) return dot;
  const reach = Math.max(...corners.flat().map(Math.abs));
  const points = corners.map(([right, up]) => `${50 + (50 * right) / reach}% ${50 - (50 * up) / reach}%`);
  Object.assign(dot.style, { borderRadius: 0, clipPath: `polygon(${points})` });
  return dot;
}

const makeCells = (slices, text, aside, corners) => [
  makeSwatch(slices, corners),
  make("span", {}, text),
  make("small", {}, aside),
];
const makeTextRow = text => make("li", {}, make("span", {}, text));
const keyOf = node => (node.panel.level ? "" : (scene.ids?.[node.index] ?? ""));
const formatKey = node => keyOf(node).replace(/^\d+$/, "#$&"); // or it would read as a size

// A cluster is listed with its size, and an original node with its key.
function makeNodeRow(node, aside = node.panel.level || node.size !== 1 ? formatNumber(node.size) : formatKey(node)) {
  const cells = makeCells(slicesOf(node), node.label, aside, shapeOf(node));
  return make("li", {}, make("button", { onclick: () => pin(node) }, ...cells));
}

// A heading and the first rows, with a button for more. No items give nothing.
function makeList(id, heading, items, makeRow) {
  const [list, more] = [make("ol", { id }), make("button", { className: "more" })];
  more.onclick = () => {
    const listed = list.children.length;
    for (const item of items.slice(listed, Math.max(LISTED, 4 * listed))) list.append(makeRow(item));
    const left = items.length - list.children.length;
    Object.assign(more, { hidden: !left, textContent: `${formatNumber(left)} more` });
  };
  more.onclick();
  return items.length ? [make("h3", {}, heading), list, more] : [];
}

// A node's size, and its value of the attribute that colours it.
function listFacts(node) {
  const { panel, index, size } = node;
  const facts =
    panel.level || size !== 1 ? [`Size ${formatNumber(size)}, ${formatShare(size / totalSize)} of the graph`] : [];
  if (keyOf(node)) facts.push(formatKey(node));
  const quantity = panel.quantities?.[index] ?? null;
  if (quantity !== null) facts.push(`${scene.attribute}: ${panel.level ? "mean " : ""}${formatNumber(quantity)}`);
  else if (scene.attribute !== null && !panel.slices) facts.push(`${scene.attribute}: ${nameColour(colourOf(node))}`);
  return facts;
}

const nameColour = colour => scene.legend.find(([listed]) => listed === colour)[1];

function describeCluster(cluster) {
  const { panel, index, children } = cluster;
  const cohesion = panel.cohesion[index];
  const slices = panel.slices ? slicesOf(cluster).sort((one, other) => other[1] - one[1]) : [];
  const makeCount = slice => make("li", {}, ...makeCells([slice], nameColour(slice[0]), formatNumber(slice[1])));
  return [
    make("p", {}, cohesion === null ? "" : `${formatShare(cohesion)} of its members' edge weight stays inside`),
    ...makeList("distinctive", "What sets it apart", panel.distinctive[index], makeTextRow),
    ...makeList("counts", scene.attribute, slices, makeCount),
    ...makeList("children", "Clusters inside", children[0]?.panel.level ? children : [], makeNodeRow),
    ...(finest.level
      ? makeList("members", "Top members", panel.topMembers[index] ?? [], makeTextRow)
      : makeList("members", "Top members", membersOf(cluster), makeNodeRow)),
  ];
}

function describePinned(node) {
  const release = make(
    "button",
    { id: "release", title: "Let go (Esc)", ariaLabel: "Let go", onclick: () => pin(null) },
    "✕",
  );
  const [heading, isDirected] = [node.panel.weights ? "Heaviest links" : "Links", node.panel.isDirected];
  const makeLinkRow = ([other, weight]) => makeNodeRow(other, node.panel.weights ? formatNumber(weight) : undefined);
  return [
    make("header", {}, make("h2", {}, node.name), release),
    ...listFacts(node).map(fact => make("p", {}, fact)),
    ...(node.panel.level ? describeCluster(node) : []),
    ...makeList("links", isDirected ? `${heading} to` : heading, neighboursOf(node), makeLinkRow),
    ...makeList("inward", `${heading} from`, isDirected ? neighboursOf(node, true) : [], makeLinkRow),
    ...makeList("holders", "Part of", lineageOf(node.parent).reverse(), makeNodeRow),
  ];
}

function describeLevel(panel) {
  const action = panel === finest ? `a ${panel.level ? "cluster" : "node"} to pin it` : "a cluster to open it";
  const arrows = panel.isDirected ? " A line without an arrow is the same both ways." : "";
  const help = `Click ${action}. Area shows size, and width shows weight.${arrows}`;
  return [
    make("p", {}, isMatrixShown() ? "Point at a cell for its weight, or click a name." : help),
    ...makeList("largest", panel.level ? "Largest clusters" : "Top nodes", panel.ranked, makeNodeRow),
  ];
}

function writeSidebar() {
  const notes = make("div", { id: "notes" }, ...scene.notes.map(note => make("p", {}, `${note}.`)));
  const parts = state.pinned ? [...describePinned(state.pinned), notes] : [notes, ...describeLevel(state.base)];
  element("details").replaceChildren(...parts);
  element("details").parentElement.scrollTop = 0;
}

function writeTrail() {
  const makeStep = node => {
    const text = !node ? "All" : node.panel.level ? `${node.label} (${formatNumber(node.size)})` : node.label;
    return make("button", { title: text, onclick: () => pin(node) }, text);
  };
  element("trail").replaceChildren(...[null, ...view.trail].map(makeStep));
  element("trail").scrollLeft = element("trail").scrollWidth;
}

// `drawnEdges` is null unless some are left out.
function writeCaption(drawnEdges) {
  const counts = `${countOf(view.nodes.length, view.panel.level ? "cluster" : "node")} inside`;
  const cut = drawnEdges === null ? "" : ` (${formatNumber(drawnEdges)} drawn)`;
  const onMap = view.open.length ? `${counts}, ${countOf(view.links.length, "link")}` : view.panel.title;
  element("caption").textContent = isMatrixShown() ? state.base.title : onMap + cut;
}

// Shows a heading and some lines beside a spot of the window. With none, it hides the tooltip.
function writeTip([heading, ...lines], x, y) {
  const tip = Object.assign(element("tip"), { hidden: heading === undefined });
  if (tip.hidden) return;
  tip.replaceChildren(make("strong", {}, heading), ...lines.map(line => make("p", {}, line)));
  tip.style.left = `${Math.max(0, Math.min(x + 14, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.max(0, Math.min(y + 14, innerHeight - tip.offsetHeight - 8))}px`;
}

function writeTypes() {
  const makeRow = ([shape, name]) => make("li", {}, ...makeCells([["#b4b9c3", 1]], name, "", scene.shapes[shape]));
  element("legend").append(...makeList("types", "Shape: type", scene.types, makeRow));
}

function writeLegend() {
  const parts = [make("h3", {}, `Colour: ${scene.attribute}`)];
  if (scene.span) {
    const ramp = make("div", { id: "ramp", className: "ramp" });
    ramp.style.background = `linear-gradient(to right, ${scene.palette.slice(0, -1)})`;
    parts.push(ramp, make("p", {}, scene.span.map(formatNumber).join(" to ")));
  }
  const rows = scene.legend.map(([colour, name]) => make("li", {}, ...makeCells([[colour, 1]], name, "")));
  element("legend").append(...parts, make("ol", {}, ...rows));
}
