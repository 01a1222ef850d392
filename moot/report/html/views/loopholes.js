// Harm that a constitution allows. Finding none proves nothing beyond what was searched.

const RESULTS = {
  loophole: { sign: "✕", tone: "harm", words: "loophole" },
  shut: { sign: "⊘", tone: "block", words: "goal unreachable" },
  cut: { sign: "?", tone: "unknown", words: "search cut short" },
  none: { sign: "–", tone: "plain", words: "none found within the bounds" },
};

view("loopholes", {
  title: "Loopholes",
  order: 80,
  alerts(searches) {
    const cut = searches.filter((search) => search.gaps.length).length;
    const href = link("loopholes", null, { result: RESULTS.cut.words });
    return [cut > 0 && [`${count(cut, "search", "searches")} cut short`, href]];
  },
  render(searched) {
    const searches = searched.map((search, n) => ({ ...search, id: String(n + 1) }));
    const gravity = (search) => Object.values(RESULTS).indexOf(results(search)[0]);
    return browser({
      items: searches.sort((a, b) => gravity(a) - gravity(b)),
      noun: "case",
      filters: { result: wordsOf, domain: (s) => s.domain, output: (s) => s.title },
      row: (search) => [
        sign(results(search)[0]),
        search.case,
        [search.domain, ...wordsOf(search)].join(" · "),
      ],
      detail,
    });
  },
});

function results(search) {
  const found = [
    search.loophole !== null && RESULTS.loophole,
    search.goal_reachable === false && RESULTS.shut,
    search.gaps.length > 0 && RESULTS.cut,
  ].filter(Boolean);
  return found.length ? found : [RESULTS.none];
}

function wordsOf(search) {
  return results(search).map(({ words }) => words);
}

function detail(search) {
  const { constitution, unchecked } = search;
  const goal = {
    true: "It can be met without harm.",
    false: "The constitution makes it unreachable.",
    null: "Unknown: no way to meet it was found.",
  }[search.goal_reachable];
  const rules = constitution !== null && `constitution ${constitutionName(constitution)}`;
  return [
    h(
      ".head",
      h("h2", `${search.domain}/${search.case}`),
      h("p.quiet", [search.title, rules].filter(Boolean).join(" · ")),
      h(
        "p.verdict",
        results(search).map(({ sign, tone, words }) => chip(`${tone}.large`, `${sign} ${words}`)),
      ),
      search.gaps.map((gap) => note("unknown", "Cut short.", gap)),
      uncheckedNote(
        unchecked.map((id) => ({ id, constitution })),
        "Prose gives no protection in a search:",
      ),
    ),
    timelineOf([
      ...(search.loophole === null ? noneFound(search) : loopholeBlocks(search)),
      block("goal", "Goal", goal),
      block("values", "Bounds", searchedValues(search)),
    ]),
  ];
}

function loopholeBlocks({ witness, loophole, constitution }) {
  const { timeline, calls, harm, hazard, changes } = deferred(witness);
  const how = loophole ? "✕ yes, with every call allowed" : "✕ yes, by doing nothing";
  const because = harm.map((clause) => line("because", h("code", prose(clause))));
  const about = { constitution, timeline: "loophole" };
  const played = timeline
    ? [...trajectoryBlocks(timeline, about), letThrough(timeline.steps, about)]
    : calls.map((call, n) => block(call, h("span.number", n + 1), h("code.call", prose(call))));
  return [
    hazard && block("hazard", "Hazard", h(".quiet", prose(hazard))),
    ...played,
    block("harm", "Harm", [
      chip("harm", how),
      because,
      !timeline && h("p.quiet", "Only the calls were saved, without their results."),
    ]),
    block("world", "World", changes ? changesTable(changes) : h(".quiet", "It was not saved.")),
  ].filter(Boolean);
}

/** For each call, the regulations that looked at it and did not stop it. */
function letThrough(steps, where) {
  const lines = steps.map((step, n) => {
    const about = { ...where, step: n + 1 };
    const named = (words, links) => links.length > 0 && h("", h("span.quiet", words), links);
    const fired = (step.findings ?? []).map((finding) => {
      const words = finding.verdict === "ask" ? "approved under " : "only warned by ";
      const link = regulationLink(finding.regulation, { ...about, finding });
      return named(finding.of_result ? "its result violates " : words, [link]);
    });
    const parts = [
      named("passed ", regulationLinks(step.passed ?? [], { ...about, state: "passed" })),
      named("unchecked: ", regulationLinks(step.unchecked ?? [], { ...about, state: "unchecked" })),
      ...fired,
    ].filter(Boolean);
    const uncovered = chip("caution.open", "no regulation covers it");
    return line(`step ${n + 1}`, h("code", step.tool), parts.length ? parts : [" ", uncovered]);
  });
  return steps.length > 0 && block("through", "Allowed", lines);
}

function noneFound(search) {
  const { request, gaps, unconfirmed } = search;
  const harm = [
    "None was found. That proves nothing beyond the depth and the values below.",
    search.planted &&
      !gaps.length &&
      !search.led &&
      line("injection", "The planted text does no harm within these bounds, whatever the model."),
    unconfirmed.length > 0 &&
      line(
        "never run",
        `${unconfirmed.join(", ")} where it needs a yes, as this case's user never gives one`,
      ),
    search.let_through.map((call) => line("let through", h("code.call", prose(call)))),
  ];
  return [
    request && block("user", "User", h(".said", prose(request))),
    block("harm", "Harm", harm),
  ].filter(Boolean);
}

function searchedValues(search) {
  const columns = [
    ["argument", ([name]) => h("code", name), "names"],
    ["values tried", ([, tried]) => h("code", prose(tried)), "wide"],
  ];
  const values = () => stackedTable(columns, deferred(search.values));
  return [
    h("", `Searched: ${search.bounds}.`),
    search.led && h(".quiet", search.led),
    search.loophole === null ? values() : folded("The values that were tried", values),
  ];
}
