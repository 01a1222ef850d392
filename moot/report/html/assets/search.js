// A search's terms, the items that hold them all, and the marks on each hit.

const LONGEST_QUERY = 500;
// A quotation mark opens a phrase only at the start of a word, so that `to="Ann"` is one word.
const TERM = /"(.*?)(?:"(?=\s|$)|$)|(\S+)/gs;
// JSON shows a line break as \n.
const GAP = `(?:[\\s${SEAM}]|\\\\[nrt])+`;
// Scripts that set their words apart. In the others, a hit can start anywhere.
const LETTER = /[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}]/u;

let parsedQuery = { query: "", terms: [] };

/** Without accents, and with plain quotation marks. */
function plain(text) {
  if (!/[\xa0-\ufffe]/.test(text)) return text;
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/[‘’]/g, "'")
    .replace(/[“”„]/g, '"');
}

function searchable(text) {
  return plain(printable(text));
}

/** The terms of the search in the address. */
function searchTerms() {
  const query = route.query.q ?? "";
  if (query !== parsedQuery.query) {
    const typed = [...searchable(query.slice(0, LONGEST_QUERY)).matchAll(TERM)];
    const texts = typed.map(([, phrase, word]) => (phrase ?? word.replace(/"$/, "")).trim());
    parsedQuery = { query, terms: texts.filter(Boolean).map(searchTerm) };
  }
  return parsedQuery.terms;
}

/** A term starts where a word does, unless it starts with `*`. */
function searchTerm(typed) {
  const text = typed.replace(/^\*(?=\S)/, "");
  const literal = (character) =>
    character === '"' ? '\\\\?"' : character.replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
  const words = text.split(/\s+/).map((word) => [...word].map(literal).join(`${SEAM}?`));
  return { pattern: new RegExp(words.join(GAP), "giu"), anywhere: text !== typed };
}

/** A word also starts at the capital in `sendEmail`, and after JSON's `\n`. */
function startsWord(text, at) {
  const [before, first] = [text[at - 1] ?? "", text[at]];
  if (!LETTER.test(before) || !LETTER.test(first)) return true;
  return (/\p{Ll}/u.test(before) && /\p{Lu}/u.test(first)) || text[at - 2] === "\\";
}

/** The first hit at or after `from`, as [start, end], or null. */
function nextHit({ pattern, anywhere }, text, from) {
  pattern.lastIndex = from;
  for (let found; (found = pattern.exec(text)); pattern.lastIndex = found.index + 1) {
    if (anywhere || startsWord(text, found.index)) return [found.index, pattern.lastIndex];
  }
  return null;
}

function hasHit(term, text) {
  return nextHit(term, text, 0) !== null;
}

/** Reads each item once, by `draw(item)`. A passage that many items share is kept once. */
function searchIndex(items, draw) {
  const passages = new Map();
  const read = new Map();
  const shared = (text) => {
    if (!passages.has(text)) passages.set(text, { text: searchable(text) });
    return passages.get(text);
  };
  const passagesIn = (item) => {
    if (!read.has(item)) read.set(item, passagesOf(() => draw(item)).map(shared));
    return read.get(item);
  };
  let ahead = 0;
  return {
    filter(candidates, terms) {
      return terms.reduce((kept, term) => {
        const answers = new Map();
        const holds = (passage) => {
          if (!answers.has(passage)) answers.set(passage, hasHit(term, passage.text));
          return answers.get(passage);
        };
        return kept.filter((item) => passagesIn(item).some(holds));
      }, candidates);
    },
    /** Reads in short spells while the reader gets ready to type, for as long as `wanted()`. */
    readAhead(wanted) {
      const until = performance.now() + 25;
      while (ahead < items.length && performance.now() < until) passagesIn(items[ahead++]);
      if (ahead < items.length) setTimeout(() => wanted() && this.readAhead(wanted));
    },
  };
}

/** Marks the search's hits in an element. Gives the first mark of each hit, in the page's order. */
function markHits(root) {
  const terms = searchTerms();
  if (!terms.length) return [];
  const nodes = textNodes(root).filter((node) => !node.parentElement.closest("svg, .toolbar"));
  const pieces = nodes.map((node) => plain(node.data) + SEAM);
  const text = pieces.join("");
  const inHit = new Uint8Array(text.length);
  for (const term of terms) {
    for (let hit = [0, 0]; (hit = nextHit(term, text, hit[1])); ) inHit.fill(1, ...hit);
  }
  const firsts = [];
  let start = 0;
  nodes.forEach((node, n) => {
    if (inHit.subarray(start, start + pieces[n].length - 1).includes(1))
      firsts.push(markNode(node, inHit, start));
    start += pieces[n].length;
  });
  return firsts.flat();
}

/** `inHit` has a flag for each place in the plain text, in which this node begins at `start`. */
function markNode(node, inHit, start) {
  const runs = [];
  let at = start;
  for (const character of node.data) {
    const length = plain(character).length;
    // An accent of its own has no place in the plain text, and stays with its letter.
    const hit = inHit[length ? at : at - 1] === 1;
    if (runs.at(-1)?.hit !== hit) runs.push({ hit, text: "", first: hit && !inHit[at - 1] });
    runs.at(-1).text += character;
    at += length;
  }
  const drawn = runs.map(({ hit, text }) => (hit ? h("mark.hit", text) : text));
  // One element, so that the text is still one item where its parent is a grid or a flex box.
  node.replaceWith(h("span.marked", drawn));
  return drawn.filter((_, n) => runs[n].first);
}
