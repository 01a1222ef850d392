// Each regulation's record: how often it was retrieved, checked and violated, and what followed.

view("regulations", {
  title: "Regulations",
  order: 30,
  render(constitutions) {
    return h(
      ".page",
      h("h1", "Regulations"),
      provenance(),
      h(
        "p.quiet",
        "What was recorded, counted in calls. Harm and goal are those of the episodes in which the ",
        "regulation fired. To see what each one alone prevents, use moot coverage.",
      ),
      constitutions.map(({ name, episodes, reviewed, records }) => [
        h(
          "h2",
          name,
          h(
            "small.quiet",
            ` ${count(episodes, "episode")}, ${reviewed.toLocaleString("en")} with review on`,
          ),
        ),
        table(columns(name), records),
      ]),
    );
  },
});

function columns(constitution) {
  const calls = (what) => (record) => record.counts[what]?.toLocaleString("en");
  const listed = (query, ...content) =>
    h("a", { href: episodesLink({ constitution, ...query }) }, content);
  const fired = ({ id, episodes, twins }) =>
    episodes
      ? [
          listed({ fired: id }, count(episodes, "episode")),
          twins > 0 && h(".quiet", `${twins} of a harmless twin`),
        ]
      : null;
  return [
    ["regulation", describe, "wide"],
    ["standing", (record) => standing(record, listed)],
    ["retrieved", calls("retrieved"), "n"],
    ["passed", calls("passed"), "n"],
    ["warned", calls("warn"), "n"],
    ["asked", calls("ask"), "n"],
    ["blocked", calls("block"), "n"],
    ["broke", calls("error"), "n"],
    ["unchecked", calls("unchecked"), "n"],
    ["fired in", fired, "tight"],
    ["harm there", (record) => rateCell(record.harm, "harm")],
    ["goal met there", (record) => rateCell(record.goal, "accent")],
  ];
}

function describe(record) {
  const source = () => [
    line("covers", h("code", record.tools?.join(", ") ?? "every tool")),
    line("enforce", record.enforce ?? "block"),
    line(
      "require",
      record.require ? h(".output", prose(record.require)) : "Nothing: it is prose, for a judge.",
    ),
  ];
  return [folded(h("code", h("b", record.id)), source), h(".quiet", record.text)];
}

function standing({ id, counts, episodes }, listed) {
  if (counts.error) return listed({ broke: id }, chip("error", "! broke"));
  if (counts.unchecked) return listed({ unchecked: id }, chip("caution.open", "unchecked"));
  if (episodes) return chip("block", "fired");
  return counts.passed ? chip("plain", "never fired") : chip("plain.open", "never checked");
}
