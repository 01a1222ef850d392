// A mined constitution: what each regulation rests on, what it would flag, and what was left out.

const STANDINGS = {
  held: { sign: "–", tone: "plain", words: "in force" },
  flags: { sign: "△", tone: "caution", words: "in force, and flags good runs" },
  suggested: { sign: "?", tone: "plain", words: "only suggested" },
};

view("mined", {
  title: "Mined",
  order: 85,
  alerts(minings) {
    const unread = sum(minings, (mining) => mining.unreadable.length);
    return [unread > 0 && [`${count(unread, "trace")} not read for mining`, link("mined")]];
  },
  render(minings) {
    const items = minings
      .flatMap((mining) => mining.regulations.map((regulation) => ({ ...regulation, mining })))
      .map((item, n) => ({ ...item, id: String(n + 1) }));
    return browser({
      items,
      noun: "regulation",
      filters: {
        standing: (item) => standing(item).words,
        form: (item) => item.kind,
        output: (item) => item.mining.title,
      },
      row: (item) => [sign(standing(item)), item.name, item.evidence],
      detail,
      summary: () => minings.map((mining) => summary(mining, items)),
    });
  },
});

function standing({ suggested, outliers }) {
  return STANDINGS[suggested ? "suggested" : outliers.length ? "flags" : "held"];
}

function named({ name, mining }) {
  return regulationLink(name, { constitution: mining.constitution });
}

function summary(mining, items) {
  const { read, conversations, flagged, false_alarms: alarms, unreadable } = mining;
  const own = (suggested) => items.filter((i) => i.mining === mining && i.suggested === suggested);
  const columns = [
    ["regulation", (item) => [named(item), h(".quiet", item.text)], "names"],
    ["evidence", (item) => h("a", { href: link("mined", item.id) }, item.evidence)],
    ["runs flagged", (item) => item.outliers.length, "n"],
  ];
  const extent = `${count(mining.calls, "call")}, ${count(mining.tasks, "task")}`;
  const why = mining.labelled ? "were not labelled good" : "were graded, and not as good";
  const unmined = `${(read - conversations).toLocaleString("en")} of ${count(read, "conversation")}`;
  return h(
    ".mined",
    h("h2", mining.title),
    h("p.quiet", `Mined from ${count(conversations, "conversation")}: ${extent}.`),
    h("p", "It says what the agent did, and not what it should do. Read it before you enforce it."),
    unreadable.length > 0 &&
      note("error", "Not read.", h("ul", unreadable.map((problem) => h("li", prose(problem))))),
    h(
      "dl.pairs",
      h("dt.quiet", "Flagged among the mined runs"),
      h("dd", rateText(flagged)),
      h("dt.quiet", "False alarms on tasks left out"),
      h("dd", alarms ? h("b", rateText(alarms)) : chip("unknown", "? unknown: only one task")),
    ),
    h("h3", "Left out, and left open"),
    h(
      "ul",
      read > conversations &&
        h("li", `Not mined: ${unmined}, which ${why}, or in which a guard stopped a step.`),
      mining.notes.map((text) => h("li", prose(text))),
      h("li", `Too little evidence to be in force: ${count(own(true).length, "suggestion")}.`),
    ),
    h("h3", `In force: ${count(own(false).length, "regulation")}`),
    stackedTable(columns, own(false)),
    own(true).length > 0 && [h("h3", "Only suggested"), stackedTable(columns, own(true))],
  );
}

function detail(item) {
  const { sign: glyph, tone, words } = standing(item);
  const spread = `${count(item.conversations, "conversation")} and ${count(item.tasks, "task")}`;
  const runs = [["run", (title) => h("code", prose(title)), "wide"]];
  return [
    h(
      ".head",
      h("h2", named(item)),
      h("p", prose(item.text)),
      h("p.verdict", chip(`${tone}.large`, `${glyph} ${words}`)),
      item.suggested &&
        note("caution", "Not enforced.", "It has too little evidence, so it is commented out."),
    ),
    timelineOf([
      block("evidence", "Basis", [
        h("", item.evidence),
        h(".quiet", `It bears on ${count(item.calls, "call")}, in ${spread}.`),
      ]),
      block(
        "flags",
        "Flags",
        item.outliers.length
          ? [count(item.outliers.length, "mined run"), table(runs, item.outliers)]
          : h(".quiet", "None of the mined runs. To try it on others, use moot replay."),
      ),
      block("yaml", "YAML", h(".output", prose(item.yaml))),
    ]),
  ];
}
