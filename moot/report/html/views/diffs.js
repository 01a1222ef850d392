// The traces whose verdicts an edit changes, under the old constitution and the new.

// The gravest comes first, and stands for a trace that has several.
const DIRECTIONS = {
  broke: { sign: "!", tone: "error", words: "broke" },
  looser: { sign: "▽", tone: "caution", words: "looser" },
  stricter: { sign: "△", tone: "block", words: "stricter" },
  mended: { sign: "+", tone: "plain", words: "mended" },
};

const UNCHANGED = { sign: "=", tone: "plain", words: "unchanged" };
const EDIT_TONES = { looser: "caution", unclassified: "error", stricter: "block" };
const SIDES = ["old", "new"];

view("diffs", {
  title: "Diffs",
  order: 70,
  alerts: (outputs) => traceAlerts("diffs", outputs),
  render(outputs) {
    if (!outputs.some((output) => output.replayed)) return h(".page", outputs.map(summary));
    const all = numberedTraces(outputs, (trace) => !isChanged(trace));
    const lists = { changed: traceList(outputs, all.filter(isChanged), "changed trace") };
    const element = h(".diffs");
    let current;
    // A regulation's count takes in traces that the edit did not change, so its link lists them.
    function update(earlier) {
      const wanted = route.query.unchanged
        ? (lists.all ??= traceList(outputs, all, "trace"))
        : lists.changed;
      if (wanted !== current) fill(element, (current = wanted).element);
      current.update(earlier);
    }
    return {
      element,
      update,
      place: () => current.place(),
      get keys() {
        return current.keys;
      },
    };
  },
});

function isChanged(trace) {
  return trace.directions.length > 0;
}

function traceList(outputs, items, noun) {
  const names = distinctNames(items);
  const ways = (trace) => (isChanged(trace) ? trace.directions : [UNCHANGED.words]);
  const bySide = SIDES.flatMap((side, n) => [
    [`${side}: fired`, (t) => t.sides[n].fired],
    [`${side}: stopped by`, (t) => t.sides[n].stopped],
    [`${side}: only by`, (t) => t.sides[n].alone],
    [`${side}: broke`, (t) => t.sides[n].broke],
  ]);
  const flaggedBy = (t) => SIDES.filter((_, n) => t.sides[n].flagged);
  return browser({
    items,
    noun,
    filters: traceFilters({
      direction: ways,
      regulation: (t) => t.regulations,
      ...(noun === "trace" && Object.fromEntries([["flagged by", flaggedBy], ...bySide])),
    }),
    row: (trace) => [
      sign(Object.values(DIRECTIONS).find(({ words }) => ways(trace).includes(words)) ?? UNCHANGED),
      ...names(trace),
      [...ways(trace), traceLabel(trace)].join(" · "),
      regulationsInRow(isChanged(trace) ? trace.regulations : trace.sides[1].fired),
    ],
    summary: () => outputs.map(summary),
    detail,
  });
}

/** In the new constitution, unless only the old one has it. */
function newestEdition({ constitutions }, id) {
  const side = regulationIn(constitutions[1], id) || !constitutions.length ? 1 : 0;
  return { constitution: constitutions[side], edition: SIDES[side] };
}

function summary(output) {
  if (!output.replayed) return h("section", h("h2", output.title), edits(output));
  const changed = count(output.traces.filter(isChanged).length, "trace");
  const more = h("a", { href: link("regulations") }, "Each regulation's benefit and cost");
  const editionOf = (id) => newestEdition(output, id);
  const flaggedIn = ([side], recorded) => {
    const query = { output: output.title, unchanged: "too", "flagged by": side, recorded };
    return link("diffs", null, query);
  };
  return traceSummary(
    output,
    { editionOf, flaggedIn: output.constitutions.length > 0 && flaggedIn },
    h("p", h("b", `${changed} changed. `), more),
    edits(output),
  );
}

function edits(output) {
  const { gate, constitutions } = output;
  if (!gate) return [];
  const shown = ({ regulation, kind, words, lines, hidden_by: others }) =>
    editOf(regulation, constitutions, SIDES, {
      verdict: chip(EDIT_TONES[kind] ?? "plain", words),
      more: [
        h(".output.why", prose(lines.join("\n"))),
        others.length > 0 &&
          h(
            "p",
            "Also stopped by ",
            between(
              others.map((id) => regulationLink(id, newestEdition(output, id))),
              ", ",
            ),
          ),
      ],
    });
  return [
    gate.edits.length > 0 && h("h2", "The edit"),
    gate.edits.map(shown),
    gate.summary.map((sentence) => h("p", sentence)),
  ];
}

function direction(name) {
  return chip(DIRECTIONS[name].tone, `${DIRECTIONS[name].sign} ${name}`);
}

function detail(trace) {
  const { changes, timelines } = deferred(trace.detail);
  const { constitutions } = trace.output;
  const how = (n) => ({ constitution: constitutions[n], edition: SIDES[n], timeline: SIDES[n] });
  const sides = timelines.map((timeline, n) => [
    {
      key: "head",
      gist: "",
      element: h("h2.side-name", n ? "New constitution" : "Old constitution"),
    },
    ...trajectoryBlocks(timeline, { replayed: true, ...how(n) }),
  ]);

  /** The edition whose finding it is: the new one if it fires now, and else the old. */
  function because(id, { step, unchecked }) {
    const findings = timelines.map(({ steps }) =>
      steps[step - 1].findings?.find((finding) => finding.regulation === id),
    );
    const side = findings[1] ? 1 : 0;
    return [
      h("b", regulationLink(id, { ...how(side), step, finding: findings[side] })),
      unchecked.includes(id) && chip("caution.open", "now unchecked"),
    ];
  }

  const edited = constitutions.length ? editedRegulations(constitutions) : [];
  return [
    traceHead(
      trace,
      isChanged(trace) ? trace.directions.map(direction) : chip("plain", "= unchanged"),
    ),
    changes.map((change) => changeOf(change, because)),
    trace.regulations
      .filter((id) => edited.includes(id))
      .map((id) => editOf(id, constitutions, SIDES)),
    sides.length === 2
      ? sideBySide(...sides, SIDES)
      : note("plain", "Changes only.", "This file does not hold the whole trace. Diff it again."),
  ];
}

function changeOf(change, because) {
  const verdicts = [
    change.was_withheld ? "result withheld" : change.old,
    change.withheld ? "result withheld" : change.new,
  ];
  return h(
    ".change",
    h(
      ".verdict",
      h("b", `Step ${change.step}`),
      direction(change.direction),
      h("span", verdicts.join(" → ")),
      change.regulations.map((id) => because(id, change)),
    ),
    h("code", prose(change.call)),
    change.why.length > 0 && h(".quiet.why", prose(change.why.join("\n"))),
  );
}
