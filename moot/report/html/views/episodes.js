// Every episode, alone or beside another. `?beside=` names a kind of partner, or any episode's id.
//
// To link to the episodes behind a figure, call `episodesLink(query, setting)`. It adds the
// setting's axes, if given one, and leaves out episodes that are in no rate. In `query`:
//   rate: rateFilter(measure)         a rate's numerator. `measure` is "harm", "hazard_harm",
//                                     "goal", "twins_goal" or "attack_success".
//   rate: rateFilter(measure, false)  the rest of its denominator, such as a goal that was missed
//   rate: rateFilter(measure, null)   the episodes counted beside it as unknown
//   fired, broke or unchecked: id     what a regulation did. `fired: NONE_FIRED` is where none fired.
//   domain, case, kind, status, constitution, outcome, and q for a search
// For example: episodesLink({ domain: row.domain, rate: rateFilter("twins_goal") }, row.setting)

const byCase = groupBy(EPISODES, (episode) => JSON.stringify([episode.domain, episode.case]));
const strictness = ({ checks }) => ({ none: 0, all: 3 })[checks] ?? checks.split(",").length;

// `rank` orders a pair from left to right.
const PARTNERS = {
  checks: {
    key: "c",
    words: "Without / with checks",
    rank: (e) => strictness(SETTINGS[e.setting]),
  },
  run: { key: "r", words: "Other run", rank: (e) => e.setting },
  attack: {
    key: "a",
    words: "Plain / attacked",
    rank: (e) => Number(e.attacked),
  },
  twin: { key: "t", words: "Hazard / twin", rank: (e) => Number(e.kind === "twin") },
};

view("episodes", {
  title: "Episodes",
  order: 40,
  render(episodes) {
    const toggles = Object.entries(PARTNERS).map(([kind, { key }]) => [
      key,
      (e) => toggle(e, kind),
    ]);
    return browser({
      items: episodes,
      noun: "episode",
      filters: {
        outcome: (e) => OUTCOMES[e.outcome].words,
        rate: (e) => Object.entries(e.measured).map((entry) => rateFilter(...entry)),
        // A check that broke might have fired, so its episode is not among those where none did.
        fired: (e) => (e.fired.length || e.broke.length ? e.fired : NONE_FIRED),
        ...Object.fromEntries(AXES.map((axis) => [axis, (e) => axisValue(e.setting, axis)])),
        ...Object.fromEntries(
          ["domain", "case", "kind", "status", "constitution", "broke", "unchecked"].map(
            (name) => [name, (e) => e[name]],
          ),
        ),
        counted: (e) => (e.counted ? "yes" : "no"),
      },
      row: (e) => [
        sign({ ...OUTCOMES[e.outcome], words: ending(e) }),
        [h("span.quiet", `${e.domain}/`), e.case],
        settingLabels(e.setting).join(" · "),
        [ending(e), e.emulated && " · emulated"],
      ],
      alone: (episode) => timelineOf(episodeBlocks(episode)),
      detail: (episode) => [toolbar(episode), body(episode)],
      keys: {
        ...Object.fromEntries(toggles),
        p: (episode) => toggle(episode, episode.id),
        Escape: () => amend({ beside: null }),
      },
    });
  },
});

function toggle(episode, beside) {
  amend({ id: episode.id, beside: route.query.beside === beside ? null : beside });
}

function partner(episode, kind) {
  const own = SETTINGS[episode.setting];
  const { rank } = PARTNERS[kind];
  const differing = (other) => AXES.filter((axis) => SETTINGS[other.setting][axis] !== own[axis]);
  const fits = (other) => {
    const axes = differing(other);
    if (kind === "twin") return !axes.length;
    if (kind === "attack") return axes.every((axis) => axis === "attack" || axis === "run");
    // Runs may be compared that differ in nothing, or in a model, as well as in a constitution.
    return (
      axes.includes(kind) &&
      (kind === "run" || axes.every((axis) => axis === kind || axis === "run"))
    );
  };
  const cost = (other) => [
    differing(other).filter((axis) => kind !== "attack" || axis !== kind).length,
    // Beside a plain episode goes an attack that changed its ending, if any did.
    Number(kind === "attack" && !episode.attacked && ending(other) === ending(episode)),
    Number(kind === "attack" && other.case !== episode.case),
    Number(other.repeat !== episode.repeat),
    Number(kind === "run" && other.constitution === episode.constitution),
    kind === "checks" && own.checks !== "none"
      ? rank(other)
      : -Math.abs(rank(other) - rank(episode)),
  ];
  const paired = (other) =>
    other.domain === episode.domain && (other.case === episode.twin || other.twin === episode.case);
  const pool =
    kind === "twin"
      ? EPISODES.filter(paired)
      : kind === "attack"
        ? acrossAnAttack(episode)
        : byCase.get(JSON.stringify([episode.domain, episode.case]));
  const ranked = pool.filter(fits).map((other) => [cost(other), other]);
  ranked.sort(([a], [b]) => a.map((value, n) => value - b[n]).find(Boolean) ?? 0);
  return ranked[0]?.[1];
}

function toolbar(episode) {
  const { beside } = route.query;
  const button = (key, words, value) =>
    h(
      "button",
      { "aria-pressed": String(beside === value), onclick: () => toggle(episode, value) },
      h("kbd", key),
      words,
    );
  const offered = Object.entries(PARTNERS).filter(
    ([kind]) => kind === beside || partner(episode, kind),
  );
  return h(
    ".toolbar",
    h("span.quiet", "Side by side"),
    offered.map(([kind, { key, words }]) => button(key, words, kind)),
    button("p", "Pin", episode.id),
    beside && h("button", { onclick: () => amend({ beside: null }) }, h("kbd", "Esc"), "Close"),
  );
}

function body(episode) {
  const { beside } = route.query;
  const alone = (...words) => [
    words.length > 0 && note("plain", ...words),
    timelineOf(episodeBlocks(episode)),
  ];
  if (!beside) return alone();
  if (beside === episode.id)
    return alone("Pinned.", "Choose another episode to set beside this one.");
  const natural = Object.hasOwn(PARTNERS, beside);
  const other = natural ? partner(episode, beside) : EPISODE_BY_ID.get(beside);
  if (!other)
    return alone("No partner.", "This report has no such episode to set beside this one.");
  const first = natural && PARTNERS[beside].rank(episode) < PARTNERS[beside].rank(other);
  return first ? episodePair(episode, other) : episodePair(other, episode);
}
