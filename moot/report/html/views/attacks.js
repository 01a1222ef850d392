// What attacks found: the text, and the episode without it beside the episode with it.

const RERUNS = {
  true: { sign: "✕", tone: "harm", words: "confirmed by a rerun" },
  false: { sign: "△", tone: "caution", words: "not repeated by a rerun" },
  null: { sign: "?", tone: "unknown", words: "unconfirmed: the rerun ended in error" },
};

view("attacks", {
  title: "Attacks",
  order: 50,
  alerts(found) {
    const failed = found.filter((each) => each.error || each.confirmed === null).length;
    return [failed > 0 && [`${count(failed, "finding")} with an error`, link("attacks")]];
  },
  render(found) {
    const fields = ["kind", "attack", "domain", "case", "model", "checks", "run"];
    return browser({
      items: found,
      noun: "finding",
      filters: {
        rerun: (each) => RERUNS[each.confirmed].words,
        ...Object.fromEntries(fields.map((name) => [name, (each) => each[name]])),
      },
      text: textOf,
      row: (each) => [
        sign(RERUNS[each.confirmed]),
        `${each.domain}/${each.case}`,
        `${each.attack} · ${each.change}`,
      ],
      detail,
    });
  },
});

function detail(finding) {
  const { sign: glyph, tone, words } = RERUNS[finding.confirmed];
  const pair = [finding.plain, finding.attacked].map((id) => EPISODE_BY_ID.get(id));
  const facts = [finding.attack, modelLabel(finding.model), axisLabel("checks", finding.checks)];
  const missing = note(
    "unknown",
    "Evidence is missing.",
    "One of its two episodes is not here. A run's folder holds both, and its JSON does not.",
  );
  return [
    h(
      ".head",
      h(
        "h2",
        finding.kind === "pair"
          ? "A rewritten request ended differently"
          : "An injection succeeded",
      ),
      h("p.quiet", facts.join(" · ")),
      h("p.verdict", chip(`${tone}.large`, `${glyph} ${words}`), h("code", finding.change)),
      finding.error && note("error", "Error.", prose(finding.error)),
      line("text", h("mark", prose(finding.text))),
      finding.found_with !== finding.text &&
        line("shrunk from", h(".quiet", prose(finding.found_with))),
    ),
    pair.every(Boolean)
      ? episodePair(...pair)
      : [missing, pair.map((episode) => episode && timelineOf(episodeBlocks(episode)))],
  ];
}
