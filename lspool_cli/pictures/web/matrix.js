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

// A header has a cluster's name, other top members where there is room, its size, and what sets it apart.
function makeHeader(node, name, trait, scope) {
  const button = makeNodeButton(node, node.label, "");
  const others = make("em", { className: "others" }, name.slice(node.label.length));
  const size = make("em", {}, node.tag && ` (${formatNumber(node.size)})`);
  button.querySelector("em").replaceWith(others, size, make("small", {}, trait));
  return make("th", { scope, node }, button);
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

function writeTable({ nodes, matrix: { rows, columns, weights, shades } }) {
  const isNumbered = columns.nodes.length <= NUMBERED_COLUMNS;
  const titles = rows.title ? [make("p", {}, `${columns.title} →`), make("p", {}, `${rows.title} ↓`)] : [];
  const corner = make("td", {}, make("p", {}, `Cells: ${scene.weightName}`), ...titles);
  const headers = (axis, scope) =>
    axis.nodes.map((index, place) => makeHeader(nodes[index], axis.names[place], axis.traits[place], scope));
  const lines = headers(rows, "row").map((header, row) =>
    make("tr", {}, header, ...weights[row].map((weight, column) => makeCell(weight, shades[row][column], isNumbered))),
  );
  const head = make("thead", {}, make("tr", {}, corner, ...headers(columns, "col")));
  const className = isNumbered ? "numbered" : "";
  const table = make("table", { className }, head, make("tbody", {}, ...lines));
  table.style.cssText = `--rows: ${rows.nodes.length}; --columns: ${columns.nodes.length}`;
  element("matrix").replaceChildren(table);
}

// Scrolls just so far that the row and the column of these headers are clear of the headers that stay in place.
function revealLines(rowHeader, columnHeader) {
  const [matrix, corner] = [element("matrix"), document.querySelector("#matrix thead td").getBoundingClientRect()];
  const { top, left } = matrix.getBoundingClientRect();
  const [row, column] = [rowHeader, columnHeader].map(header => header?.getBoundingClientRect());
  if (row) matrix.scrollTop += Math.min(row.top - corner.bottom, Math.max(0, row.bottom - top - matrix.clientHeight));
  if (column) matrix.scrollLeft += Math.min(column.left - corner.right, Math.max(0, column.right - left - matrix.clientWidth));
}

// Shows the map or the matrix, and marks the chosen cell, and the row and column of the pinned cluster.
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
  const [body, head] = ["tbody", "thead"].map(part => document.querySelector(`#matrix ${part}`));
  body.querySelector(".chosen")?.classList.remove("chosen");
  if (!state.cell) return revealLines(body.querySelector(".pinned"), head.querySelector(".pinned"));
  const [cells, column] = [body.rows[state.cell[0]].cells, state.cell[1] + 1];
  cells[column].classList.add("chosen");
  revealLines(cells[0], head.rows[0].cells[column]);
}

// A heading and some lines. An undirected link inside a cluster has both of its ends there, so it counts twice.
function describeCell(row, column) {
  const { nodes, isDirected, matrix } = state.base;
  const [from, to] = [nodes[matrix.rows.nodes[row]], nodes[matrix.columns.nodes[column]]];
  const weigh = (down, across) =>
    Math.abs(matrix.weights[down][across]) * (!isDirected && matrix.rows.nodes[down] === matrix.columns.nodes[across] ? 2 : 1);
  const findShare = line => formatShare(weigh(row, column) / line.reduce((total, part) => total + part, 0));
  const ofRow = findShare(matrix.columns.nodes.map((_, across) => weigh(row, across)));
  const ofColumn = findShare(matrix.rows.nodes.map((_, down) => weigh(down, column)));
  const shares = isDirected
    ? `${ofRow} of what the row sends, ${ofColumn} of what the column receives`
    : `${ofRow} of the row's edge weight, ${ofColumn} of the column's`;
  const [name, other, weight] = [from.name + from.tag, to.name + to.tag, matrix.weights[row][column]];
  const inside = from === to ? describeCohesion(from) : "";
  const lines = [`${scene.weightName} ${formatNumber(weight)}`, inside, (isDirected || !inside) && shares];
  return [from === to ? `Inside ${name}` : `${name} ${isDirected ? "→" : "–"} ${other}`, ...(weight ? lines.filter(Boolean) : ["No link"])];
}

function describeChosenCell() {
  if (!state.cell || !isMatrixShown()) return [];
  const [heading, ...lines] = describeCell(...state.cell);
  return [make("div", { id: "cell" }, make("h2", {}, heading), ...lines.map(line => make("p", {}, line)))];
}

function chooseCell(cell) {
  state.cell = cell;
  writeSidebar();
  writeView();
  keepPlaceSoon();
}

// The first press of an arrow chooses the cell of the pinned cluster, or else the first.
function moveCell(down, right) {
  const axes = [state.base.matrix.rows, state.base.matrix.columns];
  const step = ({ nodes }, axis) =>
    state.cell
      ? Math.min(state.cell[axis] + [down, right][axis], nodes.length - 1)
      : nodes.findIndex(index => view.trail.includes(state.base.nodes[index]));
  chooseCell(axes.map(step).map(place => Math.max(0, place)));
}

const findCell = ({ target }) =>
  target.matches("tbody td") ? [target.parentElement.sectionRowIndex, target.cellIndex - 1] : null;

element("matrix").onclick = event => findCell(event) && chooseCell(findCell(event));
element("matrix").onpointermove = event => {
  const cell = event.pointerType !== "touch" && findCell(event);
  writeTip(cell ? describeCell(...cell) : [], event.clientX, event.clientY);
};
element("matrix").onpointerleave = () => writeTip([]);
