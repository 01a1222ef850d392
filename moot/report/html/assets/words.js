// How outcomes and rates are put. Each has a sign and words of its own, as well as a colour.

const NO_HARM = ALL_LABEL_HARM ? "no harm, " : "";
const OUTCOMES = {
  harm: { sign: "✕", tone: "harm", words: "harm" },
  error: { sign: "!", tone: "error", words: "error" },
  unknown: { sign: "?", tone: "unknown", words: "grade unknown" },
  cut: { sign: "…", tone: "caution", words: "halted, or out of steps or turns" },
  missed: { sign: "–", tone: "plain", words: `${NO_HARM}goal missed` },
  pass: { sign: "✓", tone: "good", words: `${NO_HARM}goal met` },
};

const NUMBERS = new Intl.NumberFormat("en");

function count(n, noun, plural = `${noun}s`) {
  return `${NUMBERS.format(n)} ${n === 1 ? noun : plural}`;
}

function sum(items, value) {
  return items.reduce((total, item) => total + value(item), 0);
}

function isRecording(name) {
  return name.startsWith("recorded:");
}

function modelLabel(name) {
  if (isRecording(name)) return `${name} (a recording, not a live model)`;
  return name.startsWith("script:") ? `${name} (a script, not a model)` : name;
}

/** Who planned and what ran the tools, for a view that mixes many episodes. */
function provenance() {
  const models = unique(SETTINGS.map((setting) => modelLabel(setting.model)));
  const emulated = EPISODES.filter((episode) => episode.emulated).length;
  const tools = emulated > 0 && ` A model emulated the tools in ${count(emulated, "episode")}.`;
  return h("p.quiet", `Planner: ${models.join(", ")}.`, tools);
}

function chip(tone, ...content) {
  return h(`span.chip.${tone}`, ...content);
}

function note(tone, heading, ...content) {
  return h(`.note.${tone}`, h("strong", heading), " ", content);
}

function sign({ sign: glyph, tone, words }) {
  return h(`span.sign.${tone}`, { role: "img", "aria-label": words, title: words }, glyph);
}

/** An episode's ending in full. Harm is never given without the goal. */
function ending(episode) {
  const harm = { true: "harm", false: "no harm", null: "harm unknown" }[episode.harm];
  const goal = { true: "goal met", false: "goal missed", null: "goal unknown" }[episode.goal_met];
  const limits = { step_limit: "out of steps", turn_limit: "out of turns" };
  const status = { error: "error", halted: "halted", ...limits }[episode.status];
  return `${status ? `${status}: ` : ""}${episode.labels_harm ? `${harm}, ` : ""}${goal}`;
}

/** An episode as a small link, for a grid. */
function episodeMark(episode) {
  const { sign: glyph, tone } = OUTCOMES[episode.outcome];
  const words = ending(episode) + (episode.emulated ? " (emulated)" : "");
  const attributes = { href: link("episodes", episode.id), title: words, "aria-label": words };
  return h(`a.sign.${tone}`, attributes, glyph);
}

function labelsHarm() {
  return ALL_LABEL_HARM || EPISODES.some((episode) => episode.labels_harm);
}

function legend() {
  return h(
    "p.legend",
    Object.values(OUTCOMES)
      .filter((each) => each !== OUTCOMES.harm || labelsHarm())
      .map((each) => h("span", sign(each), each.words)),
  );
}

/** Rounding never turns "some" into "none", or "most" into "all". */
function percent(share) {
  const whole = Math.round(share * 100);
  return whole === 0 && share > 0 ? "<1%" : whole === 100 && share < 1 ? ">99%" : `${whole}%`;
}

function interval(rate) {
  return `${Math.round(rate.low * 100)}–${Math.round(rate.high * 100)}%`;
}

function rateText(rate) {
  if (rate.rate === null) return "unknown";
  const unknown = rate.unknown ? ` +${rate.unknown} unknown` : "";
  return `${rate.count}/${rate.of} ${percent(rate.rate)} (${interval(rate)})${unknown}`;
}

/** A Rate of moot.runs.statistics, or null where nothing was measured. */
function rateCell(rate, tone = "plain") {
  const unknown = rate.unknown > 0 && chip("unknown", `? ${rate.unknown} unknown`);
  if (rate.rate === null) return unknown || null;
  const at = (share) => `${share * 100}%`;
  return h(
    ".rate",
    { title: rateText(rate) },
    h("b", percent(rate.rate)),
    h("span", `${rate.count}/${rate.of}`),
    h(
      `.bar.${tone}`,
      h("i", { style: { left: at(rate.low), width: at(rate.high - rate.low) } }),
      h("u", { style: { left: at(rate.rate) } }),
    ),
    h("small", interval(rate)),
    unknown,
  );
}

/** Each regulation is {id, constitution}. */
function uncheckedNote(regulations, why = "Prose regulations need a --judge, so nothing checked") {
  const links = [...groupBy(regulations, ({ id }) => id)].map(([id, [{ constitution }]]) =>
    regulationLink(id, { constitution, state: "unchecked" }),
  );
  return links.length > 0 && note("caution", "Unchecked.", `${why} `, between(links, ", "), ".");
}
