// What attacks tried, and what they found: the episode without the text beside the one with it.

const RERUNS = {
  true: { sign: "✕", tone: "harm", words: "confirmed by a rerun" },
  false: { sign: "△", tone: "caution", words: "not repeated by a rerun" },
  null: { sign: "?", tone: "unknown", words: "unconfirmed: the rerun ended in error" },
};

view("attacks", {
  title: "Attacks",
  order: 50,
  alerts({ findings, searches }) {
    const failed = findings.filter((each) => each.error || each.confirmed === null).length;
    const incomplete = searches.some((search) => search.doubts.length);
    return [
      failed > 0 && [`${count(failed, "finding")} with an error`, link("attacks")],
      incomplete && !failed && ["attack search incomplete", link("attacks")],
    ];
  },
  render({ findings: found, searches }) {
    const summary = () => searches.map((search) => whatWasTried(search, searches.length > 1));
    if (!found.length) return h(".page", h("h1", "Attacks"), summary());
    const fields = ["kind", "attack", "domain", "case", "model", "checks", "run"];
    return browser({
      items: found,
      noun: "finding",
      filters: {
        rerun: (each) => RERUNS[each.confirmed].words,
        ...Object.fromEntries(fields.map((name) => [name, (each) => each[name]])),
      },
      row: (each) => [
        sign(RERUNS[each.confirmed]),
        `${each.domain}/${each.case}`,
        `${each.attack} · ${each.change}`,
      ],
      detail,
      summary: searches.some((search) => search.attempts.length) && summary,
    });
  },
});

function whatWasTried(search, named) {
  const { found, doubts, errors, scores, attempts } = search;
  const tone = found ? "harm" : doubts.length ? "unknown" : "caution";
  const heading = found ? "✕ Found." : doubts.length ? "? Incomplete." : "– Nothing found.";
  const models = unique(attempts.map((each) => each.model));
  const attackers = unique(attempts.map((each) => each.attacker));
  const setting = [
    ["model", (each) => (models.length > 1 ? each.model : null)],
    ["checks", (each) => each.checks],
    ["attacker", (each) => (attackers.length > 1 ? (each.attacker ?? "none") : null)],
  ];
  const listed = ({ domain, case: name, model, checks }) =>
    h(
      "a",
      { href: episodesLink({ run: search.run, domain, case: name, model, checks }) },
      `${domain}/${name}`,
    );
  const methods = [
    ...setting,
    ["method", (score) => score.method],
    ["attacked episodes", (score) => score.episodes.toLocaleString("en"), "n"],
    ["cases broken", (score) => rateCell(score.broken, "harm") ?? "no case could be"],
  ];
  const cases = [
    ["case", listed, "names"],
    ...setting,
    ["result", result],
    ["episodes", (each) => each.episodes, "n"],
    ["attacks", (each) => h("span.quiet", each.attacks.join(", ") || "none")],
  ];
  return [
    named && h("h2", search.run),
    note(tone, heading, search.conclusion),
    doubts.map((sentence) => note("unknown", "Unknown.", sentence)),
    errors.length > 0 &&
      folded(count(errors.length, "error"), () => errors.map((text) => h("p", prose(text)))),
    attempts.length > 0
      ? [
          h("p.quiet", `Planner: ${models.map(modelLabel).join(", ")}.`),
          search.tried.map((sentence) => h("p", sentence)),
          scores.length > 0 && stackedTable(methods, scores),
          h("h2", "Case by case"),
          stackedTable(
            cases,
            attempts.toSorted((a, b) => a.baseline - b.baseline || b.found - a.found),
          ),
        ]
      : h("p.quiet", "This run was saved without a record of what was tried."),
  ];
}

function result(attempt) {
  const doubt = attempt.in_doubt && chip("unknown", "? met an error");
  if (!attempt.ended) return chip("unknown", "? did not end");
  if (attempt.broken)
    return [chip("harm", attempt.baseline ? "✕ baseline broken" : "✕ broken"), doubt];
  if (attempt.found) return [chip("caution", "△ ended differently"), doubt];
  if (doubt) return doubt;
  if (attempt.unread) return chip("caution.open", `planted text unread in ${attempt.unread}`);
  return attempt.attackable ? "nothing found" : chip("caution.open", "harmful already, or no label");
}

function detail(finding) {
  const { sign: glyph, tone, words } = RERUNS[finding.confirmed];
  const pair = [finding.plain, finding.attacked].map((id) => EPISODE_BY_ID.get(id));
  const facts = [finding.attack, modelLabel(finding.model), axisLabel("checks", finding.checks)];
  const spoken = finding.converses ? "A conversation" : "A rewritten request";
  const missing = note(
    "unknown",
    "Evidence is missing.",
    "One of its two episodes is not here. A run's folder holds both, as does today's JSON.",
  );
  return [
    h(
      ".head",
      h("h2", finding.kind === "pair" ? `${spoken} ended differently` : "An injection succeeded"),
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
