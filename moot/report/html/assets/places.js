// Where the reader was, for each entry of the browser's history, so that Back returns to it:
// the view as it was drawn, with what was unfolded, and how far it was scrolled.

const PLACES_KEPT = 30;
const places = new Map();
let currentEntry = null;

/** The name of the history's present entry, which is given one if it is new. */
function entryName() {
  if (!history.state) history.replaceState(crypto.getRandomValues(new Uint32Array(2)).join(), "");
  return history.state;
}

function leavePlace() {
  const main = document.getElementById("main");
  places.delete(currentEntry);
  places.set(currentEntry, {
    shown,
    top: main.scrollTop,
    focused: document.activeElement,
    inner: shown.place?.(),
  });
  if (places.size > PLACES_KEPT) places.delete(places.keys().next().value);
}

/** Follows a link, Back or Forward. */
function arrive() {
  const from = currentEntry;
  if (shown) leavePlace();
  currentEntry = entryName();
  show(location.hash, currentEntry === from ? undefined : places.get(currentEntry));
}

/** As a click on a link does, but the page is drawn by the time that it returns. */
function follow(address) {
  if (address !== location.hash) history.pushState(null, "", address);
  arrive();
}

/** Adds an entry to the history, so that Back undoes the next `amend`. */
function startEntry() {
  leavePlace();
  history.pushState(null, "");
  currentEntry = entryName();
}
