// The one way to name a regulation, and the panel that a click on it opens.

const REGULATION_STATES = {
  warn: ["caution", "△ warned"],
  ask: ["caution", "? asked"],
  block: ["block", "⊘ blocked"],
  error: ["error", "! its check broke"],
  passed: ["plain", "passed", "It found nothing wrong with this step, or did not apply to it."],
  unchecked: ["caution.open", "unchecked", "Nothing checked it, so it may have been violated."],
  retrieved: ["plain", "retrieved", "The planner was shown its text. That is not a verdict."],
};

const OF_PROSE = {
  passed: "The judge found nothing wrong with this step, or the regulation did not apply to it.",
  unchecked: "It is prose, and no judge gave a verdict on it, so it may have been violated. " +
    "A judge is named with --judge.",
};

let explained = null;

/**
 * `constitution` is a key from Python's `report.constitution`. A `finding` adds its why, and marks
 * what it rests on. Without one, `state` may be "passed", "unchecked" (with a `cause`) or
 * "retrieved". `step` and `timeline` say where to mark; by default, around the link itself.
 */
function regulationLink(id, about = {}) {
  const attributes = {
    type: "button",
    title: regulationIn(about.constitution, id)?.text,
    "aria-expanded": "false",
    "data-regulation": id,
    "data-found": Boolean(about.finding),
    onclick(event) {
      event.preventDefault();
      event.stopPropagation();
      if (explained?.opener === button) closeRegulation();
      else openRegulation(button, id, about);
    },
  };
  const button = h("button.regulation", attributes, h("code", id));
  return button;
}

function regulationLinks(ids, about) {
  return between(
    ids.map((id) => regulationLink(id, about)),
    ", ",
  );
}

/** For a row of a list, which is itself a link. A click opens the row, and then the panel. */
function regulationsInRow(ids) {
  return between(
    ids.map((id) => h("span.regulation", { "data-regulation": id }, id)),
    ", ",
  );
}

/** Opens the panel on the regulation's first finding in `element`, or else where it is named. */
function explainWithin(element, id) {
  const buttons = [...element.querySelectorAll("button.regulation")];
  const own = buttons.filter((button) => button.dataset.regulation === id);
  (own.find((button) => button.dataset.found) ?? own[0])?.click();
}

function regulationIn(constitution, id) {
  if (constitution == null) return undefined;
  return deferred(constitution).regulations.find((regulation) => regulation.id === id);
}

function constitutionName(constitution) {
  const { name, hash } = deferred(constitution);
  return `${name} ${hash.slice(0, 6)}`;
}

function openRegulation(opener, id, about) {
  closeRegulation();
  const regulation = regulationIn(about.constitution, id);
  const grounds = markGrounds(opener, regulation, about);
  const close = h("button", { type: "button", onclick: () => closeRegulation(true) }, "Close");
  const panel = h(
    "aside",
    { id: "regulation", role: "dialog", "aria-label": "Regulation", tabindex: -1 },
    h("header", h("h2", h("code", id)), close),
    regulation ? regulationHead(regulation, about) : absentRegulation(id, about),
    regulationOutcome(regulation, about, grounds),
    regulation && regulationSource(regulation),
  );
  // The panel speaks of what is beside it, so it goes when that does.
  const watcher = new MutationObserver(() => opener.isConnected || closeRegulation());
  watcher.observe(document.getElementById("main"), { childList: true, subtree: true });
  explained = { opener, panel, watcher, grounds };
  addEventListener("keydown", closeOnEscape, true);
  opener.setAttribute("aria-expanded", "true");
  document.body.append(panel);
  for (const each of [opener.closest(".step"), opener]) each?.scrollIntoView({ block: "nearest" });
  panel.focus();
}

function closeRegulation(refocus = false) {
  if (!explained) return;
  const { opener, panel, watcher, grounds } = explained;
  explained = null;
  removeEventListener("keydown", closeOnEscape, true);
  watcher.disconnect();
  grounds.unmark();
  panel.remove();
  opener.setAttribute("aria-expanded", "false");
  if (refocus) opener.focus();
}

function closeOnEscape(event) {
  if (event.key !== "Escape" || document.querySelector("dialog[open]")) return;
  event.stopImmediatePropagation();
  closeRegulation(true);
}

function regulationHead(regulation, { constitution, edition }) {
  const place = regulation.place ? h("code", regulation.place) : "its file and line were not saved";
  return [
    h("p.said", prose(regulation.text)),
    h("p.quiet", edition && `${edition}: `, constitutionName(constitution), " · ", place),
  ];
}

function absentRegulation(id, { constitution, hash }) {
  if (id === "(schema)")
    return h("p", "This is not a regulation. The call's arguments do not fit its tool.");
  let cause = "What it was made from did not save the constitution. Run the command again.";
  if (hash) cause = `It belongs to another edition, ${hash.slice(0, 6)}. Replay under that one.`;
  if (constitution != null) cause = `${constitutionName(constitution)} has no such regulation.`;
  return note("caution", "This report does not hold its text.", cause);
}

function regulationOutcome(regulation, { finding, state, cause }, grounds) {
  const [tone, words, ofAny] = REGULATION_STATES[finding?.verdict ?? state] ?? [];
  if (!tone) return null;
  const meaning = (regulation?.prose && !cause && OF_PROSE[state]) || ofAny;
  const withholds = finding?.of_result && finding.verdict === "block";
  const jump = ([n, element]) =>
    h("button", { onclick: () => element.scrollIntoView({ block: "start" }) }, `step ${n}`);
  const why = finding && whyText({ why: judgesReason(finding) || finding.why });
  const unsaved = h(".quiet", "This result was saved without one. Replay it to get one.");
  return h(
    "section",
    h("h3", grounds.step ? `At step ${grounds.step}` : "Here"),
    h("p", chip(tone, withholds ? "⊘ withheld the result" : words), " ", meaning),
    cause && line("cause", prose(cause)),
    finding && [
      line("why", why || unsaved),
      finding.evidence && line("the judge quotes", h("blockquote", prose(finding.evidence))),
      grounds.earlier.length > 0 && line("rests on", between(grounds.earlier.map(jump), " ")),
      ![finding.why, regulation?.text].includes(finding.reason) &&
        line("for the agent", prose(finding.reason)),
    ],
  );
}

function regulationSource(regulation) {
  const given = new Map(regulation.keys);
  const source = (text) => h(".output", prose(text));
  return [
    h(
      "section",
      h("h3", "Its check"),
      !given.has("tools") && line("tools", h(".quiet", "every tool")),
      regulation.keys.map(([key, text]) => line(key, source(text))),
      regulation.prose && line("check", h(".quiet", "None. It is prose, which a judge reads.")),
      !given.has("enforce") && line("enforce", h(".quiet", "block, the default")),
      line(
        "remedy",
        regulation.remedy
          ? prose(regulation.remedy)
          : h(".quiet", "None is written, so the agent is told the text."),
      ),
    ),
    regulation.uses.length > 0 &&
      h(
        "section",
        h("h3", "Names that it uses"),
        regulation.uses.map(([kind, name, text]) => line(kind, h("code", name), source(text))),
      ),
  ];
}
