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
const isWeighed = finest.sizes.some(size => size !== 1) && !finest.tags; // so that a count of members is no size

// A button that pins a node, with its swatch, its name and tag, and something aside. A cluster's swatch has a ring.
function makeNodeButton(node, text, aside) {
  const [swatch, name, small] = makeCells(slicesOf(node), text, aside, shapeOf(node));
  swatch.classList.toggle("ringed", Boolean(node.tag));
  const words = make("div", {}, name, make("em", {}, node.tag));
  return make("button", { node, onclick: () => pin(node) }, swatch, words, small);
}

const makeNodeRow = (node, aside = isWeighed ? formatNumber(node.size) : formatKey(node)) =>
  make("li", {}, makeNodeButton(node, node.label, aside));

// A heading and the first rows, with a button for more. No items give nothing.
function makeList(id, heading, items, makeRow) {
  const [list, more] = [make("ol", { id }), make("button", { className: "more" })];
  more.onclick = () => {
    const listed = list.children.length;
    for (const item of items.slice(listed, Math.max(LISTED, 4 * listed))) list.append(makeRow(item));
    if (document.activeElement === more) list.children[listed].querySelector("button")?.focus();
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
  if (node.tag.includes("+")) facts.unshift("A cluster, named after its centre");
  if (layerOf(node) >= 0) facts.push(`Layer ${layerOf(node)}`);
  if (keyOf(node)) facts.push(formatKey(node));
  const quantity = panel.quantities?.[index] ?? null;
  if (quantity !== null) facts.push(`${scene.attribute}: ${panel.level ? "mean " : ""}${formatNumber(quantity)}`);
  else if (scene.attribute !== null && !panel.slices) facts.push(`${scene.attribute}: ${nameColour(colourOf(node))}`);
  return facts;
}

const nameColour = colour => scene.legend.find(([listed]) => listed === colour)[1];

function describeCohesion({ panel, index }) {
  const cohesion = panel.cohesion?.[index] ?? null;
  return cohesion === null ? "" : `${formatShare(cohesion)} of its members' edge weight stays inside`;
}

function describeCluster(cluster) {
  const { panel, index, children } = cluster;
  const slices = panel.slices ? slicesOf(cluster).sort((one, other) => other[1] - one[1]) : [];
  const makeCount = slice => make("li", {}, ...makeCells([slice], nameColour(slice[0]), formatNumber(slice[1])));
  return [
    make("p", {}, describeCohesion(cluster)),
    ...makeList("distinctive", "What sets it apart", panel.distinctive[index], makeTextRow),
    ...makeList("counts", scene.attribute, slices, makeCount),
    ...makeList("children", "Clusters inside", children[0]?.panel.level ? children : [], makeNodeRow),
    ...(finest.level
      ? makeList("members", "Top members", panel.topMembers[index] ?? [], makeTextRow)
      : makeList("members", "Top members", membersOf(cluster), makeNodeRow)),
  ];
}

// A node's links in one direction. If they are many, their counts by cluster come first.
function describeLinks(id, node, isInward) {
  const { weights, isDirected } = node.panel;
  const [neighbours, way] = [neighboursOf(node, isInward), isDirected ? (isInward ? " from" : " to") : ""];
  const makeLinkRow = ([other, weight]) => makeNodeRow(other, weights ? formatNumber(weight) : undefined);
  const makeGroupRow = ([cluster, count, weight]) =>
    makeNodeRow(cluster, countOf(count, "link") + (weights ? `, ${scene.weightName} ${formatNumber(weight)}` : ""));
  const groups = neighbours.length > LISTED ? groupNeighbours(node, neighbours) : [];
  const order = weights ? `by ${scene.weightName}` : node.panel.level ? "largest first" : "best-connected first";
  return [
    ...makeList(`${id}-by-cluster`, `Links${way}, by cluster`, groups, makeGroupRow),
    ...makeList(id, `${countOf(neighbours.length, "link")}${way}, ${order}`, neighbours, makeLinkRow),
  ];
}

function describePinned(node) {
  const release = make(
    "button",
    { id: "release", title: "Let go (Esc)", ariaLabel: "Let go", onclick: () => pin(null) },
    "✕",
  );
  return [
    make("header", {}, make("h2", {}, node.name, make("em", {}, node.tag)), release),
    ...listFacts(node).map(fact => make("p", {}, fact)),
    ...(node.panel.level ? describeCluster(node) : []),
    ...describeLinks("links", node, false),
    ...(node.panel.isDirected ? describeLinks("inward", node, true) : []),
    ...makeList("holders", "Part of", lineageOf(node.parent).reverse(), makeNodeRow),
  ];
}

function describeLevel(panel) {
  const action = panel === finest ? `a ${panel.level ? "cluster" : "node"} to pin it` : "a cluster to open it";
  const help = isMatrixShown()
    ? "Choose a cell to see its shares, by a click, a tap or the arrow keys."
    : `Click or tap ${action}. To only look, point at it, hold a finger on it, or tab to it below.`;
  return [
    make("p", {}, help),
    ...makeList("largest", panel.level ? "Largest clusters" : "Top nodes", panel.ranked, makeNodeRow),
  ];
}

function writeSidebar() {
  const notes = make("div", { id: "notes" }, ...scene.notes.map(note => make("p", {}, `${note}.`)));
  const parts = state.pinned ? [...describePinned(state.pinned), notes] : [notes, ...describeLevel(state.base)];
  const hadFocus = document.activeElement.closest("aside, nav");
  element("details").replaceChildren(...describeChosenCell(), ...parts);
  if (hadFocus) element("details").focus({ preventScroll: true });
  element("details").parentElement.scrollTop = 0;
}

function writeTrail() {
  const makeStep = node =>
    make("button", { onclick: () => pin(node) }, make("span", {}, node?.label ?? "All"), make("em", {}, node?.tag ?? ""));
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

// Shows a heading and some lines beside a spot of the window, or above a finger. With none, it hides the tooltip.
function writeTip([heading, ...lines], x, y, isAbove = false) {
  const tip = Object.assign(element("tip"), { hidden: heading === undefined });
  if (tip.hidden) return;
  tip.replaceChildren(make("strong", {}, heading), ...lines.map(line => make("p", {}, line)));
  tip.style.left = `${Math.max(0, Math.min(x + 14, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.max(0, Math.min(isAbove ? y - tip.offsetHeight - 40 : y + 14, innerHeight - tip.offsetHeight - 8))}px`;
}
