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

// The text in lines of about so many letters. Long names were cut beforehand, in such a way that they stay distinct.
const wrapText = (text, letters) =>
  text.match(new RegExp(`\\S.{0,${letters - 1}}(?:(?= |$)|(?<=[-–/_.])(?![*_]))|\\S[^ ]{0,${2 * letters}}`, "gu")) ?? [];

function measureLines(context, lines) {
  const width = Math.max(0, ...lines.map(line => context.measureText(line).width)) + 4;
  return { lines, width, height: lines.length * LINE_HEIGHT };
}

// The boxes that a disc's name could take, the best first: on the disc, beside it, and on what shows of a large one.
function listBoxes(context, { node, x, y, radius, isRevealed }) {
  const text = node.label + node.tag.replace(" ", "\u00a0"); // the tag stays on its name's last line
  const [wide, narrow] = [LINE_LETTERS, 12].map(letters => measureLines(context, wrapText(text, letters)));
  const room = (radius - (node.tag ? 4 : 0)) * measureApothem(shapeOf(node));
  const isPlain = slicesOf(node).length === 1 && !isRevealed;
  const clamp = (at, size, side) => Math.max(size / 2 + 4, Math.min(at, side - size / 2 - 4));
  const inside = [wide, narrow]
    .map(box => ({ ...box, x: clamp(x, box.width, frame.width), y: clamp(y, box.height, frame.height) }))
    .filter(box => Math.hypot(box.x - x, box.y - y) + Math.hypot(box.width, box.height) / 2 < room);
  const beside = box =>
    BEARINGS.map(([right, down]) => {
      const reach = (radius + 2) / Math.hypot(right, down);
      return { ...box, x: x + right * (reach + box.width / 2), y: y + down * (reach + box.height / 2) };
    });
  const cornered = { ...wide, x: clamp(x, wide.width, frame.width), y: clamp(y - radius, wide.height, frame.height) };
  return [
    ...(isPlain ? inside.map(box => ({ ...box, isInside: true })) : []),
    ...beside(wide),
    ...beside(narrow),
    ...(isRevealed ? [cornered] : []),
  ];
}

const boxesOverlap = (one, other) =>
  2 * Math.abs(one.x - other.x) < one.width + other.width && 2 * Math.abs(one.y - other.y) < one.height + other.height;

const boxTouchesDisc = (box, { x, y, radius }) =>
  Math.hypot(Math.max(0, Math.abs(x - box.x) - box.width / 2), Math.max(0, Math.abs(y - box.y) - box.height / 2)) <
  radius;

const boxIsInFrame = ({ x, y, width, height }) =>
  isInFrame(x - width / 2, y - height / 2, 0) && isInFrame(x + width / 2, y + height / 2, 0);

// Names the `wanted` discs in their order, after those `placed` already. A name that finds no room is left out.
function placeLabels(context, wanted, obstacles, placed) {
  const labels = [...placed];
  const large = obstacles.filter(disc => disc.radius > SLIGHT_RADIUS && !disc.isRevealed);
  for (const disc of wanted.slice(0, LABEL_TRIES)) {
    // A name on its own disc hides only the smaller discs, which are drawn later.
    const hides = (box, other) =>
      other !== disc && !(box.isInside && other.radius > disc.radius) && boxTouchesDisc(box, other);
    const isFree = box =>
      boxIsInFrame(box) && !labels.some(other => boxesOverlap(box, other)) && !large.some(other => hides(box, other));
    if (labels.some(label => label.node === disc.node)) continue;
    const boxes = listBoxes(context, disc);
    // The first name is that of the chosen node or the hub, which may hide a few dots.
    const box = boxes.find(isFree) ?? (areDots() && !labels.length ? boxes.find(boxIsInFrame) : null);
    if (box && labels.push({ ...box, node: disc.node, isExit: disc.isExit }) >= MOST_LABELS) break;
  }
  return labels;
}

function isDark(colour) {
  const [red, green, blue] = colour.match(/\w\w/g).map(part => parseInt(part, 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue < 140;
}

function drawLabel(context, { node, lines, x, y, width, height, isInside, isExit }, isFaint) {
  const isOnPlainFill = isInside && !isFaint;
  if (isExit) {
    Object.assign(context, { fillStyle: "#fff", strokeStyle: SOFT_INK, lineWidth: 1 });
    for (const draw of ["fillRect", "strokeRect"]) context[draw](x - width / 2, y - height / 2, width, height);
  }
  context.fillStyle = isFaint ? SOFT_INK : isOnPlainFill && isDark(colourOf(node)) ? "#fff" : INK;
  Object.assign(context, { strokeStyle: "#ffffffd9", lineWidth: 3, lineJoin: "round" });
  lines.forEach((line, number) => {
    const at = [x, y - height / 2 + (number + 0.5) * LINE_HEIGHT];
    if (!isOnPlainFill && !isExit) context.strokeText(line, ...at);
    context.fillText(line, ...at);
  });
}
