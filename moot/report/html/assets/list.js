// A long list that is one stop of the Tab key. Only the rows in sight are drawn.

const LINE_HEIGHT = 16;

/** `row(item)` gives [sign, title, ...lines]. The arrow keys call `move` with a number of rows. */
function itemList({ items, noun, row, move }) {
  const height = LINE_HEIGHT * Math.max(3, items.length && row(items[0]).length);
  const rows = h(".rows");
  const attributes = { tabindex: 0, role: "listbox", "aria-label": `${noun}s` };
  const element = h(".list", { ...attributes, onscroll: () => draw(), onkeydown: press }, rows);
  let listed = [];
  let chosen, drawnFrom;

  function press(event) {
    const page = Math.max(1, Math.floor(element.clientHeight / height));
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
    const by = { ...steps, End: Infinity, Home: -Infinity }[event.key];
    if (!by || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    move(by);
  }

  function drawRow(item, n) {
    const [mark, title, ...lines] = row(item);
    const attributes = {
      href: link(route.view, item.id, route.query),
      id: `item-${n}`,
      tabindex: -1,
      role: "option",
      style: { top: `${n * height}px`, height: `${height}px` },
      "aria-current": item === chosen && "true",
      "aria-selected": String(item === chosen),
      "aria-posinset": n + 1,
      "aria-setsize": listed.length,
    };
    const small = lines.map((each) => h("small", each));
    return h("a.item", attributes, mark, h("", h("b", title), small));
  }

  function draw(force) {
    const first = Math.max(0, Math.floor(element.scrollTop / height / 10) * 10 - 10);
    if (first === drawnFrom && !force) return;
    drawnFrom = first;
    if (rows.contains(document.activeElement)) element.focus({ preventScroll: true });
    const visible = listed.slice(first, first + Math.ceil(screen.height / height) + 40);
    const drawn = visible.map((item, n) => drawRow(item, first + n));
    markHits(fill(rows, drawn));
    const current = rows.querySelector("[aria-current]");
    if (current) element.setAttribute("aria-activedescendant", current.id);
    else element.removeAttribute("aria-activedescendant");
  }

  /** Scrolls to `scrolled`, or else no further than is needed to show the chosen row. */
  function show(found, item, scrolled) {
    if (found !== listed) {
      rows.style.height = `${found.length * height}px`;
      element.scrollTop = 0;
    }
    [listed, chosen] = [found, item];
    const top = listed.indexOf(chosen) * height;
    const least = top + height - element.clientHeight;
    if (scrolled !== undefined) element.scrollTop = scrolled;
    else if (top >= 0) element.scrollTop = Math.min(top, Math.max(element.scrollTop, least));
    draw(true);
  }

  return { element, show };
}
