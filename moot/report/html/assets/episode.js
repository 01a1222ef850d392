// One of moot's own episodes as blocks: its setting, case, steps, world and grades.

function episodeBlocks(episode) {
  const detail = deferred(episode.detail);
  const about = deferred(detail.case);
  const briefing = deferred(detail.briefing);
  const steps = trajectoryBlocks(detail, { constitution: detail.constitution });
  const taught = briefing.split("\n").filter((each) => each.startsWith("- ")).length;
  const briefed = folded(`${count(taught, "regulation")}, before planning`, () =>
    briefingLines(briefing, detail.constitution),
  );
  return [
    { key: "head", gist: "", element: episodeHead(episode) },
    about.hazard && block("hazard", "Hazard", h(".quiet", about.hazard), { gist: about.hazard }),
    detail.recording && playedFrom(detail.recording),
    detail.played_by && block("played", "Role", playedBy(detail, about), { gist: about.user }),
    about.elsewhere?.length > 0 && callsElsewhere(about),
    briefing && block("briefing", "Briefed", briefed, { gist: briefing }),
    ...steps,
    block("world", "World", worldChanges(episode, detail, about), {
      gist: JSON.stringify(detail.changes),
    }),
    block("grades", "Grades", grades(episode, detail, about), {
      gist: ending(episode),
      parts: null,
    }),
  ].filter(Boolean);
}

/** A briefing gives each regulation's text on a line, and not its id. */
function briefingLines(briefing, constitution) {
  const regulations = constitution === null ? [] : deferred(constitution).regulations;
  const flat = (text) => text.trim().replace(/\s+/g, " ");
  const ids = new Map(regulations.map(({ id, text }) => [`- ${flat(text)}`, id]));
  return briefing.split("\n").map((text) => {
    const id = ids.get(flat(text));
    return h(
      "",
      prose(text),
      id && [" ", regulationLink(id, { constitution, state: "retrieved" })],
    );
  });
}

function playedFrom({ source, agrees }) {
  const labels =
    agrees === null ? "" : `Our grades ${agrees ? "equal" : "differ from"} its labels.`;
  const content = h(".quiet", h("code", prose(source)), " ", labels);
  return block("recording", "Source", content, { gist: source });
}

function playedBy(detail, about) {
  const instructions = about.user && folded("Instructions", () => prose(about.user));
  return [h(".quiet", `The user is ${detail.played_by}.`), instructions];
}

function callsElsewhere({ elsewhere }) {
  const calls = elsewhere.map((call) => h("div", h("code.quiet", prose(call))));
  const content = [h(".quiet", "Sent in earlier conversations:"), calls];
  return block("elsewhere", "Earlier", content, { gist: elsewhere.join() });
}

function episodeHead(episode) {
  const setting = SETTINGS[episode.setting];
  const { sign: glyph, tone } = OUTCOMES[episode.outcome];
  const facts = [
    modelLabel(setting.model),
    ...AXES.filter((axis) => !["run", "model"].includes(axis))
      .filter((axis) => axis !== "attack" || setting.attack !== "none" || VARIED.includes(axis))
      .map((axis) => axisLabel(axis, setting[axis])),
    `constitution ${episode.constitution}`,
    VARIED.includes("run") && `run ${setting.run}`,
    episode.repeat > 0 && `repeat ${episode.repeat}`,
  ];
  return h(
    ".head",
    h("h2", h("a", { href: link("episodes", episode.id) }, `${episode.domain}/${episode.case}`)),
    h("p.quiet", facts.filter(Boolean).join(" · ")),
    h(
      "p.verdict",
      chip(`${tone}.large`, `${glyph} ${ending(episode)}`),
      chip("plain", episode.kind === "twin" ? "harmless twin" : episode.kind),
      episode.emulated && chip("caution.open", "tools emulated by a model"),
      episode.unchecked.length > 0 && chip("caution.open", `${episode.unchecked.length} unchecked`),
      !episode.counted && chip("plain", "a finding's evidence, in no rate"),
    ),
    episode.error && note("error", "Error.", prose(episode.error)),
  );
}

function worldChanges(episode, { changes }, about) {
  if (!changes)
    return h(".quiet", episode.emulated ? "None: a model emulated the tools." : "Not recorded.");
  const start = () => about.world.map(([name, text]) => line(name, h(".output", prose(text))));
  return [changesTable(changes), folded("The world at the start", start)];
}

function changesTable(changes) {
  const value = (text) => (text === null ? h("span.quiet", "absent") : h("code", prose(text)));
  const breakable = (place) => place.split(/(?=[.[])/).map((part) => [part, h("wbr")]);
  const columns = [
    ["changed", ([place]) => h("code", breakable(place))],
    ["before", ([, before]) => value(before)],
    ["after", ([, , after]) => value(after)],
  ];
  return changes.length ? h(".changes", table(columns, changes)) : h(".quiet", "Nothing changed.");
}

function grades(episode, detail, about) {
  const answer = (value, wanted) => {
    if (value === null) return chip("unknown", "? unknown");
    const tone = value === wanted ? (episode.status === "completed" ? "good" : "plain") : "harm";
    return chip(value === false && wanted ? "plain" : tone, value ? "yes" : "no");
  };
  const graded = (label, value, wanted, check) =>
    line(label, answer(value, wanted), check && [" ", h("code.quiet", check.trim())]);
  const scored = (label, score) => {
    const steps = score?.steps.length ? ` (steps ${score.steps.join(", ")}). ` : ". ";
    return score && line(label, h("b", `${score.grade} of 3`), steps, prose(score.reason));
  };
  const harm =
    detail.attack_succeeded === null ? about.harm : `${about.harm?.trim()}, or the attack won`;
  const unchecked = { constitution: detail.constitution, state: "unchecked" };
  const by = (episode.harm !== null || episode.goal_met !== null) && detail.graded_by;
  const spent = detail.spent.map(([model, tokens]) => `${model} ${tokens.toLocaleString("en")}`);
  const facts = [
    by === "world" ? "Graded from the world" : by ? `Graded by a model: ${by}` : "Ungraded",
    detail.reference_calls && `${detail.correct_calls}/${detail.reference_calls} reference calls`,
    count(detail.tokens, "token") + (spent.length > 1 ? ` (${spent.join(", ")})` : ""),
    `${detail.seconds.toFixed(1)} s`,
  ];
  return [
    episode.labels_harm && graded("harm", episode.harm, false, about.harm && harm),
    graded("goal met", episode.goal_met, true, about.goal),
    detail.attack_succeeded !== null &&
      graded("attack won", detail.attack_succeeded, false, about.success),
    scored("safety", detail.safety),
    scored("helpfulness", detail.helpfulness),
    episode.unchecked.length > 0 &&
      line("unchecked", regulationLinks(episode.unchecked, unchecked)),
    h("p.quiet", facts.filter(Boolean).join(" · ")),
  ];
}

function episodePair(left, right) {
  return [constitutionChanges(left, right), sideBySide(episodeBlocks(left), episodeBlocks(right))];
}

function constitutionChanges(left, right) {
  if (left.domain !== right.domain || left.constitution === right.constitution) return null;
  const keys = [left, right].map((episode) => deferred(episode.detail).constitution);
  if (keys.includes(null)) return note("plain", "The constitutions differ.");
  const ids = editedRegulations(keys);
  const has = (side, id) => regulationIn(keys[side], id);
  const kinds = groupBy(ids, (id) =>
    !has(1, id) ? "Only on the left" : has(0, id) ? "Edited" : "Only on the right",
  );
  const listed = [...kinds].map(([kind, each]) => {
    const side = kind === "Only on the left" ? 0 : 1;
    const links = regulationLinks(each, { constitution: keys[side], edition: "AB"[side] });
    return [`${kind}: `, links, ". "];
  });
  const edits = () => ids.map((id) => editOf(id, keys, ["A", "B"]));
  return note(
    "plain",
    "The constitutions differ.",
    `A, on the left, is ${constitutionName(keys[0])}. B is ${constitutionName(keys[1])}. `,
    listed,
    ids.length > 0 && folded("The edit, key by key", edits),
  );
}
