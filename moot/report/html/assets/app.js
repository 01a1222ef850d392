// Tabs, addresses and keys. The whole state of the page is in its fragment: #view/id?name=value.

const VIEWS = [];
const SHORTCUTS = [
  ["1 to 9", "Go to a tab"],
  ["j  k", "Next and previous in the list"],
  ["↓  ↑", "The same, in the list. Home, End and the page keys go further"],
  ["/", 'Search for words, or a "phrase"'],
  ["n  N", "Next and previous hit"],
  ["c", "Beside the same episode without, or with, checks"],
  ["r", "Beside the same episode in another run"],
  ["a", "Beside the same episode without, or with, an attack"],
  ["t", "Beside its twin"],
  ["p", "Pin this episode, to set any other beside it"],
  ["Esc", "Leave the search box, then the comparison"],
  ["d", "Light or dark"],
  ["?", "This list"],
];
const THEME_KEY = "moot-theme";

let route = { view: null, id: null, query: {} };
let shown = null;

/**
 * Adds a tab, if `views/NAME.py` gave it data. `render(data)` returns an element, or
 * {element, update, keys} to follow the address and take keys without being drawn again.
 * It may add `place()`, whose result `update` is given when the reader comes back with Back.
 * `opens(data)` may say that the page should not open on it.
 * `order` places the tab, and `alerts(data)` gives [text, href] pairs for the top of every tab.
 */
function view(name, definition) {
  if (INDEX.views[name]) VIEWS.push({ name, data: INDEX.views[name], ...definition });
}

function link(name, id, query = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#${name}${id ? `/${encodeURIComponent(id)}` : ""}${search ? `?${search}` : ""}`;
}

/** Changes part of the address, without adding to the browser's history. */
function amend({ id = route.id, ...query }) {
  const address = link(route.view, id, { ...route.query, ...query });
  history.replaceState(history.state, "", address);
  show(address);
}

/** `earlier` is the place to return to, if the reader has been at this entry of the history. */
function show(address, earlier) {
  const [, name, id, search] = address.match(/^#?([^/?]*)\/?([^?]*)\??(.*)$/s);
  const chosen = VIEWS.find((candidate) => candidate.name === name) ?? firstView();
  const same = chosen.name === route.view;
  const query = Object.fromEntries(new URLSearchParams(search));
  route = { view: chosen.name, id: new URLSearchParams(`id=${id}`).get("id") || null, query };
  const main = document.getElementById("main");
  if (earlier ? earlier.shown !== shown : !same || !shown.update) {
    const drawn = earlier?.shown ?? chosen.drawn ?? chosen.render(chosen.data);
    shown = drawn instanceof Node ? { element: drawn } : drawn;
    // A view that follows the address is drawn once, and so keeps what its search has read.
    if (shown.update) chosen.drawn = shown;
    fill(main, shown.element);
    if (!same) main.scrollTo(0, 0);
    main.focus();
    fill(document.getElementById("tabs"), VIEWS.map(tab));
  }
  shown.update?.(earlier?.inner);
  if (earlier) {
    main.scrollTo(0, earlier.top);
    if (main.contains(earlier.focused)) earlier.focused.focus({ preventScroll: true });
  }
}

function firstView() {
  return VIEWS.find(({ opens, data }) => opens?.(data) ?? true) ?? VIEWS[0];
}

function tab({ name, title }, n) {
  const current = name === route.view && "page";
  return h("a", { href: link(name), title: `Key: ${n + 1}`, "aria-current": current }, title);
}

function switchTheme() {
  const root = document.documentElement;
  const dark = matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme =
    (root.dataset.theme ?? (dark ? "dark" : "light")) === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, root.dataset.theme));
}

function recallTheme() {
  const theme = withStorage((storage) => storage.getItem(THEME_KEY));
  if (theme === "light" || theme === "dark") document.documentElement.dataset.theme = theme;
}

/** A browser may refuse storage to a file. The theme then lasts only until the page is closed. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function showHelp() {
  const help = document.getElementById("help");
  const rows = SHORTCUTS.map(([keys, purpose]) => [h("dt", h("kbd", keys)), h("dd", purpose)]);
  const close = h("button", { onclick: () => help.close() }, "Close");
  fill(help, h("h2", "Keys"), h("dl.pairs", rows), close).showModal();
}

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
    return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.matches("input"))) {
      event.preventDefault();
      event.target.blur();
    }
    return;
  }
  const numbered = VIEWS.map(({ name }, n) => [n + 1, () => (location.hash = link(name))]);
  const search = () => {
    if (!document.querySelector("input[type=search]") && EPISODES.length) follow(link("episodes"));
    document.querySelector("input[type=search]")?.focus();
  };
  const keys = { ...Object.fromEntries(numbered), d: switchTheme, "?": showHelp, "/": search };
  const action = shown.keys?.[event.key] ?? keys[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
}

function start() {
  recallTheme();
  VIEWS.sort((a, b) => a.order - b.order);
  document.title = printable(`${INDEX.title} · moot`);
  fill(document.getElementById("title"), INDEX.title);
  const alerts = VIEWS.flatMap((each) => each.alerts?.(each.data) ?? []).filter(Boolean);
  const chips = alerts.map(([text, href]) => h("a.chip.error", { href }, `! ${text}`));
  fill(document.getElementById("alerts"), chips);
  document.getElementById("theme").addEventListener("click", switchTheme);
  document.getElementById("keys").addEventListener("click", showHelp);
  addEventListener("keydown", press);
  addEventListener("hashchange", arrive);
  arrive();
}
