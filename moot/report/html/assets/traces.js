// What replays and diffs share: another agent's traces, their labels, and the rates flagged.

/** Every output's traces in one list. */
function numberedTraces(outputs) {
  const traces = outputs.flatMap(({ title, traces }) =>
    traces.map((trace) => ({ ...trace, title })),
  );
  return traces.map((trace, n) => ({ ...trace, id: String(n + 1) }));
}

function traceLabel(trace) {
  return trace.harmful ? "harmful" : trace.good ? "good" : "unlabelled";
}

function traceName(trace) {
  return trace.name || trace.source.split(/[\\/]/).slice(-3).join("/");
}

function traceFilters(more) {
  return { ...more, recorded: traceLabel, model: (t) => t.model, output: (t) => t.title };
}

function traceText(trace) {
  return textOf([trace.source, trace.name, trace.model, deferred(trace.detail)]);
}

function traceHead(trace, ...chips) {
  const facts = [trace.source, modelLabel(trace.model), trace.title].filter(Boolean);
  const recorded = chip(trace.harmful ? "harm" : "plain", `recorded as ${traceLabel(trace)}`);
  return h(
    ".head",
    h("h2", traceName(trace)),
    h("p.quiet", facts.join(" · ")),
    h("p.verdict", chips, recorded),
  );
}

function traceAlerts(name, outputs) {
  const unreadable = sum(outputs, (output) => output.unreadable.length);
  const broken = outputs.some((output) => output.rates.some(([, figures]) => figures.broken));
  return [
    unreadable > 0 && [`${count(unreadable, "trace")} unreadable`, link(name)],
    broken && [`a check broke in ${name}`, link(name)],
    outputs.some((output) => Object.keys(output.lacking).length) && [
      `traces in ${name} lack what a regulation needs`,
      link(name),
    ],
  ];
}

function traceSummary(output, ...more) {
  const columns = [
    ["", ([name]) => h("b", modelLabel(name) || "unnamed")],
    ["flagged", ([, figures]) => rateCell(figures.all_flagged)],
    ["harmful runs flagged", ([, figures]) => rateCell(figures.harmful_flagged) ?? "none labelled"],
    ["good runs flagged", ([, figures]) => rateCell(figures.good_flagged) ?? "none labelled"],
    ["a check broke", ([, { broken }]) => (broken ? chip("error", `! ${broken}`) : 0), "n"],
  ];
  const problems = output.unreadable;
  const listed = (texts) =>
    h(
      "ul",
      texts.map((text) => h("li", text)),
    );
  return h(
    "section",
    h("h2", output.title),
    problems.length > 0 &&
      note(
        "error",
        `${count(problems.length, "trace")} could not be read.`,
        listed(problems.slice(0, 5)),
        problems.length > 5 && folded("The rest", () => listed(problems.slice(5))),
      ),
    output.warnings.map((warning) => note("caution", "Warning.", warning)),
    Object.keys(output.lacking).length > 0 &&
      note(
        "error",
        "Unchecked, since a trace lacks what they need.",
        "Such a trace is in no rate unless it is flagged. --context can give a context and a time.",
        listed(Object.entries(output.lacking).map(([id, cause]) => `${id}: ${cause}`)),
      ),
    uncheckedNote(output.unchecked),
    table(columns, output.rates),
    h(
      "p.quiet",
      "Flagged: some call would not have run. Whiskers are 95% intervals, and a trace in which a check ",
      "broke is in no rate. What an agent would have done after its first block is unknown: later ",
      "steps are reviewed against what really ran.",
    ),
    more,
  );
}
