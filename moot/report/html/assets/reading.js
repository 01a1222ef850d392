// What search reads. An item's text is found by drawing the item, so the two cannot drift apart.
//
// Drawing thousands of items is slow, so while an item is read `h` gives a Sketch, which holds only
// an element's text. Code that needs a real element fails on one, and is then run on real elements.

/** Stands wherever two pieces of text meet. There may be a gap on the screen there, or none. */
const SEAM = "\uffff";

/** While an item is read: {sketching, passages}. Otherwise null. */
let reading = null;

class Sketch {
  constructor(text) {
    this.text = text;
    Object.freeze(this);
  }
}

function sketch(parts) {
  if (parts[0]?.constructor !== Object) return new Sketch(drawnText(parts));
  return new Sketch(parts[0].hidden ? "" : drawnText(parts.slice(1)));
}

/** The text of anything that `h` takes as a child. */
function drawnText(part) {
  if (part == null || part === false || part === "") return "";
  if (typeof part !== "object") return part + SEAM;
  if (part instanceof Sketch) return part.text;
  if (part instanceof Node) return drawnText(textNodes(part).map((node) => node.data));
  let text = "";
  for (const child of part) text += drawnText(child);
  return text;
}

function textNodes(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = root instanceof Text ? [root] : [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes.filter((node) => !node.parentElement?.closest("[hidden]"));
}

/** The text that `draw` shows, and that of each part it folds away, as separate passages. */
function passagesOf(draw, sketching = true) {
  const outer = reading;
  reading = { sketching, passages: [] };
  try {
    readPassage(draw);
    return reading.passages;
  } catch (error) {
    if (!sketching) throw error;
    return passagesOf(draw, false);
  } finally {
    reading = outer;
  }
}

function readPassage(draw) {
  reading.passages.push(drawnText(draw()));
}

/**
 * Whatever holds back a part of an item asks this first, and shows the part if the answer is true:
 * search is reading the item, or the part holds a hit. `build` gives the part.
 */
function isSought(build) {
  if (reading) return true;
  const terms = searchTerms();
  const holdsHit = (text) => terms.some((term) => hasHit(term, searchable(text)));
  return terms.length > 0 && passagesOf(build).some(holdsHit);
}
