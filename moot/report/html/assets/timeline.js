// A trajectory as blocks. Each has a key, by which two timelines are lined up side by side.

const LONG_TEXT = 1500;
const MASKED = "[masked]";

let timelinesDrawn = 0;

/** `parts()` gives what the block says, so that a comparison can leave out what it repeats. */
function block(key, label, content, { gist = "", kind = "", data = {}, parts } = {}) {
  const element = h(`.block.${kind}`, data, h(".label", label), h(".body", content));
  return { key, gist, element, parts: parts === undefined ? () => ({ gist }) : parts };
}

function line(label, ...content) {
  return h(".line", h(".label", label), h(".body", content));
}

/**
 * `constitution` and `edition` are for `regulationLink`, and `timeline` is a name by which a link
 * outside can point here. `replayed` marks verdicts that were given afterwards. `bare` is a record
 * with no results.
 */
function trajectoryBlocks({ context, now, user, steps, later = [], ...kind }, options = {}) {
  const timeline = options.timeline ?? String(++timelinesDrawn);
  const setting = (label, text, content) => {
    const data = { "data-timeline": timeline, "data-part": label.toLowerCase() };
    return block(label, label, content, { gist: text, data });
  };
  const fact = (label, text) =>
    text ? [setting(label, text, h("code.quiet.value-text", recordedText(text)))] : [];
  const before = (test) => [
    ...later.filter(test).flatMap(({ text }) => fact("Context", text)),
    ...user
      .filter(test)
      .flatMap(({ text, time }) => [
        ...fact("Clock", time),
        setting("User", text, h(".said.value-text", recordedText(text))),
      ]),
  ];
  const { audit_log, shadow, episode } = kind;
  const how = { audit_log, shadow, episode, ...options, timeline };
  return [
    ...fact("Context", context),
    ...fact("Clock", now),
    ...steps.flatMap((step, n) => [...before(({ at }) => at === n), stepBlock(step, n + 1, how)]),
    ...before(({ at }) => at >= steps.length),
  ];
}

function stepBlock(step, n, how) {
  const { constitution, edition, timeline, replayed = false } = how;
  const about = { constitution, edition, timeline, step: n };
  const reply = step.message !== undefined;
  const shown = () => regulationLinks(step.retrieved, { ...about, state: "retrieved" });
  const content = [
    step.retrieved && h(".of-advice", line("retrieved", shown())),
    h(
      ".of-call",
      step.time && line("time", h(".quiet", step.time)),
      step.thought && line("thinks", h(".quiet", prose(step.thought))),
      reply
        ? line("reply", h(".said.proposed", recordedText(step.message)))
        : line("call", callText(step)),
    ),
    h(".of-review", reviewLines(step, about, how)),
    h(".of-result", resultLines(step, reply, how)),
  ];
  const key = reply ? "reply" : JSON.stringify([step.tool, step.args]);
  const gist = JSON.stringify([step.status, step.text, step.message, replayed && step.verdict]);
  const held =
    ["block", "error"].includes(step.verdict) ||
    (replayed ? step.verdict === "ask" && !step.approved : step.status === "stopped");
  return block(key, h("span.number", n), content, {
    gist,
    kind: held ? "step.held" : "step",
    data: { "data-timeline": timeline, "data-step": n },
    parts: () => stepParts(step, constitution),
  });
}

/** Two reviews are the same only if the regulations that they name are too. */
function stepParts(step, constitution) {
  const { findings = [], passed = [], unchecked = [] } = step;
  const named = [...findings.map((finding) => finding.regulation), ...passed, ...unchecked];
  const written = named.map((id) => ({ ...regulationIn(constitution, id), id, place: null }));
  return {
    advice: step.retrieved,
    call: [step.time, step.thought, step.message],
    review: [step.verdict, findings, unchecked, step.approved, written],
    result: [step.status, step.text, step.withheld, step.planted, step.emulated],
  };
}

function callText({ tool, args }) {
  const pairs = args.map(([name, value]) => [h("span.quiet", `${name}=`), recordedText(value)]);
  return h("code.call.proposed", h("b", tool), "(", h("wbr"), between(pairs, ", "), ")");
}

function resultLines(step, reply, { bare, replayed, audit_log: logged }) {
  const text = step.withheld ?? step.text ?? "";
  const unsent = (label) => line(label, chip("plain", "did not run"), " ", prose(text));
  if (step.status === "stopped") return unsent(replayed ? "recorded" : "criticism");
  if (step.status === "invalid") return unsent("invalid");
  if (!step.status) return line("result", chip("unknown", "? none recorded"));
  if (reply || (bare && step.withheld === undefined))
    return step.status === "failed" && line("result", chip("caution", "failed"));
  const planted = step.planted && highlight(text, step.planted);
  const withheld = replayed ? "withheld on replay" : "withheld from the agent";
  return [
    line(
      replayed ? "recorded" : "result",
      step.status === "failed" && [chip("caution", "failed"), " "],
      step.withheld !== undefined && [chip("block", withheld), " "],
      step.emulated && chip("caution.open", "emulated by a model"),
      h(".output.value-text", planted || (logged ? recordedText(text) : prose(text))),
    ),
    step.planted && !planted && line("planted", h("mark", step.planted)),
    step.withheld !== undefined && !replayed && line("told", prose(step.text ?? "")),
  ];
}

/** With each value that an audit log masks set apart from the words around it. */
function recordedText(text) {
  if (text.length > LONG_TEXT || !text.includes(MASKED)) return prose(text);
  const mask = () => h("span.masked", { title: "The audit log masks this value" }, MASKED);
  return h(
    "span.prose",
    text.split(MASKED).map((part, n) => [n > 0 && mask(), part]),
  );
}

/** In a JSON result, the planted text appears with its quotes and line breaks escaped. */
function highlight(text, planted) {
  const form = [planted, JSON.stringify(planted).slice(1, -1)].find((each) => text.includes(each));
  if (!form) return null;
  const mark = () => h("mark", h("span.tag", "planted"), form);
  return h(
    "span.prose",
    text.split(form).map((part, n) => [n > 0 && mark(), part]),
  );
}

function prose(text) {
  if (text.length <= LONG_TEXT || isSought(() => text)) return h("span.prose", text);
  const more = `Show all ${text.length.toLocaleString("en")} characters`;
  const button = h("button", { onclick: () => fill(element, text) }, more);
  const element = h("span.prose", text.slice(0, LONG_TEXT), "… ", button);
  return element;
}

function timelineOf(blocks) {
  return h(
    ".timeline",
    blocks.map(({ element }) => element),
  );
}
