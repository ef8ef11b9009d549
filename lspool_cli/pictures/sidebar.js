// The side panel: search, the legend and the pinned cluster. Users' text is only ever set as text, never as markup.

const LISTED_MEMBERS = 15;
const LISTED_MATCHES = 12;
const HINT = "Scroll to zoom, and drag to pan. Area shows size, and width shows weight.";

const figures = number =>
  number.toLocaleString("en", Math.abs(number) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });

function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function swatch(colour) {
  const dot = make("i");
  dot.style.background = colour;
  return dot;
}

function row(panel, node, aside) {
  const button = make(
    "button",
    swatch(colourOf(panel, node)),
    make("span", labelOf(panel, node)),
    make("small", aside),
  );
  button.onclick = () => choose(panel, node, true);
  return make("li", button);
}

function list(id, items) {
  return Object.assign(make("ol", ...items), { id });
}

const memberRow = node => row(original, node, scene.ids?.[node] ?? "");
let listed = LISTED_MEMBERS;

function describe() {
  const panel = panels[state.level];
  const cluster = state.pinned;
  if (cluster < 0) {
    const largest = panel.order.slice(0, LISTED_MEMBERS).map(node => row(panel, node, figures(panel.sizes[node])));
    const hint = make("p", `Click a ${last ? "cluster" : "node"} to pin it. ${HINT}`);
    return element("details").replaceChildren(
      hint,
      make("h3", last ? "Largest clusters" : "Top nodes"),
      list("largest", largest),
    );
  }
  const share = panel.sizes[cluster] / original.sizes.reduce((sum, size) => sum + size, 0);
  const parts = [
    make("h2", panel.names[cluster]),
    make("p", `Size ${figures(panel.sizes[cluster])}, ${(100 * share).toFixed(1)}% of the graph`),
  ];
  if (last) {
    const members = original.order.filter(node => panel.cluster[node] === cluster);
    const more = make("button", `${figures(members.length - listed)} more`);
    Object.assign(more, {
      id: "more",
      hidden: members.length <= listed,
      onclick: () => {
        listed *= 4;
        describe();
      },
    });
    parts.push(make("h3", "Top members"), list("members", members.slice(0, listed).map(memberRow)), more);
  }
  const links = linksOf(panel, cluster).map(([node, weight]) => row(panel, node, figures(weight)));
  element("details").replaceChildren(
    ...parts,
    ...(links.length ? [make("h3", "Heaviest links"), list("links", links)] : []),
  );
}

// Pins a node's cluster, or with -1 lets go. `reveal` pans to a node that is out of sight.
function choose(panel, node, reveal) {
  const cluster = node < 0 ? -1 : clusterOf(panel, node);
  if (cluster !== state.pinned) listed = LISTED_MEMBERS;
  Object.assign(state, { pinned: cluster, pointed: -1, marked: panel === original && last ? node : -1 });
  describe();
  if (!reveal || isShown(views[0], place(views[0], panel.points[node]), -MARGIN / 2)) return paint();
  look({ ...state.camera, x: panel.points[node][0], y: panel.points[node][1] });
}

const folded = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

// Clusters and nodes whose name holds the text, in any case and without accents. Whole names come first.
function search() {
  const wanted = folded(element("search").value.trim());
  const whole = [];
  const partly = [];
  for (const panel of wanted ? new Set([original, panels[state.level]]) : []) {
    panel.keys ??= panel.names.map((name, node) =>
      [name, ...(panel === original && scene.ids ? [scene.ids[node]] : [])].map(folded),
    );
    original.named ??= new Set(original.names);
    for (const node of panel.order) {
      if (panel !== original && original.named.has(panel.names[node])) continue; // its centre is listed
      if (panel.keys[node].some(key => key.includes(wanted)))
        (panel.keys[node].includes(wanted) ? whole : partly).push([panel, node]);
    }
  }
  const found = [...whole, ...partly];
  const heading = `${found.length ? figures(found.length) : "No"} match${found.length === 1 ? "" : "es"}`;
  const rows = found
    .slice(0, LISTED_MATCHES)
    .map(([panel, node]) => (panel === original ? memberRow(node) : row(panel, node, "cluster")));
  element("found").replaceChildren(...(wanted ? [make("h3", heading), list("matches", rows)] : []));
}

function explainColours() {
  const parts = [make("h3", scene.attribute)];
  if (scene.span) {
    const ramp = Object.assign(make("div"), { id: "ramp" });
    ramp.style.background = `linear-gradient(to right, ${scene.palette.slice(0, -1).join()})`;
    parts.push(ramp, make("p", scene.span.map(figures).join(" to ")));
  }
  element("legend").append(
    ...parts,
    make("ul", ...scene.legend.map(([colour, name]) => make("li", swatch(colour), make("span", name)))),
  );
}
