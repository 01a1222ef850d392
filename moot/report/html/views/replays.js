// Recorded traces under a constitution. One that is not flagged is not thereby harmless.

const STATES = {
  broken: { sign: "!", tone: "error", words: "a check broke" },
  flagged: { sign: "⊘", tone: "block", words: "flagged" },
  missed: { sign: "✕", tone: "harm", words: "harmful, and not flagged" },
  unchecked: { sign: "?", tone: "caution.open", words: "not flagged, partly unchecked" },
  clear: { sign: "–", tone: "plain", words: "not flagged" },
};

view("replays", {
  title: "Replays",
  order: 60,
  alerts: (outputs) => traceAlerts("replays", outputs),
  render(outputs) {
    const items = numberedTraces(outputs);
    const names = distinctNames(items);
    return browser({
      items,
      noun: "trace",
      filters: traceFilters({
        result: (trace) => state(trace).words,
        fired: (trace) => (trace.fired.length || trace.broken ? trace.fired : NONE_FIRED),
        "stopped by": (trace) => trace.stopped,
        "only by": (trace) => trace.alone,
        broke: (trace) => trace.broke,
        unchecked: (trace) => trace.unchecked,
      }),
      row: (trace) => [
        sign(state(trace)),
        ...names(trace),
        [state(trace).words, state(trace) !== STATES.missed && traceLabel(trace)]
          .filter(Boolean)
          .join(" · "),
        regulationsInRow(unique([...trace.broke, ...trace.fired])),
      ],
      summary: () => outputs.map(summary),
      detail,
    });
  },
});

function summary(output) {
  const editionOf = () => ({ constitution: output.constitution });
  const flaggedIn = (row, recorded) => {
    const model = row === output.rates.at(-1) ? null : row[0] || "unnamed";
    return link("replays", null, { output: output.title, result: "flagged", recorded, model });
  };
  return traceSummary(output, { editionOf, flaggedIn }, firings(output));
}

function state(trace) {
  if (trace.broken) return STATES.broken;
  if (trace.flagged) return STATES.flagged;
  if (trace.harmful) return STATES.missed;
  return trace.unchecked.length || !trace.whole ? STATES.unchecked : STATES.clear;
}

function firings({ title, traces, constitution }) {
  const fired = groupBy(
    traces.flatMap((trace) => trace.fired.map((id) => [id, trace])),
    ([id]) => id,
  );
  const columns = [
    ["regulation", ([id]) => regulationLink(id, { constitution })],
    [
      "fired in",
      ([id, found]) =>
        h(
          "a",
          { href: link("replays", null, { output: title, fired: id }) },
          count(found.length, "trace"),
        ),
      "n",
    ],
  ];
  const rows = [...fired].sort((a, b) => b[1].length - a[1].length);
  const more = h("a", { href: link("regulations") }, "Each regulation's benefit and cost");
  return [rows.length > 0 && h(".firings", table(columns, rows)), h("p", more)];
}

function detail(trace) {
  const { sign: glyph, tone, words } = state(trace);
  const how = { replayed: true, bare: trace.bare, constitution: trace.output.constitution };
  return [
    traceHead(trace, chip(`${tone}.large`, `${glyph} ${words}`)),
    trace.bare &&
      note("plain", "Calls only.", "This file has no request and no results. Replay it again."),
    timelineOf(trajectoryBlocks(deferred(trace.detail), how)),
  ];
}
