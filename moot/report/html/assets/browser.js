// A list with filters and search, beside the chosen item. Only the rows in sight are drawn.

const ROW_HEIGHT = 48;

/**
 * Each item has an `id`. `row(item)` gives [sign, title, subtitle], and `detail(item)` the pane.
 * `filters` maps a name to an item's value or values, and `text(item)` is what search reads.
 * `summary()`, where there is one, fills the pane until an item is chosen.
 */
function browser({ items, noun, filters, text, row, detail, summary, keys = {} }) {
  const byId = new Map(items.map((item) => [item.id, item]));
  const texts = new Map();
  const controls = filterControls(items, filters);
  const tally = h(".tally", { role: "status" });
  const rows = h(".rows");
  const list = h(".list", { onscroll: () => drawRows() }, rows);
  const pane = h("section.pane", { tabindex: -1 });
  let found = items;
  let chosen, filteredBy, drawnRange;

  function matches(item, words, wanted) {
    if (!wanted.every((name) => [filters[name](item)].flat().includes(route.query[name])))
      return false;
    if (words.length && !texts.has(item)) texts.set(item, text(item).toLowerCase());
    return words.every((word) => texts.get(item).includes(word));
  }

  function refilter() {
    const words = (route.query.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const wanted = Object.keys(filters).filter((name) => route.query[name]);
    const state = JSON.stringify([words, wanted.map((name) => [name, route.query[name]])]);
    controls.update();
    if (state === filteredBy) return;
    filteredBy = state;
    found = items.filter((item) => matches(item, words, wanted));
    const narrowed = words.length + wanted.length > 0;
    fill(
      tally,
      h("span", narrowed && `${found.length.toLocaleString("en")} of `, count(items.length, noun)),
      narrowed && h("a", { href: link(route.view, route.id) }, "Clear"),
      summary && h("a", { href: link(route.view) }, "Summary"),
    );
    rows.style.height = `${found.length * ROW_HEIGHT}px`;
    list.scrollTop = 0;
  }

  function drawRows(force) {
    const first = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT / 10) * 10 - 10);
    if (first === drawnRange && !force) return;
    drawnRange = first;
    const visible = found.slice(first, first + Math.ceil(screen.height / ROW_HEIGHT) + 40);
    const drawn = visible.map((item, n) => {
      const [mark, title, subtitle] = row(item);
      const attributes = {
        href: link(route.view, item.id, route.query),
        style: { top: `${(first + n) * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` },
        "aria-current": item === chosen && "true",
      };
      return h("a.item", attributes, mark, h("b", title), h("small", subtitle));
    });
    fill(rows, drawn);
  }

  function update() {
    refilter();
    chosen = route.id ? byId.get(route.id) : summary ? undefined : found[0];
    const top = found.indexOf(chosen) * ROW_HEIGHT;
    if (top >= 0) {
      list.scrollTop = Math.min(
        top,
        Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight),
      );
    }
    drawRows(true);
    const absent = route.id ? `This report has no ${noun} ${route.id}.` : "Nothing matches.";
    fill(pane, chosen ? detail(chosen) : !route.id && summary ? summary() : h("p.quiet", absent));
    pane.scrollTo(0, 0);
    if (!document.activeElement.matches("input, select")) pane.focus({ preventScroll: true });
  }

  function move(by) {
    const next = found[Math.max(0, found.indexOf(chosen) + by)];
    if (next) amend({ id: next.id });
  }

  const own = Object.entries(keys).map(([key, action]) => [key, () => chosen && action(chosen)]);
  return {
    element: h(".browser", h("aside", controls.element, tally, list), pane),
    update,
    keys: { j: () => move(1), k: () => move(-1), ...Object.fromEntries(own) },
  };
}

/** A filter is offered where it would leave something out, or where the address sets it. */
function filterControls(items, filters) {
  const search = h("input", {
    type: "search",
    placeholder: "Search all text  ( / )",
    "aria-label": "Search",
    oninput: () => amend({ id: null, q: search.value }),
  });
  const selects = Object.entries(filters).map(([name, value]) => {
    const values = groupBy(items.flatMap(value).filter(Boolean), String);
    const select = h(
      "select",
      {
        name,
        "aria-label": axisName(name),
        onchange: () => amend({ id: null, [name]: select.value }),
      },
      h("option", { value: "" }, axisName(name)),
      [...values.keys()].sort().map((each) => option(name, each)),
    );
    return { name, select, useful: [...values.values()].some((n) => n.length < items.length) };
  });

  function option(name, value) {
    return h("option", { value }, `${axisName(name)}: ${value}`);
  }

  function update() {
    search.value = route.query.q ?? "";
    for (const { name, select, useful } of selects) {
      const value = route.query[name] ?? "";
      if (![...select.options].some((each) => each.value === value))
        select.append(option(name, value));
      select.value = value;
      select.hidden = !useful && !value;
      select.classList.toggle("set", Boolean(value));
    }
  }

  return {
    element: h(
      ".filters",
      search,
      selects.map(({ select }) => select),
    ),
    update,
  };
}
