// Marks what a verdict rests on in a timeline: the steps that it names, and the values in them.

const QUOTED = /"(?:[^"\\\n]|\\.)*"/g;
const SCALAR = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'|\[[^\[\]{}]*\]|[\w.+-]+`;
const MOST_MARKS = 200;

/** Returns the step, the earlier steps as [number, element], and how to take the marks off. */
function markGrounds(opener, regulation, { finding, state, step, timeline }) {
  const around = opener.closest("[data-timeline]")?.dataset;
  step ??= Number(around?.step) || undefined;
  timeline ??= around?.timeline;
  const blocks = [...document.querySelectorAll("[data-timeline]")].filter(
    (each) => each.dataset.timeline === String(timeline),
  );
  const numbered = (n) => blocks.find((each) => each.dataset.step === String(n));
  const own = numbered(step);
  const earlier = (finding?.steps ?? [])
    .filter((n) => n !== step && numbered(n))
    .map((n) => [n, numbered(n)]);
  const tags = earlier.map(([, element]) => {
    const tag = h(".ground-tag", `Step ${step ?? ""}'s verdict rests on this`);
    element.querySelector(".body").prepend(tag);
    element.classList.add("ground");
    return tag;
  });
  own?.classList.add("explained");
  const setting = blocks.slice(0, Math.max(0, blocks.indexOf(own))).filter((b) => !b.dataset.step);
  const read = finding || state === "passed" ? [own, ...earlier.map(([, b]) => b), ...setting] : [];
  const ofResult = finding?.of_result || new Map(regulation?.keys).get("review") === "result";
  const marks = read.filter(Boolean).flatMap((element) => {
    const pattern = groundsPattern(regulation, finding, element.dataset.part ?? "step");
    return pattern ? markValues(element, pattern, element === own && !ofResult) : [];
  });

  function unmark() {
    for (const tag of tags) tag.remove();
    for (const element of blocks) element.classList.remove("ground", "explained");
    for (const mark of marks) {
      const parent = mark.parentNode;
      mark.replaceWith(...mark.childNodes);
      parent?.normalize();
    }
  }
  return { step, earlier, unmark };
}

/** The fields that the why or the check names, and the values that the why quotes. */
function groundsPattern(regulation, finding, part) {
  const keys = new Map(regulation?.keys);
  const check = [...keys.values(), ...(regulation?.uses ?? []).map(([, , text]) => text)].join(
    "\n",
  );
  const why = finding?.why === MASKED ? "" : (finding?.why ?? "");
  // A why quotes only the clause that failed, and spells out no `when`, limit or confirmation.
  const clauses = why ? [why, keys.get("when"), keys.get("limit")].join("\n") : check;
  const bare = clauses.replace(QUOTED, "");
  const paths = [...bare.matchAll(/\b([A-Za-z_]\w*)((?:\.\??[A-Za-z_]\w*\b(?!\())+)/g)];
  const fields = paths
    .filter(([, root]) => (root === "context") === (part === "context"))
    .map(([, , path]) => path.match(/\w+$/)[0]);
  if (part === "step") {
    fields.push(...(keys.get("confirm")?.match(/\w+/g) ?? []));
    fields.push(...(keys.get("from")?.match(/^\w+(?=:)/gm) ?? []));
  }
  const quoted = (why.match(QUOTED) ?? []).filter((text) => !check.includes(text));
  const values = [...quoted.map((text) => text.slice(1, -1)), finding?.evidence]
    .filter((text) => text?.trim())
    .flatMap((text) => [text, JSON.stringify(text).slice(1, -1)])
    .sort((a, b) => b.length - a.length);
  const literal = (text) => printable(text).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const whole = (text) => (text.length < 12 ? `(?<!\\w)${literal(text)}(?!\\w)` : literal(text));
  const names = unique(fields).join("|");
  const forms = [
    names && part !== "user" && `(?:["'](?:${names})["']: ?|(?<!\\w)(?:${names})=)(?:${SCALAR})`,
    ...unique(values).map(whole),
    part === "clock" && /\bnow\b|^within:/m.test(bare) && ".+",
  ].filter(Boolean);
  return forms.length ? new RegExp(forms.join("|"), "g") : null;
}

/** A verdict on a call was given before its result, so with `callOnly` that is left alone. */
function markValues(element, pattern, callOnly) {
  const places = element.querySelectorAll(callOnly ? ".proposed" : ".proposed, .value-text");
  return [...places].flatMap((place) => {
    for (const button of place.querySelectorAll(".prose > button")) button.click();
    const nodes = textNodes(place);
    const text = nodes.map((node) => node.data).join("");
    const found = [...text.matchAll(pattern)].slice(0, MOST_MARKS).reverse();
    // From the end, so that wrapping one piece moves none of those that are still to do.
    let end = text.length;
    return nodes.reverse().flatMap((node) => {
      const [start, length] = [end - node.length, node.length];
      end = start;
      return found.flatMap((match) => {
        const from = Math.max(match.index - start, 0);
        const to = Math.min(match.index + match[0].length - start, length);
        if (from >= to) return [];
        const [range, mark] = [new Range(), h("mark.ground-value")];
        range.setStart(node, from);
        range.setEnd(node, to);
        range.surroundContents(mark);
        return [mark];
      });
    });
  });
}
