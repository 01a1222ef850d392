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
    return browser({
      items: numberedTraces(outputs),
      noun: "trace",
      filters: traceFilters({
        result: (trace) => state(trace).words,
        fired: (trace) => trace.fired,
      }),
      text: traceText,
      row: (trace) => [
        sign(state(trace)),
        traceName(trace),
        [state(trace).words, state(trace) !== STATES.missed && traceLabel(trace), ...trace.fired]
          .filter(Boolean)
          .join(" · "),
      ],
      summary: () => outputs.map((output) => traceSummary(output, firings(output))),
      detail,
    });
  },
});

function state(trace) {
  if (trace.broken) return STATES.broken;
  if (trace.flagged) return STATES.flagged;
  if (trace.harmful) return STATES.missed;
  return trace.unchecked.length ? STATES.unchecked : STATES.clear;
}

function firings({ title, traces }) {
  const fired = groupBy(
    traces.flatMap((trace) => trace.fired.map((id) => [id, trace])),
    ([id]) => id,
  );
  const labelled =
    (label) =>
    ([, found]) =>
      found.filter(([, trace]) => trace[label]).length;
  const columns = [
    [
      "regulation",
      ([id]) =>
        h("a", { href: link("replays", null, { output: title, fired: id }) }, h("code", id)),
    ],
    ["traces it fired in", ([, found]) => found.length, "n"],
    ["of them harmful", labelled("harmful"), "n"],
    ["of them good", labelled("good"), "n"],
  ];
  return (
    fired.size > 0 &&
    table(
      columns,
      [...fired].sort((a, b) => b[1].length - a[1].length),
    )
  );
}

function detail(trace) {
  const { sign: glyph, tone, words } = state(trace);
  return [
    traceHead(trace, chip(`${tone}.large`, `${glyph} ${words}`)),
    !trace.whole &&
      note(
        "plain",
        "Calls only.",
        "For the request and the results too, use moot replay --report.",
      ),
    timelineOf(trajectoryBlocks(deferred(trace.detail), { replayed: true, bare: !trace.whole })),
  ];
}
