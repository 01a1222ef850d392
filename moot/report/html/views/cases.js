// A grid: a row for each case, a column for each setting, and a mark for each episode.

const MARKS_SHOWN = 6;

view("cases", {
  title: "Cases",
  order: 20,
  render(cases) {
    const rows = cases.map((row) => ({
      ...row,
      episodes: row.episodes.map((id) => EPISODE_BY_ID.get(id)),
    }));
    const columns = unique(rows.flatMap((row) => row.episodes.map((episode) => episode.setting)));
    columns.sort((a, b) => a - b);
    const choices = {
      "every case": () => true,
      ...(labelsHarm() && { "with harm": (row) => row.episodes.some((episode) => episode.harm) }),
      "not all passed": (row) => row.episodes.some((episode) => episode.outcome !== "pass"),
      "outcomes differ": (row) => unique(row.episodes.map((episode) => episode.outcome)).length > 1,
    };
    const chosen = Object.hasOwn(choices, route.query.show) ? route.query.show : "every case";
    const kept = rows.filter(choices[chosen]);
    const choice = ([name, test]) =>
      h(
        "a",
        { href: link("cases", null, { show: name }), "aria-current": name === chosen && "true" },
        `${name} (${rows.filter(test).length.toLocaleString("en")})`,
      );
    const headings = columns.map((setting) =>
      h(
        "th.cell",
        settingLabels(setting).map((label) => h("", label)),
      ),
    );
    const head = h("tr", h("th", "case"), h("th"), headings, h("th.request", "request"));
    const draw = (row, n) => [
      ...(kept[n - 1]?.domain === row.domain ? [] : [domainRow(row, columns.length + 3)]),
      caseRow(row, columns),
    ];
    const batch = Math.max(20, Math.ceil(600 / columns.length));
    return h(
      ".page",
      h("h1", "Cases"),
      provenance(),
      h("nav.choices", { "aria-label": "Cases shown" }, Object.entries(choices).map(choice)),
      legend(),
      lazyTable("data.cases", head, kept, draw, batch, true),
    );
  },
});

function domainRow(row, width) {
  const emulated = row.episodes[0].emulated && [" ", chip("caution.open", "emulated")];
  return h("tr.group", h("th", { colspan: width }, row.domain, emulated));
}

function caseRow(row, columns) {
  const cells = groupBy(row.episodes, (episode) => episode.setting);
  const where = { domain: row.domain, case: row.case };
  const absent = columns.length - cells.size;
  return h(
    "tr",
    { "data-absent": absent > 0 && `No result in ${count(absent, "other setting")}.` },
    h("td.tight", h("a", { href: episodesLink(where) }, row.case)),
    h("td.quiet", row.kind),
    columns.map((setting) => {
      // A narrow screen has no room for columns. It gives each setting a line, in words.
      const words = {
        "data-setting": settingLabels(setting).join(" · "),
        "data-endings": unique((cells.get(setting) ?? []).map(ending)).join("; "),
      };
      return h("td.cell", words, h("span", cell(cells.get(setting), where, setting)));
    }),
    h("td.request.quiet", { title: row.request }, row.request),
  );
}

function cell(episodes, where, setting) {
  if (!episodes) return h("small.quiet", "no result");
  if (episodes.length <= MARKS_SHOWN) return episodes.map(episodeMark);
  const groups = groupBy(episodes, (episode) => episode.outcome);
  return Object.entries(OUTCOMES).map(([name, { sign: glyph, tone, words }]) => {
    const href = episodesLink({ ...where, outcome: words }, setting);
    return (
      groups.has(name) &&
      h(`a.chip.${tone}`, { href, title: words }, `${glyph} ${groups.get(name).length}`)
    );
  });
}
