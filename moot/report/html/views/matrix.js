// A grid: a row for each prompt and user, a column for each config, and a response in each cell.

const IDS_SHOWN = 4;
const CHARACTERS_SHOWN = 400;
const CONTEXT_SHOWN = 20000;

const FILTERS = {
  prompt: (cell) => cell.label,
  user: (cell) => cell.profile,
  config: (cell) => cell.config,
  model: (cell) => cell.model,
  executable: (cell) => cell.executable,
  outcome: (cell) =>
    [
      cell.error && "error",
      { true: "valid shape", false: "invalid shape" }[cell.valid],
      cell.sources.some((source) => source.exists === false) && "invented ids",
      cell.findings.some((finding) => finding.verdict !== "error") && "violation",
      cell.unchecked.length > 0 && "unchecked",
    ].filter(Boolean),
};

view("matrix", {
  title: "Matrix",
  order: 5,
  alerts({ cells, unfinished }) {
    const errors = cells.filter((cell) => cell.error).length;
    return [
      errors > 0 && [`${count(errors, "cell")} in error`, link("matrix", null, { outcome: "error" })],
      unfinished > 0 && [`${unfinished} unfinished`, link("matrix")],
    ];
  },
  render({ cells, headings, totals }) {
    const controls = filterControls(cells, FILTERS);
    const index = searchIndex(cells, (cell) => [cell.config, asked(cell), card(cell)]);
    const tally = h("p.quiet", { role: "status" });
    const body = h("");
    const all = new Set(cells.map((cell) => JSON.stringify([placeOf(cell), cell.config])));
    const columns = ["config", ...headings].map((name, n) => [name, (row) => row[n], n ? "n" : ""]);
    return {
      element: h(
        ".page.matrix",
        h("h1", "Matrix"),
        h(".totals", table(columns, totals)),
        controls.element,
        tally,
        body,
      ),
      update() {
        controls.update();
        const kept = index.filter(cells.filter(matches), searchTerms());
        fill(tally, `${kept.length.toLocaleString("en")} of ${count(cells.length, "cell")}`);
        fill(body, kept.length > 0 && grid(kept, all));
        markHits(body);
      },
    };
  },
});

function placeOf(cell) {
  return JSON.stringify([cell.label, cell.profile]);
}

function matches(cell) {
  const chosen = Object.keys(FILTERS).filter((name) => route.query[name]);
  return chosen.every((name) => [FILTERS[name](cell)].flat().includes(route.query[name]));
}

function grid(cells, all) {
  const configs = unique(cells.map((cell) => cell.config));
  const head = h(
    "tr",
    h("th.asked", "prompt and user"),
    configs.map((config) => h("th", config)),
  );
  const row = (found) => {
    const [first] = found;
    const at = (config) => {
      const cell = found.find((each) => each.config === config);
      const filtered = all.has(JSON.stringify([placeOf(first), config]));
      return h("td", cell ? card(cell) : h("small.quiet", filtered ? "filtered out" : "not run"));
    };
    return h("tr", h("td.asked", asked(first)), configs.map(at));
  };
  return lazyTable("data.cells", head, [...groupBy(cells, placeOf).values()], row, 20);
}

function asked({ label, profile, request }) {
  return [
    h("b", label),
    profile && [" ", chip("accent", profile)],
    h("p.quiet.lines", clipped(request, CHARACTERS_SHOWN)),
  ];
}

function card(cell) {
  const invented = cell.sources.filter((source) => source.exists === false);
  const sources = unique([...invented, ...cell.sources]);
  const others = sources.slice(IDS_SHOWN);
  return [
    h(
      ".marks",
      cell.marks.map(([words, tone]) => chip(tone, words)),
    ),
    effort(cell),
    cell.error && note("error", "Error.", cell.error),
    cell.response !== null && h(".response.lines", { tabindex: 0 }, laidOut(cell.response)),
    cell.shape_problem && note("harm", "Shape.", cell.shape_problem),
    cell.findings.map((each) => findingNote(each, cell.constitution)),
    uncheckedNote(
      cell.unchecked.map((id) => ({ id, constitution: cell.constitution })),
      "No judge reviewed",
    ),
    sources.slice(0, IDS_SHOWN).map(source),
    others.length > 0 && folded(`${others.length} more`, () => others.map(source)),
    cell.notes.length > 0 &&
      folded(count(cell.notes.length, "note"), () => cell.notes.map((text) => h("p", text))),
    folded("Prompt as sent", () => sent(cell)),
  ];
}

function effort({ latency, input_tokens: input, output_tokens: output }) {
  const tokens = `${input.toLocaleString("en")} tokens in, ${output.toLocaleString("en")} out`;
  const parts = [latency !== null && `${latency.toFixed(2)} s`, input + output > 0 && tokens];
  return h("small.quiet", between(parts.filter(Boolean), " · "));
}

function findingNote(finding, constitution) {
  const { regulation, verdict, reason, evidence, why } = finding;
  const named = regulationLink(regulation, { constitution, finding });
  const tone = verdict === "block" ? "harm" : "caution";
  const more = evidence ? ` “${evidence}”` : why && h(".quiet.why", prose(why));
  if (verdict === "error") return note("error", named, "Its check broke. ", reason);
  return note(tone, named, reason, more);
}

function source({ id, exists, record }) {
  if (!exists) {
    const [tone, words] = exists === false ? ["harm", "not in the data set"] : ["caution", "unchecked"];
    return h(".source", h("code", id), " ", chip(tone, words));
  }
  const fields = Object.entries(deferred(record))
    .filter(([name]) => name !== "source_id")
    .map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
  const glimpse = clipped(fields.map(([, value]) => value).join(" · "), 48);
  const pairs = () => fields.map(([name, value]) => [h("dt.quiet", name), h("dd", value)]);
  return h(
    ".source",
    folded([h("code", id), " ", glimpse], () => h("dl.pairs", pairs())),
  );
}

function sent({ instructions, context, request }) {
  const records = context !== null && clipped(deferred(context), CONTEXT_SHOWN);
  return h(".response.lines", between([instructions, records, request].filter(Boolean), "\n\n"));
}

/** Each object of a list starts a line. Nothing but white space is added to what the model wrote. */
function laidOut(response) {
  return response.includes("\n") ? response : response.replace(/\}, ?\{"/g, '},\n{"');
}

function clipped(text, length) {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}
