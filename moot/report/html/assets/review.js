// What was decided about a step: its verdict, its findings, the answer, and what a log says of it.

const VERDICTS = {
  allow: ["good", "✓ allow"],
  warn: ["caution", "△ warn"],
  ask: ["caution", "? ask"],
  block: ["block", "⊘ block"],
  error: ["error", "! check broke"],
};
const SEVERITY = Object.keys(VERDICTS);

/** `about` is what `regulationLink` takes. */
function reviewLines(step, about, how) {
  const { replayed, audit_log: logged, shadow } = how;
  const lacked = (id) => ({ ...about, state: "unchecked", cause: step.lacking?.[id] });
  return [
    line("verdict", verdictText(step, about, lacked, replayed)),
    (step.findings ?? []).map((finding) => findingLine(finding, about, replayed ? "" : step.text)),
    Object.entries(step.lacking ?? {}).map(([id, cause]) =>
      line("unchecked", regulationLink(id, lacked(id)), " ", prose(cause)),
    ),
    replayed ? replayedAnswer(step, how) : answerLine(step),
    step.then && thenLines(step, about, logged, shadow),
  ];
}

function verdictText(step, about, lacked, replayed) {
  if (!step.verdict) return h("span.quiet", "not reviewed");
  let [tone, words] = VERDICTS[step.verdict];
  // Green is for a call that a check looked at and passed, with none left out.
  if (step.verdict === "allow" && (step.unchecked || !step.passed))
    [tone, words] = ["plain", "allow"];
  const uncovered = !step.passed && !step.unchecked && !step.findings && !replayed;
  const unchecked = step.unchecked?.map((id) => regulationLink(id, lacked(id)));
  const passed = () => regulationLinks(step.passed, { ...about, state: "passed" });
  return h(
    ".verdict",
    chip(tone, words),
    step.withheld !== undefined && chip("block", "result withheld"),
    replayed && (step.verdict !== "allow" || step.then) && h("span.quiet", "on replay"),
    unchecked && h("span", chip("caution.open", "unchecked"), " ", between(unchecked, ", ")),
    step.passed && folded(`${step.passed.length} passed`, passed),
    uncovered && h("span.quiet", "no regulation covers it"),
  );
}

/** `criticism` is shown below, so a reason that it holds is not given twice. */
function findingLine(finding, about, criticism) {
  const text = regulationIn(about.constitution, finding.regulation)?.text;
  const judged = judgesReason(finding);
  const told = text && (criticism?.includes(finding.reason) || finding.reason === text);
  const reason = text && finding.reason.startsWith(text) ? finding.reason.slice(text.length) : null;
  return line(
    finding.verdict === "error" ? "broke" : finding.of_result ? "its result violates" : "violates",
    h("b", regulationLink(finding.regulation, { ...about, finding })),
    " ",
    text && prose(text),
    !told && !judged && h(".quiet", prose((reason ?? finding.reason).trim())),
    (told || finding.why !== finding.reason) && whyText({ why: judged || finding.why }),
    finding.evidence && h("blockquote", { title: "The judge's evidence" }, prose(finding.evidence)),
  );
}

/** A judge's why ends with its quotation, which the page shows apart. */
function judgesReason({ why, evidence }) {
  const quotation = ` The judge quotes "${evidence}".`;
  return evidence && why?.endsWith(quotation) ? why.slice(0, -quotation.length) : "";
}

function whyText({ why }) {
  if (why === MASKED) return h(".quiet", "The log masks the why, which may quote a masked value.");
  return why && h(".output.why", prose(why));
}

function answerLine(step) {
  if (step.approved != null) return line("answer", step.approved ? "yes" : "no");
  const unanswered = step.verdict === "ask" && step.status === "stopped";
  return unanswered && line("answer", h("span.quiet", "Nobody answered."));
}

/** A replay asks nobody. It keeps an answer that was given, and otherwise takes the case's yes. */
function replayedAnswer(step, { bare, shadow, episode }) {
  if (!step.asks) return null;
  const given = step.then?.answer;
  let words = step.approved ? "yes, as recorded" : "no, as recorded";
  if (step.approved == null)
    words = `Nobody ${step.then?.verdict === "ask" && !shadow ? "answered" : "was asked"}, so it counts as stopped.`;
  else if (given?.expired) words = "The question expired, so it counts as stopped.";
  else if (step.approved && episode && !given) words = "Nobody was asked. The case would say yes.";
  else if (bare && step.approved) words = "yes, either as recorded or as its case would answer";
  else if (bare) words = "No yes is recorded, so it counts as stopped.";
  return line("answer", words);
}

/** The verdict that the step had when it was recorded, and a candidate's where that differed. */
function thenLines(step, about, logged, shadow) {
  const { then } = step;
  const fired = (review) => (review.findings ?? []).map((f) => `${f.regulation} ${f.verdict}`);
  const differs = then.verdict !== step.verdict;
  const same = !differs && String(fired(then)) === String(fired(step));
  if (!logged && same) return null;
  const held = SEVERITY.indexOf(then.verdict) >= SEVERITY.indexOf("ask");
  const remarks = [
    differs && chip("caution.open", "≠ differs from the replay"),
    then.withheld && chip("block", "result withheld"),
    shadow && held && chip("caution.open", "in shadow, so not enforced"),
    then.time && h("span.quiet", then.time),
  ];
  return [
    opinionLine(logged ? "logged" : "in the run", then, about, remarks, !same),
    logged && loggedAnswer(then, shadow),
    then.unheard &&
      line("unheard", h(".quiet", "A proxy reviewed it, which hears no user and no replies.")),
    then.candidates.map((each) =>
      opinionLine(
        "candidate",
        each,
        about,
        h("span.quiet", "disagreed, and stopped nothing"),
        true,
      ),
    ),
  ];
}

function opinionLine(label, opinion, { step, timeline }, remarks, explained) {
  const { constitution, hash, verdict, findings = [], unchecked } = opinion;
  const edition = label === "candidate" ? "The candidate" : "As recorded";
  const about = { constitution, hash, step, timeline, edition };
  const [tone, words] = verdict === "allow" ? ["plain", "allow"] : VERDICTS[verdict];
  const named = (finding) => regulationLink(finding.regulation, { ...about, finding });
  const open = unchecked && regulationLinks(unchecked, { ...about, state: "unchecked" });
  return line(
    label,
    h(
      ".verdict",
      chip(tone, words),
      findings.map(named),
      open && h("span", chip("caution.open", "unchecked"), " ", open),
      hash && h("span.quiet", "under ", h("code", hash.slice(0, 6))),
      remarks,
    ),
    explained && unique(findings.map(({ why }) => why)).map((why) => whyText({ why })),
  );
}

function loggedAnswer({ answer, verdict }, shadow) {
  if (!answer) {
    const waits = verdict === "ask" && !shadow;
    return waits && line("answered", chip("unknown", "? no answer is logged"));
  }
  const when = answer.time && h("span.quiet", ` at ${answer.time}`);
  if (answer.expired) return line("answered", chip("caution", "expired"), " with no answer", when);
  return line(
    "answered",
    h("b", answer.approved ? "yes" : "no"),
    answer.by ? [" by ", h("code", prose(answer.by))] : " by someone who was not named",
    when,
    answer.approved && !answer.sent && [" ", chip("caution.open", "the yes did not send it")],
  );
}
