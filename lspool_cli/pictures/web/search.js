// Finds nodes by the words of their names and keys, in any order and case, and without accents.

// Unicode does not take these letters apart into a plain letter and an accent.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };

const foldText = text =>
  text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\0-~]/g, letter => PLAIN_LETTERS[letter] ?? letter);

let entries; // made at the first search

// Each node with the texts that find it. A cluster that has a member's name is found through that member.
function listEntries() {
  const [found, named] = [[], new Set()];
  for (const panel of panels) {
    for (const node of panel.ranked.filter(node => !named.has(node.name))) {
      const members = (panel === finest && panel.topMembers?.[node.index]) || [];
      found.push({ node, texts: [node.name, keyOf(node), ...members].map(foldText) });
    }
    for (const name of panel.names) named.add(name);
  }
  return found;
}

// Whole names come first, then those that hold the text as it was typed, and then those that hold all its words.
function findNodes(text) {
  const wanted = foldText(text);
  const [words, ranks] = [wanted.split(/\s+/), [[], [], []]];
  for (const { node, texts } of (entries ??= listEntries())) {
    if (!words.every(word => texts.some(text => text.includes(word)))) continue;
    ranks[texts.includes(wanted) ? 0 : texts.some(text => text.includes(wanted)) ? 1 : 2].push(node);
  }
  return ranks.flat();
}

function showMatches() {
  const text = element("search").value.trim();
  const found = text ? findNodes(text) : [];
  const heading = `${found.length ? formatNumber(found.length) : "No"} match${found.length === 1 ? "" : "es"}`;
  element("found").replaceChildren(
    ...(found.length ? makeList("matches", heading, found, makeNodeRow) : [make("h3", {}, heading)]),
  );
  element("found").hidden = !text;
}

// Hands the keys back to the map.
function closeSearch() {
  element("found").hidden = true;
  element("search").blur();
}
