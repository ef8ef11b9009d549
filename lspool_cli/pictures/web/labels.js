// Places names so that none lies on another name, or on a disc that is not its own.

const [MOST_LABELS, LABEL_TRIES] = [45, 200];
const [LINE_LETTERS, LINE_HEIGHT] = [18, 14];
const SLIGHT_RADIUS = 4; // a name may lie on a node as small as this
const BEARINGS = [
  [0, 1],
  [0, -1],
  [1, 0],
  [-1, 0],
  [1, 1],
  [-1, 1],
  [1, -1],
  [-1, -1],
];

// The text in at most `most` lines, with an ellipsis if some is left off.
function wrapText(text, letters, most) {
  const lines =
    text.match(new RegExp(`\\S.{0,${letters - 1}}(?:(?=\\s|$)|(?<=[-–/_]))|\\S{1,${2 * letters}}`, "gu")) ?? [];
  return lines.length > most ? [...lines.slice(0, most - 1), `${lines[most - 1]}…`] : lines;
}

function measureLines(context, lines) {
  const width = Math.max(0, ...lines.map(line => context.measureText(line).width)) + 4;
  return { lines, width, height: lines.length * LINE_HEIGHT };
}

// The boxes that a disc's name could take, the best first: on the disc, beside it, and then cut short.
function listBoxes(context, { node, x, y, radius }) {
  const measure = (letters, most) => measureLines(context, wrapText(node.label, letters, most));
  const room = radius * measureApothem(shapeOf(node));
  const inside = sizes =>
    sizes
      .filter(box => slicesOf(node).length === 1 && Math.hypot(box.width, box.height) < 2 * room)
      .map(box => ({ ...box, x, y, isInside: true }));
  const beside = box =>
    BEARINGS.map(([right, down]) => {
      const reach = (radius + 2) / Math.hypot(right, down);
      return { ...box, x: x + right * (reach + box.width / 2), y: y + down * (reach + box.height / 2) };
    });
  const [whole, short] = [measure(LINE_LETTERS, 2), measure(12, 1)];
  return [
    ...inside([measure(LINE_LETTERS, 3), measure(12, 3)]),
    ...beside(whole),
    ...inside([short]),
    ...beside(short),
  ];
}

const boxesOverlap = (one, other) =>
  2 * Math.abs(one.x - other.x) < one.width + other.width && 2 * Math.abs(one.y - other.y) < one.height + other.height;

const boxTouchesDisc = (box, { x, y, radius }) =>
  Math.hypot(Math.max(0, Math.abs(x - box.x) - box.width / 2), Math.max(0, Math.abs(y - box.y) - box.height / 2)) <
  radius;

const boxIsInFrame = ({ x, y, width, height }) =>
  isInFrame(x - width / 2, y - height / 2, 0) && isInFrame(x + width / 2, y + height / 2, 0);

// Names the `wanted` discs in their order, and leaves out those that find no room among the `obstacles`.
function placeLabels(context, wanted, obstacles) {
  const labels = [];
  const large = obstacles.filter(disc => disc.radius > SLIGHT_RADIUS);
  for (const disc of wanted.slice(0, LABEL_TRIES)) {
    // A name on its own disc hides only the smaller discs, which are drawn later.
    const hides = (box, other) =>
      other !== disc && !(box.isInside && other.radius > disc.radius) && boxTouchesDisc(box, other);
    const isFree = box =>
      boxIsInFrame(box) && !labels.some(other => boxesOverlap(box, other)) && !large.some(other => hides(box, other));
    const boxes = listBoxes(context, disc);
    // The first name is that of the chosen node or the hub, which may hide a few dots.
    const box = boxes.find(isFree) ?? (areDots() && !labels.length ? boxes.find(boxIsInFrame) : null);
    if (box && labels.push({ ...box, node: disc.node }) >= MOST_LABELS) break;
  }
  return labels;
}

function isDark(colour) {
  const [red, green, blue] = colour.match(/\w\w/g).map(part => parseInt(part, 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue < 140;
}

function drawLabel(context, { node, lines, x, y, height, isInside }, isFaint) {
  const isOnPlainFill = isInside && !isFaint;
  context.fillStyle = isFaint ? "#737b8a" : isOnPlainFill && isDark(colourOf(node)) ? "#fff" : INK;
  Object.assign(context, { strokeStyle: "#ffffffd9", lineWidth: 3, lineJoin: "round" });
  lines.forEach((line, number) => {
    const at = [x, y - height / 2 + (number + 0.5) * LINE_HEIGHT];
    if (!isOnPlainFill) context.strokeText(line, ...at);
    context.fillText(line, ...at);
  });
}
