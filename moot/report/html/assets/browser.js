// A list with filters and search, beside the chosen item.

/**
 * Each item has an `id`. `row(item)` gives [sign, title, ...lines], and `detail(item)` the pane.
 * `filters` maps a name to an item's value or values.
 * Search reads the row and the pane, or `alone(item)` where the pane can show more than the item.
 * `summary()`, where there is one, fills the pane until an item is chosen or searched for.
 */
function browser({ items, noun, filters, row, detail, alone = detail, summary, keys = {} }) {
  const byId = new Map(items.map((item) => [item.id, item]));
  const index = searchIndex(items, (item) => [row(item), alone(item)]);
  const controls = filterControls(items, filters, narrow);
  const list = itemList({ items, noun, row, move });
  const tally = h(".tally", { role: "status" });
  const pane = h("section.pane", { tabindex: 0, "aria-label": `The chosen ${noun}` });
  const aside = h("aside", controls.element, tally, list.element);
  const typing = () => document.activeElement === controls.search;
  let found = items;
  let hits = [];
  let chosen, foundBy, currentHit;
  controls.search.addEventListener("focus", () => setTimeout(() => index.readAhead(typing)));

  function setFilters() {
    return Object.keys(filters).filter((name) => route.query[name]);
  }

  function refilter() {
    const wanted = setFilters().map((name) => [name, route.query[name]]);
    const state = JSON.stringify([route.query.q, wanted]);
    if (state === foundBy) return;
    foundBy = state;
    const fits = (item) =>
      wanted.every(([name, value]) => [filters[name](item)].flat().includes(value));
    found = index.filter(items.filter(fits), searchTerms());
  }

  /** The open item stays open if it still matches. Back undoes a filter, or a whole search. */
  function narrow(query) {
    const retyped = "q" in query && route.query.q;
    const open = chosen;
    if (!retyped) startEntry();
    route = { ...route, query: { ...route.query, ...query } };
    refilter();
    amend({ id: found.includes(open) ? open.id : null });
  }

  function drawTally() {
    const narrowing = [...setFilters(), ...(route.query.q ? ["q"] : [])];
    const cleared = { ...route.query, ...Object.fromEntries(narrowing.map((name) => [name, ""])) };
    const narrowed = narrowing.length > 0;
    fill(
      tally,
      h("span", narrowed && `${found.length.toLocaleString("en")} of `, count(items.length, noun)),
      hits.length > 0 &&
        h("button", { onclick: () => goToHit(1), title: "Go to the next hit (n)" }, hitCount()),
      narrowed && h("a", { href: link(route.view, chosen?.id, cleared) }, "Clear"),
      summary && h("a", { href: link(route.view) }, "Summary"),
    );
  }

  function showsSummary() {
    return summary && !route.id && !searchTerms().length;
  }

  function paneContent() {
    if (chosen) return detail(chosen);
    if (showsSummary()) return summary();
    if (route.id) return h("p.quiet", `This report has no ${noun} ${route.id}.`);
    const hint = " Search matches from the start of a word. To look inside words, put * first.";
    return h("p.quiet", "Nothing matches.", searchTerms().length > 0 && hint);
  }

  /** `earlier` is what `place` gave, when the reader comes back to it. */
  function update(earlier) {
    controls.update();
    refilter();
    chosen = route.id ? byId.get(route.id) : showsSummary() ? undefined : found[0];
    list.show(found, chosen, earlier?.listTop);
    fill(pane, earlier?.content ?? paneContent());
    pane.scrollTo(0, earlier?.paneTop ?? 0);
    if (!document.activeElement.matches("input, select, .list"))
      pane.focus({ preventScroll: true });
    hits = earlier?.hits ?? (chosen ? markHits(pane).filter((hit) => hit.checkVisibility()) : []);
    currentHit = earlier?.currentHit;
    if (!earlier) goToHit(1);
    drawTally();
  }

  function place() {
    const scrolled = { listTop: list.element.scrollTop, paneTop: pane.scrollTop };
    return { ...scrolled, content: [...pane.childNodes], hits, currentHit };
  }

  function goToHit(by) {
    if (!hits.length) return;
    currentHit?.classList.remove("current");
    currentHit = hits.at((hits.indexOf(currentHit) + by) % hits.length);
    currentHit.classList.add("current");
    // On a narrow screen the whole page scrolls, which must not take the search box out of sight.
    const main = document.getElementById("main");
    const before = main.scrollTop;
    const { top, bottom } = currentHit.getBoundingClientRect();
    const hidden = top < main.offsetTop || bottom > innerHeight - 40;
    currentHit.scrollIntoView({ block: hidden ? "center" : "nearest", inline: "nearest" });
    if (typing()) main.scrollTop = before;
    const counter = tally.querySelector("button");
    if (counter) fill(counter, hitCount());
  }

  function hitCount() {
    return `Hit ${hits.indexOf(currentHit) + 1} of ${hits.length.toLocaleString("en")}`;
  }

  function move(by) {
    const next = found[Math.max(0, Math.min(found.length - 1, found.indexOf(chosen) + by))];
    if (next && next !== chosen) amend({ id: next.id });
  }

  aside.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(typing() || event.target === list.element)) return;
    pane.focus({ preventScroll: true });
    goToHit(0);
  });
  list.element.addEventListener("click", (event) => {
    const name = event.target.closest(".regulation");
    if (!name || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(name.closest("a").getAttribute("href"));
    explainWithin(pane, name.dataset.regulation);
  });
  const own = Object.entries(keys).map(([key, action]) => [key, () => chosen && action(chosen)]);
  const moves = { j: () => move(1), k: () => move(-1), n: () => goToHit(1), N: () => goToHit(-1) };
  return {
    element: h(".browser", aside, pane),
    update,
    place,
    keys: { ...moves, ...Object.fromEntries(own) },
  };
}
