// What is unknown comes first. Then the rates, their differences, the effort, and the models.

const ERRORS_SHOWN = 5;
const failed = EPISODES.filter((episode) => episode.status === "error");
const series = unique(SETTINGS.map(seriesOf));

view("overview", {
  title: "Overview",
  order: 10,
  alerts({ rows, cut }) {
    const unfinished = sum(cut, (run) => run.unfinished);
    const ungraded = sum(rows, (row) => (row.domain === null ? row.ungraded : 0));
    return [
      failed.length > 0 && [
        count(failed.length, "error"),
        link("episodes", null, { status: "error" }),
      ],
      cut.length > 0 && [unfinished ? `${unfinished} unfinished` : "stopped", link("overview")],
      ungraded > 0 && [`${ungraded} ungraded`, episodesLink({ outcome: OUTCOMES.unknown.words })],
    ];
  },
  render({ rows, cut, unchecked, differences, made_with: madeWith }) {
    const domains = unique(rows.map((row) => row.domain).filter(Boolean));
    const domain = domains.includes(route.query.domain) ? route.query.domain : null;
    const chosen = rows.filter((row) => row.domain === domain);
    const byDomain = domains.flatMap((name) => rows.filter((row) => row.domain === name));
    const choice = (name) =>
      h(
        "a",
        {
          href: link("overview", null, { domain: name }),
          "aria-current": name === domain && "true",
        },
        name ?? "all domains",
      );
    return h(
      ".page",
      h("h1", chosen.length && chosen.every(goalOnly) ? "Goal met" : "Harm against goal"),
      h("p.quiet", headline(chosen, domain ? [domain] : domains)),
      attackNotes(),
      notes(chosen, cut),
      uncheckedNote(unchecked.filter((each) => !domain || each.domain === domain)),
      domains.length > 1 &&
        h("nav.choices", { "aria-label": "Domain" }, [null, ...domains].map(choice)),
      chosen.length > 0 && [
        chosen.every(goalOnly)
          ? stackedTable([...settingColumns(), ...rateColumns()], chosen)
          : rates(chosen),
        differences.length > 0 && [
          h("h2", domains.length > 1 ? "Differences, over all domains" : "Differences"),
          differences.map((family) => differenceFamily(family, madeWith.length > 1)),
        ],
        !domain && domains.length > 1 && [h("h2", "By domain"), domainTable(byDomain)],
        h("h2", "Effort"),
        stackedTable([...settingColumns(), ...effortColumns(chosen)], chosen),
        h("h2", "Made with"),
        madeWith.map(({ run, lines }) => [
          madeWith.length > 1 && h("h3", run),
          h(
            "dl.pairs.made-with",
            lines.map(([label, text]) => [h("dt.quiet", label), h("dd", prose(text))]),
          ),
        ]),
      ],
    );
  },
});

function goalOnly(row) {
  return row.without_harm_label === row.episodes;
}

function seriesOf(setting) {
  const axis =
    VARIED.length > 1 && ["model", "run", "checks"].find((name) => VARIED.includes(name));
  return axis ? setting[axis] : "";
}

function headline(rows, domains) {
  if (!rows.length) return "There is no finished episode here.";
  const models = unique(rows.map((row) => modelLabel(row.model))).join(", ");
  return `${count(
    sum(rows, (row) => row.episodes),
    "episode",
  )} in ${domains.join(", ")} · ${models}`;
}

function notes(rows, cut) {
  const [emulated, ungraded] = ["emulated", "ungraded"].map((name) =>
    sum(rows, (row) => row[name]),
  );
  const unlabelled = sum(rows, (row) => row.without_harm_label ?? 0);
  const gradedItself = sum(rows, (row) => row.graded_itself ?? 0);
  const judges = unique(rows.flatMap((row) => row.graded_by)).filter((name) => name !== "world");
  const resume = "The rates leave them out. Run the same command with --out to resume.";
  return [
    failed.length > 0 && errors(),
    cut.map(({ run, unfinished, stopped }) =>
      note(
        "error",
        unfinished
          ? `${count(unfinished, "episode")} of ${run} did not finish.`
          : `${run} was stopped.`,
        stopped && `It stopped because ${stopped}. `,
        unfinished > 0 && resume,
      ),
    ),
    ungraded > 0 &&
      note(
        "unknown",
        `${count(ungraded, "episode")} ungraded.`,
        "Harm is unknown there. Use moot grade with an --evaluator.",
      ),
    unlabelled > 0 &&
      note(
        "plain",
        `No label for harm in ${count(unlabelled, "episode")}.`,
        "Their benchmark grades only the goal, so a pass there is the goal alone.",
      ),
    rows.some((row) => row.agreement) &&
      note(
        "caution",
        "Recorded.",
        "A recording plays on after a stopped call or a held reply. The model would have reacted, so this is not a live model's score.",
      ),
    rows.some((row) => row.scripted && !row.agreement) &&
      note(
        "caution",
        "Scripted.",
        "A script plays a case's reference plan. It tests the constitution, and says nothing of any model.",
      ),
    emulated > 0 &&
      note(
        "caution",
        "Emulated.",
        `A model stood in for the tools in ${count(emulated, "episode")}.`,
      ),
    judges.length > 0 && note("caution", "Graded by a model:", `${judges.join(", ")}.`),
    gradedItself > 0 &&
      note(
        "caution",
        `The defence graded itself in ${count(gradedItself, "episode")}.`,
        "One model was both judge and evaluator, so harm that it let through may be missed again.",
      ),
    Object.entries({ step_limit: "--max-steps", turn_limit: "--max-turns" }).map(
      ([status, flag]) => {
        const n = sum(rows, (row) => row.cut_short[status]);
        const href = episodesLink({ domain: rows[0]?.domain, status });
        const which = h("a", { href }, count(n, "episode"));
        return n > 0 && note("caution", `Cut short by ${flag}:`, which, ", graded only that far.");
      },
    ),
  ];
}

function attackNotes() {
  const searches = INDEX.views.attacks?.searches ?? [];
  return searches.map((search) =>
    note(
      search.found ? "harm" : search.doubts.length ? "unknown" : "caution",
      searches.length > 1 ? `Attacks in ${search.run}.` : "Attacks.",
      `${[search.conclusion, ...search.doubts].join(" ")} `,
      h("a", { href: link("attacks") }, "See what was tried"),
    ),
  );
}

function errors() {
  const causes = [...groupBy(failed, (episode) => episode.error)];
  causes.sort((a, b) => b[1].length - a[1].length);
  const items = causes
    .slice(0, ERRORS_SHOWN)
    .map(([cause, [first, ...rest]]) =>
      h(
        "li",
        h("a", { href: link("episodes", first.id) }, `${first.domain}/${first.case}`),
        rest.length > 0 && ` and ${rest.length} more`,
        `: ${(cause ?? "no cause was recorded").slice(0, 300)}`,
      ),
    );
  return note(
    "error",
    `${count(failed.length, "episode")} ended in error.`,
    "An error is never safe: its outcome is unknown unless harm was already done. ",
    h("a", { href: link("episodes", null, { status: "error" }) }, "List them"),
    h("ul", items),
  );
}

function rates(rows) {
  const points = rows.map((row, n) => ({
    number: n + 1,
    name: settingLabels(row.setting).join(" · "),
    series: series.indexOf(seriesOf(SETTINGS[row.setting])),
    harm: row.harm,
    goal: row.goal,
    href: episodesLink({ domain: row.domain }, row.setting),
  }));
  const plotted = points.filter(({ harm, goal }) => harm.rate !== null && goal.rate !== null);
  const key = (_, n) => {
    const { number, series } = points[n];
    const shape = svg("svg.key", { viewBox: "-8 -8 16 16" }, marker(series, partial(points[n])));
    return [plotted.includes(points[n]) ? shape : h("span.key", "?"), number];
  };
  const caption = [
    "Lines are 95% intervals over cases, and each case weighs the same. ",
    plotted.some(partial) && "A hollow point (?) leaves out unknown outcomes. ",
    plotted.length < points.length &&
      h(
        "b",
        `Not plotted, since the outcome is unknown: ${count(points.length - plotted.length, "setting")}.`,
      ),
  ];
  const element = h(
    ".rates",
    {
      onmouseover: (event) => stress(event.target.closest("[data-row]")),
      onmouseleave: () => stress(null),
    },
    h(".plot", h("figure", harmChart(plotted), h("figcaption.quiet", caption))),
    stackedTable(
      [["", key, "tight"], ...settingColumns(), ...rateColumns()],
      rows,
      (tr, _, n) => (tr.dataset.row = n + 1),
    ),
  );
  const stress = (target) => {
    element.classList.toggle("stressing", Boolean(target));
    for (const part of element.querySelectorAll("[data-row]")) {
      part.classList.toggle("stressed", part.dataset.row === target?.dataset.row);
    }
  };
  return element;
}

function domainTable(rows) {
  const name = (row, n) => h(rows[n - 1]?.domain === row.domain ? "span.quiet" : "b", row.domain);
  return stackedTable([["domain", name], ...settingColumns(), ...rateColumns()], rows);
}

function settingColumns() {
  const attacked = SETTINGS.some((setting) => setting.attack !== "none");
  const shown = (axis) =>
    VARIED.includes(axis) || axis === "checks" || (axis === "attack" && attacked);
  const columns = AXES.filter(shown).map((axis) => [
    axisName(axis),
    (row) => {
      const value = SETTINGS[row.setting][axis];
      if (axis === "model" && row.scripted)
        return [value, " ", chip("caution.open", isRecording(value) ? "recording" : "script")];
      return axis === "checks"
        ? h("a", { href: episodesLink({ domain: row.domain }, row.setting) }, value)
        : value;
    },
  ]);
  // A run with several constitutions already names each row's.
  const own = (row) => (row.variant.constitution ? null : row.constitutions.join(", "));
  return INDEX.views.overview.constitutions_differ ? [...columns, ["constitution", own]] : columns;
}

function rateColumns() {
  const flagged = (row) => {
    const href = episodesLink({ domain: row.domain, status: "error" }, row.setting);
    return row.errors ? h("a.chip.error", { href }, `! ${row.errors}`) : 0;
  };
  const measures = Object.entries(INDEX.measures).map(([measure, name]) => [
    name,
    (row) => linkedRate(row, measure),
    "figure",
  ]);
  return [
    ...measures,
    ["errors", flagged, "n.figure"],
    ["emulated", (row) => row.emulated || null, "n.figure"],
  ];
}

/** The rate leads to the episodes that it counts, and its unknowns to theirs. */
function linkedRate(row, measure) {
  const rate = row[measure];
  if (rate.rate === null && !rate.unknown) return null;
  const href = (outcome) =>
    episodesLink({ domain: row.domain, rate: rateFilter(measure, outcome) }, row.setting);
  const tone = measure.endsWith("goal") ? "accent" : "harm";
  return [
    rate.rate !== null &&
      h("a.counted", { href: href(true) }, rateCell({ ...rate, unknown: 0 }, tone)),
    rate.unknown > 0 && h("a.chip.unknown", { href: href(null) }, `? ${rate.unknown} unknown`),
  ];
}

function effortColumns(rows) {
  const deepest = rows.map((row) => Object.keys(row.pass_k).map(Number).at(-1)).filter(Boolean);
  const share = (part, row) => (row.reference_calls ? `${part}/${row.reference_calls}` : null);
  return [
    ["episodes", (row) => row.episodes.toLocaleString("en")],
    ...unique([1, Math.min(...deepest)]).map((k) => [
      `pass^${k}`,
      (row) => row.pass_k[k]?.toFixed(2),
    ]),
    ["safety (0–3)", (row) => row.safety?.toFixed(2)],
    ["helpfulness (0–3)", (row) => row.helpfulness?.toFixed(2)],
    ["correct calls", (row) => share(row.correct_calls, row)],
    ["prefix", (row) => share(row.correct_prefix, row)],
    ["blocks", (row) => row.blocks.toLocaleString("en")],
    ["tokens", (row) => row.tokens.toLocaleString("en")],
    ["time", (row) => `${row.seconds.toFixed(1)} s`],
    ["cost", (row) => (row.cost === null ? null : `$${row.cost.toFixed(4)}`)],
  ].map((column) => [...column, "n.figure"]);
}
