// The report's data. The index is parsed at once, and a chunk of timelines when one is wanted.

const INDEX = JSON.parse(document.getElementById("index").textContent);
const SETTINGS = INDEX.settings;
const EPISODES = INDEX.views.episodes ?? [];
const EPISODE_BY_ID = new Map(EPISODES.map((episode) => [episode.id, episode]));
/** Some benchmarks grade only the goal. Where they are among the episodes, a pass claims no more. */
const ALL_LABEL_HARM = EPISODES.every((episode) => episode.labels_harm);
const ALL_COUNTED = EPISODES.every((episode) => episode.counted);
/** The value of the `fired` filter that no regulation's id can be. */
const NONE_FIRED = "no regulation fired";

const AXES = [...new Set(SETTINGS.flatMap(Object.keys))];
const VARIED = AXES.filter((axis) => SETTINGS.some((s) => s[axis] !== SETTINGS[0][axis]));

const chunks = [];

function deferred(n) {
  const chunk = Math.floor(n / INDEX.chunk);
  chunks[chunk] ??= JSON.parse(document.getElementById(`chunk-${chunk}`).textContent);
  return chunks[chunk][n % INDEX.chunk];
}

function axisName(axis) {
  return axis.replace(/^variant\./, "");
}

function axisLabel(axis, value) {
  if (value === undefined || axis === "run" || axis === "model") return value;
  if (axis === "checks") return { none: "no checks", all: "all checks" }[value] ?? `${value} only`;
  return axis === "attack" && value === "none" ? "no attack" : `${axisName(axis)}: ${value}`;
}

/** What tells a setting from the report's others. */
function settingLabels(setting) {
  const axes = VARIED.length ? VARIED : ["checks"];
  return axes.map((axis) => axisLabel(axis, SETTINGS[setting][axis])).filter(Boolean);
}

/** What a setting has on an axis. A run that lacks another run's variant has it "unset". */
function axisValue(setting, axis) {
  return SETTINGS[setting][axis] || "unset";
}

/** A value of the `rate` filter. `measure` is a rate's name in a summary, such as "twins_goal". */
function rateFilter(measure, outcome = true) {
  return `${INDEX.measures[measure]}: ${{ true: "yes", false: "no", null: "unknown" }[outcome]}`;
}

/** A link to the episodes behind a figure. views/episodes.js lists what `query` can hold. */
function episodesLink(query, setting) {
  const axes = setting === undefined ? [] : VARIED.map((axis) => [axis, axisValue(setting, axis)]);
  const counted = ALL_COUNTED ? null : "yes";
  return link("episodes", null, { ...Object.fromEntries(axes), counted, ...query });
}
