// The matrix view: a table of who links to whom, which takes the map's place.

const hasMatrix = () => Boolean(state.base.matrix);
const isMatrixShown = () => state.view === "matrix" && hasMatrix();
const NUMBERED_COLUMNS = 30; // up to this many, each cell shows its weight
let tabled; // the panel whose matrix the table holds

// The colour at a part of the way along a ramp.
function shadeOf(ramp, part) {
  const place = part * (ramp.length - 1);
  const step = Math.min(Math.floor(place), ramp.length - 2);
  return `color-mix(in srgb, ${ramp[step + 1]} ${100 * (place - step)}%, ${ramp[step]})`;
}

function makeHeader(node, name, scope) {
  const size = node.size === 1 ? "" : `(${formatNumber(node.size)})`;
  const cells = makeCells(slicesOf(node), name, size, shapeOf(node));
  return make("th", { scope, node }, make("button", { title: name, onclick: () => pin(node) }, ...cells));
}

// A weight in about five characters.
function formatShort(weight) {
  if (Math.abs(weight) < 0.001) return weight ? weight.toExponential(0) : "";
  const maximumSignificantDigits = Math.abs(weight) >= 100 ? 3 : Math.abs(weight) >= 0.01 ? 2 : 1;
  return weight.toLocaleString("en", { notation: "compact", maximumSignificantDigits });
}

function makeCell(weight, shade, isNumbered) {
  const cell = make("td", {}, isNumbered ? formatShort(weight) : "");
  if (weight) cell.style.background = shadeOf(scene.ramps[+(weight < 0)], shade);
  if (shade > 0.55) cell.style.color = "#fff";
  return cell;
}

function writeTable({ nodes, matrix: { rows, columns, weights, shades, span, isLogarithmic } }) {
  const isNumbered = columns.nodes.length <= NUMBERED_COLUMNS;
  const ramp = make("div", { className: "ramp" });
  ramp.style.background = `linear-gradient(to right, ${scene.ramps[0]})`;
  const key = `Weight: ${span.map(formatNumber).join(" to ")}${isLogarithmic ? ", on a log scale" : ""}`;
  const titles = rows.title ? [make("p", {}, `${columns.title} →`), make("p", {}, `${rows.title} ↓`)] : [];
  const corner = make("td", {}, make("p", {}, key), ramp, ...titles);
  const headers = (axis, scope) => axis.nodes.map((index, place) => makeHeader(nodes[index], axis.names[place], scope));
  const lines = headers(rows, "row").map((header, row) =>
    make("tr", {}, header, ...weights[row].map((weight, column) => makeCell(weight, shades[row][column], isNumbered))),
  );
  const head = make("thead", {}, make("tr", {}, corner, ...headers(columns, "col")));
  const className = isNumbered ? "numbered" : "";
  element("matrix").replaceChildren(make("table", { className }, head, make("tbody", {}, ...lines)));
}

// Shows the map or the matrix, and marks the row and column of the pinned cluster.
function writeView() {
  element("switch").hidden = !panels.some(panel => panel.matrix);
  element("switch").disabled = !hasMatrix();
  element("switch").textContent = isMatrixShown() ? "Map" : "Matrix";
  element("matrix").hidden = !isMatrixShown();
  for (const id of ["closer", "farther", "whole"]) element(id).hidden = isMatrixShown();
  if (!isMatrixShown()) return;
  if (tabled !== state.base) writeTable((tabled = state.base));
  for (const header of document.querySelectorAll("#matrix th")) {
    header.classList.toggle("pinned", view.trail.includes(header.node));
  }
  document.querySelector("#matrix tbody .pinned")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function describeCell(row, column) {
  const { rows, columns, weights } = state.base.matrix;
  const [weight, sum] = [weights[row][column], line => line.reduce((total, part) => total + Math.abs(part), 0)];
  const [from, to] = [rows.nodes[row], columns.nodes[column]].map(index => state.base.nodes[index].name);
  const lines = [weights[row], weights.map(line => line[column])];
  const shares = lines.map(line => formatShare(Math.abs(weight) / sum(line)));
  return [
    from === to ? `Inside ${from}` : `${from} ${state.base.isDirected ? "→" : "–"} ${to}`,
    ...(weight ? [`Weight ${formatNumber(weight)}`, `${shares[0]} of the row, ${shares[1]} of the column`] : ["No link"]),
  ];
}

element("matrix").onpointermove = ({ target, clientX, clientY }) => {
  const isCell = target.matches("tbody td");
  writeTip(isCell ? describeCell(target.parentElement.sectionRowIndex, target.cellIndex - 1) : [], clientX, clientY);
};
element("matrix").onpointerleave = () => writeTip([]);
