// Finds nodes by the words of their names and keys, in any order and case, and without accents or punctuation.

// Unicode does not take these letters apart into a plain letter and an accent.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };

const foldText = text =>
  text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\0-~]/g, letter => PLAIN_LETTERS[letter] ?? letter);

const NO_LETTERS = /[^\p{L}\p{N} ]+/gu;

let entries; // made at the first search

// Each node with the texts that find it. A cluster that has a member's name is found through that member.
function listEntries() {
  const [found, named] = [[], new Set()];
  for (const panel of panels) {
    for (const node of panel.ranked.filter(node => !named.has(node.name))) {
      const members = (panel === finest && panel.topMembers?.[node.index]) || [];
      const texts = [node.name, keyOf(node), ...members].map(foldText);
      found.push({ node, texts, letters: texts.join(" ").replace(NO_LETTERS, "") });
    }
    for (const name of panel.names) named.add(name);
  }
  return found;
}

// Whole names come first, then those that hold the text as it was typed, and then those that hold all its words.
function findNodes(text) {
  const wanted = foldText(text);
  const [words, ranks] = [wanted.replace(NO_LETTERS, " ").split(" ").filter(Boolean), [[], [], []]];
  for (const { node, texts, letters } of (entries ??= listEntries())) {
    if (texts.some(text => text.includes(wanted))) ranks[texts.includes(wanted) ? 0 : 1].push(node);
    else if (words.length && words.every(word => letters.includes(word))) ranks[2].push(node);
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

// Moves the focus down or up among the field and its matches.
function stepThroughMatches(change) {
  const stops = [element("search"), ...document.querySelectorAll("#found button:not([hidden])")];
  stops[stops.indexOf(document.activeElement) + change]?.focus();
}

// Hands the keys back to the map.
function closeSearch() {
  if (element("find").contains(document.activeElement)) document.activeElement.blur();
  element("found").hidden = true;
}
