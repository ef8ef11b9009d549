// The address holds the reader's place, so that Back, a reload and a shared link all lead to it.

const KEEPING_MS = 250; // browsers refuse an address that changes many times a second
let keeping;

function spellPlace({ x, y, zoom }) {
  const { base, pinned, cell } = state;
  const parts = {
    level: base.level,
    view: state.view,
    node: pinned && `${pinned.panel.level},${pinned.index}`,
    cell,
    at: [x, y, zoom].map(number => +number.toPrecision(8)),
  };
  const known = Object.entries(parts).filter(([, value]) => value !== null);
  return `#${known.map(pair => pair.join("=")).join("&")}`;
}

// A move of the camera changes the current entry of the history.
function keepPlace(camera = state.camera) {
  clearTimeout(keeping);
  keeping = null;
  if (location.hash !== spellPlace(camera)) history.replaceState(null, "", spellPlace(camera));
}

function keepPlaceSoon() {
  clearTimeout(keeping);
  keeping = setTimeout(keepPlace, KEEPING_MS);
}

// Makes changes to the state as a new entry of the history.
function goTo(changes) {
  if (keeping) keepPlace();
  const isNew = Object.entries(changes).some(([name, value]) => state[name] !== value);
  show(changes);
  if (isNew) history.pushState(null, "", spellPlace(state.camera));
}

// Goes to the place in the address. Any part that does not fit this graph is left at its default.
function restorePlace() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const read = name => parts.get(name)?.split(",").map(Number) ?? [];
  const findPanel = level => panels.find(panel => panel.level === level);
  const [[level, index], [row, column], [x, y, zoom]] = ["node", "cell", "at"].map(read);
  const base = findPanel(read("level")[0]) ?? coarsest;
  const cell = base.matrix?.weights[row]?.[column] === undefined ? null : [row, column];
  clearTimeout(keeping);
  cancelAnimationFrame(flying);
  keeping = null;
  show({ base, pinned: findPanel(level)?.nodes[index] ?? null, view: parts.get("view") ?? scene.view, cell });
  state.camera = Number.isFinite(x + y) && zoom >= LEAST_ZOOM && zoom <= MOST_ZOOM ? { x, y, zoom } : fitView();
  redraw();
}
