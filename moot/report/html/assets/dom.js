// Building elements. A string becomes a text node and nothing else, so no data can be markup.

// As in the terminal: control characters, line separators and the marks that reorder a line.
const UNPRINTABLE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

function printable(text) {
  const escaped = (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return String(text).replace(UNPRINTABLE, escaped);
}

/** h("a.quiet", {href}, "text", [more]). Attributes are optional; null and false are left out. */
function h(name, ...parts) {
  if (reading?.sketching) return sketch(parts);
  const [tag, ...classes] = name.split(".");
  return furnish(document.createElement(tag || "div"), classes, parts);
}

function svg(name, ...parts) {
  if (reading?.sketching) return sketch(parts);
  const [tag, ...classes] = name.split(".");
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

function furnish(element, classes, parts) {
  element.classList.add(...classes.filter(Boolean));
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, name === "title" ? printable(value) : value);
  }
  return fill(element, parts);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child == null || child === false || child === "") continue;
    element.append(child instanceof Node ? child : printable(child));
  }
  return element;
}

/** A <details> whose body is built when it is first opened, or at once if it holds a hit. */
function folded(summary, build) {
  if (reading) {
    readPassage(build);
    return h("details", h("summary", summary));
  }
  if (isSought(build)) return h("details", { open: "" }, h("summary", summary), h("", build()));
  const details = h("details", h("summary", summary));
  details.addEventListener("toggle", () => details.append(h("", build())), { once: true });
  return details;
}

/**
 * A table that draws its rows as the reader scrolls to them. `row` returns one or more <tr>.
 * A `grid` is one stop of the Tab key.
 */
function lazyTable(name, head, items, row, batch = 80, grid = items.length > batch) {
  if (reading) return h("table", head, items.map(row));
  if (items.length > batch && isSought(() => items.map(row))) batch = items.length;
  const body = h("tbody");
  const enrol = grid ? oneTabStop(body) : () => {};
  const more = h(".more");
  let drawn = 0;
  const draw = () => {
    for (const tr of items.slice(drawn, drawn + batch).flatMap((item, n) => row(item, drawn + n)))
      enrol(body.appendChild(tr));
    drawn += batch;
    watcher.unobserve(more);
    if (drawn < items.length) watcher.observe(more);
  };
  const watcher = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && draw());
  draw();
  return h(".scroll", h(`table.${name}`, h("thead", head), body), more);
}

/** Columns are [heading, cell of an item, class]. One in which every cell is null is left out. */
function table(columns, items, decorate = () => {}) {
  const kept = columns.filter(([, cell]) => items.some((item, n) => cell(item, n) != null));
  const head = h(
    "tr",
    kept.map(([heading, , kind = ""]) => h(`th.${kind}`, heading)),
  );
  return lazyTable("data", head, items, (item, n) => {
    const row = h(
      "tr",
      kept.map(([, cell, kind = ""]) => h(`td.${kind}`, cell(item, n) ?? "–")),
    );
    decorate(row, item, n);
    return row;
  });
}

function unique(values) {
  return [...new Set(values)];
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return groups;
}

function between(items, separator) {
  return items.flatMap((item, n) => (n ? [separator, item] : [item]));
}
