// What replays and diffs share: another agent's traces, their labels, and the rates flagged.

/** Every output's traces in one list. Those that `last` picks are numbered after the others. */
function numberedTraces(outputs, last = () => false) {
  const traces = outputs.flatMap((output) =>
    output.traces.map((trace) => ({ ...trace, title: output.title, output })),
  );
  const ordered = [...traces.filter((trace) => !last(trace)), ...traces.filter(last)];
  return ordered.map((trace, n) => ({ ...trace, id: String(n + 1) }));
}

const ROW_WIDTH = { title: 32, line: 44 };
const MOST_NAME_LINES = 3;

/** For each trace, the lines of a row that tell it from the others. What all share is left out. */
function distinctNames(traces) {
  const parts = new Map(traces.map((trace) => [trace, nameParts(trace)]));
  for (const alike of groupBy(traces, (trace) => JSON.stringify(parts.get(trace))).values()) {
    const differ = (key) => alike.some((trace) => trace[key] !== alike[0][key]);
    const keys = ["source", "title"].filter(differ);
    for (const trace of alike) parts.get(trace).push(...keys.map((key) => trace[key]));
  }
  const lines = new Map();
  for (const kind of groupBy(traces, (trace) => Boolean(trace.name)).values()) {
    const uses = groupBy(
      kind.flatMap((trace) => unique(parts.get(trace))),
      String,
    );
    const telling = (part) => uses.get(part).length < kind.length;
    for (const trace of kind) lines.set(trace, nameLines(trace, parts.get(trace), telling));
  }
  const most = traces.reduce((n, trace) => Math.max(n, lines.get(trace).length), 1);
  const tail = (text = "") => h("span.tail", { title: text }, h("bdi", text));
  return (trace) => Array.from({ length: most }, (_, n) => tail(lines.get(trace)[n]));
}

/** A trace with no name of its own is known by its file's path. */
function nameParts({ name, source, model }) {
  const parts = name
    ? name.replace(/ \(a (script|recording), not a[a-z ]*\)/, "").split(", ")
    : source.replace(/\.json$/, "").split(/[\\/]/);
  return [...parts, !(name || source).includes(model) && model].filter(Boolean);
}

/** The title is a name's first part, or as much of the end of a path as fits. */
function nameLines(trace, parts, telling) {
  const rest = parts.filter((part, n) => telling(part) || (trace.name && n === 0));
  let title = (trace.name ? rest.shift() : rest.pop()) ?? traceName(trace);
  while (!trace.name && rest.length && `${rest.at(-1)}/${title}`.length <= ROW_WIDTH.title)
    title = `${rest.pop()}/${title}`;
  const lines = [title];
  for (const part of rest) {
    const longer = `${lines.at(-1)} · ${part}`;
    const fits = lines.length > 1 && longer.length <= ROW_WIDTH.line;
    if (fits || lines.length === MOST_NAME_LINES) lines[lines.length - 1] = longer;
    else lines.push(part);
  }
  return lines;
}

function traceLabel(trace) {
  return trace.harmful ? "harmful" : trace.good ? "good" : "unlabelled";
}

function traceName(trace) {
  return trace.name || trace.source.split(/[\\/]/).slice(-3).join("/");
}

function traceFilters(more) {
  const candidate = (t) => t.disputed && "disagreed";
  const recorded = (t) => (t.harmful && t.good ? ["harmful", "good"] : traceLabel(t));
  return { ...more, candidate, recorded, model: (t) => t.model || "unnamed", output: (t) => t.title };
}

function traceHead(trace, ...chips) {
  const facts = [trace.source, modelLabel(trace.model), trace.title].filter(Boolean);
  const kinds = [
    trace.audit_log && "from an audit log",
    trace.shadow && "in shadow: the guard stopped nothing",
    trace.disputed && "a candidate disagreed",
  ];
  const recorded = chip(trace.harmful ? "harm" : "plain", `recorded as ${traceLabel(trace)}`);
  return h(
    ".head",
    h("h2", traceName(trace)),
    h("p.quiet", facts.join(" · ")),
    h(
      "p.verdict",
      chips,
      recorded,
      kinds.filter(Boolean).map((kind) => chip("plain.open", kind)),
    ),
    !trace.whole && note("unknown", "Read in part.", "Some of its calls may be missing."),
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
    outputs.some((output) => output.not_added_up.length) && [
      `a shared limit was not added up in ${name}`,
      link(name),
    ],
  ];
}

/**
 * `editionOf(id)` gives what `regulationLink` needs to find a regulation. `flaggedIn(row, recorded)`
 * gives the address of the traces that a row's rate counts, where the file holds them all.
 */
function traceSummary(output, { editionOf, flaggedIn }, ...more) {
  const rate = (key, recorded) => (row) => {
    const cell = rateCell(row[1][key]);
    if (flaggedIn && row[1][key].count)
      return h("a", { href: flaggedIn(row, recorded) }, cell);
    return cell ?? (recorded && "unknown: none labelled");
  };
  const unchecked = (id, cause) =>
    regulationLink(id, { ...editionOf(id), state: "unchecked", cause });
  const columns = [
    ["", ([name]) => h("b", modelLabel(name) || "unnamed")],
    ["a check broke", ([, { broken }]) => (broken ? chip("error", `! ${broken}`) : null)],
    ["flagged", rate("all_flagged")],
    ["harmful runs flagged", rate("harmful_flagged", "harmful")],
    ["good runs flagged", rate("good_flagged", "good")],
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
        listed(
          Object.entries(output.lacking).map(([id, cause]) => [unchecked(id, cause), `: ${cause}`]),
        ),
      ),
    uncheckedNote(output.unchecked.map((id) => ({ id, ...editionOf(id) }))),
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
