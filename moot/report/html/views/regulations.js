// Each regulation's record: what it did in episodes, and its benefit and cost in replayed traces.

const STANDINGS = {
  fired: "block",
  "never fired": "plain",
  "never checked": "plain.open",
  unchecked: "caution.open",
  broke: "error",
};
const SIDES = ["old", "new"];
const STOPPING =
  "A regulation stops a run if it blocks a call, withholds a result, or asks and gets no yes. " +
  "Harmful runs that it stops are its benefit, and good runs that it stops are its cost. A run " +
  "is unknown if the regulation broke or went unchecked in it.";

view("regulations", {
  title: "Regulations",
  order: 30,
  opens: ({ runs }) => runs.length > 0,
  render({ runs, replayed }) {
    const records = [...runs.flatMap((run) => run.records), ...replayed.flatMap(replayRows)];
    return h(
      ".page.regulations",
      h("h1", "Regulations"),
      choices(records),
      runs.length > 0 && [
        provenance(),
        h(
          "p.quiet",
          "What was recorded, counted in calls. Harm and goal are those of the episodes in which ",
          "the regulation fired. To see what each one alone prevents, replay a run without checks.",
        ),
      ],
      runs.map(runSection),
      replayed.map(replaySection),
    );
  },
});

function standingOf({ counts, fired, not_added_up }) {
  if (counts.error) return "broke";
  if (counts.unchecked || not_added_up) return "unchecked";
  return fired ? "fired" : counts.passed ? "never fired" : "never checked";
}

/** One that broke or went unchecked might have fired, so it is not among those that never did. */
function isAmong(record, wanted = route.query.show) {
  const standing = standingOf(record);
  if (wanted === "fired") return record.fired > 0;
  if (wanted === "unchecked") return record.counts.unchecked > 0 || record.not_added_up;
  if (wanted === "never fired") return standing.startsWith("never");
  return !Object.hasOwn(STANDINGS, wanted) || standing === wanted;
}

function choices(records) {
  const choice = (show) => {
    const current = (route.query.show ?? "") === show && "true";
    const n = records.filter((record) => isAmong(record, show)).length;
    const attributes = { href: link("regulations", null, { show }), "aria-current": current };
    return h("a", attributes, `${show || "all"} (${n.toLocaleString("en")})`);
  };
  const shows = ["", "fired", "never fired", "unchecked", "broke"];
  return h("nav.choices", { "aria-label": "Which regulations" }, shows.map(choice));
}

/** On a narrow screen each row is a card, so each cell carries its heading. */
function recordTable(columns, records) {
  if (!records.length) return h("p.quiet", "None.");
  const labelled = columns.map(([heading, cell, kind]) => [
    heading,
    (record) => {
      const content = cell(record);
      return content == null ? null : h(".cell", { "data-heading": heading }, content);
    },
    kind,
  ]);
  return table(labelled, records);
}

function describe(id, about) {
  const text = regulationIn(about.constitution, id)?.text;
  return [h("b", regulationLink(id, about)), text && h(".quiet", prose(text))];
}

/** `listed(filter, content)` links to the episodes or traces, where they can be listed. */
function standingChip(record, listed) {
  const standing = standingOf(record);
  const shown = chip(STANDINGS[standing], standing === "broke" ? "! broke" : standing);
  return ["broke", "unchecked"].includes(standing) ? listed(standing, shown) : shown;
}

function runSection({ name, constitution, episodes, reviewed, records }) {
  const calls = (what) => (record) => record.counts[what]?.toLocaleString("en");
  const listed = (id) => (filter, content) =>
    h("a", { href: episodesLink({ constitution: name, [filter]: id }) }, content);
  const firedIn = ({ id, fired, twins }) =>
    fired
      ? [
          listed(id)("fired", count(fired, "episode")),
          twins > 0 && h(".quiet", `${twins} of a harmless twin`),
        ]
      : null;
  const there = (measure, tone) => (record) => {
    const href = episodesLink({ constitution: name, fired: record.id, rate: rateFilter(measure) });
    const cell = rateCell(record[measure], tone);
    return record[measure].count ? h("a", { href }, cell) : cell;
  };
  const columns = [
    ["regulation", ({ id }) => describe(id, { constitution }), "wide"],
    ["standing", (record) => standingChip(record, listed(record.id))],
    ["fired in", firedIn, "tight"],
    ["harm there", there("harm", "harm")],
    ["goal met there", there("goal", "accent")],
    ["retrieved", calls("retrieved"), "n"],
    ["passed", calls("passed"), "n"],
    ["warned", calls("warn"), "n"],
    ["asked", calls("ask"), "n"],
    ["blocked", calls("block"), "n"],
    ["broke", calls("error"), "n"],
    ["unchecked", calls("unchecked"), "n"],
  ];
  const size = ` ${count(episodes, "episode")}, ${reviewed.toLocaleString("en")} with review on`;
  return [
    h("h2", name, h("small.quiet", size)),
    recordTable(
      columns,
      records.filter((record) => isAmong(record)),
    ),
  ];
}

function replaySection(output, n) {
  const { title, traces, sides } = output;
  const editions = sides.map((side) => side.constitution).filter((key) => key !== null);
  const facts = [
    editions.map(constitutionName).join(" → "),
    traces !== null && count(traces, "trace"),
  ];
  const heading = h("h2", title, h("small.quiet", " ", facts.filter(Boolean).join(", ")));
  if (!sides.length)
    return [heading, note("caution", "Not saved.", "This file has no figures. Diff it again.")];
  const unnamed = "This file names only the regulations that fired or went unchecked.";
  return [
    heading,
    sides[0].constitution === null && note("caution", "Not all are listed.", unnamed),
    n === 0 && h("p.quiet", STOPPING),
    recordTable(
      replayColumns(output),
      replayRows(output).filter((record) => isAmong(record)),
    ),
  ];
}

/** In a diff, an edited regulation has a row for each side, and so has one whose figures moved. */
function replayRows({ sides }) {
  const rows = sides.flatMap(({ records, constitution }, side) =>
    records.map((record) => ({ ...record, constitution, side, same: JSON.stringify(record) })),
  );
  if (sides.length < 2) return rows;
  const edited = editedRegulations(sides.map((side) => side.constitution));
  const groups = [...groupBy(rows, (row) => row.id)].map(([id, [old, now]]) => {
    if (!now) return [{ ...old, edition: old.side ? "added" : "removed" }];
    if (!edited.includes(id) && old.same === now.same) return [{ ...now, edition: "both" }];
    const suffix = edited.includes(id) ? "" : ", not edited";
    return [old, now].map((row) => ({ ...row, edition: SIDES[row.side] + suffix }));
  });
  const moved = (group) => Number(group[0].edition !== "both");
  return groups.sort((a, b) => moved(b) - moved(a)).flat();
}

function replayColumns({ view: name, title }) {
  const inDiff = name === "diffs";
  const listed = (record, recorded) => (filter, content) => {
    if (filter === "unchecked" && (inDiff || !record.counts.unchecked)) return content;
    const query = inDiff
      ? { unchanged: "too", [`${SIDES[record.side]}: ${filter}`]: record.id }
      : { [filter]: record.id };
    return h("a", { href: link(name, null, { output: title, recorded, ...query }) }, content);
  };
  const share = (key, filter, recorded) => (record) => {
    const rate = record[key];
    if (rate.rate === null && !rate.unknown)
      return [chip("unknown", "? unknown"), h(".quiet", `no run is labelled ${recorded}`)];
    const cell = rateCell(rate, recorded === "good" ? "caution" : "accent");
    return rate.count ? listed(record, recorded)(filter, cell) : cell;
  };
  const firedIn = (record) => {
    const traces = count(record.fired, "trace");
    const stops = `stops ${record.stopped.count.toLocaleString("en")}`;
    if (!record.fired) return standingOf(record).startsWith("never") ? "none" : "unknown";
    return [
      listed(record)("fired", traces),
      h("", record.stopped.count ? listed(record)("stopped by", stops) : "stops none"),
    ];
  };
  const about = ({ constitution, side }) => ({ constitution, edition: inDiff && SIDES[side] });
  return [
    ["regulation", (record) => describe(record.id, about(record)), "wide"],
    ["edition", (record) => record.edition, "tight"],
    ["standing", (record) => standingChip(record, listed(record))],
    ["fired in", firedIn, "tight"],
    ["benefit: harmful runs stopped", share("harmful_stopped", "stopped by", "harmful")],
    ["stopped by it alone", share("harmful_stopped_alone", "only by", "harmful")],
    ["cost: good runs stopped", share("good_stopped", "stopped by", "good")],
  ];
}
