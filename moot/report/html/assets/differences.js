// Paired differences, in the words and figures that the terminal gives them.

const DIFFERENCES_SHOWN = 6;

/** A family holds the tests that are corrected together: of one run, or between two. */
function differenceFamily({ before, after, groups, methods }, named) {
  const heading = before === after ? named && `Within ${before}` : `From ${before} to ${after}`;
  const first = groups.filter((group) => group.main).slice(0, DIFFERENCES_SHOWN);
  const rest = groups.filter((group) => !first.includes(group));
  return h(
    "section.differences",
    heading && h("h3", heading),
    first.map(differenceGroup),
    rest.length > 0 &&
      folded(count(rest.length, "more comparison"), () => rest.map(differenceGroup)),
    groups.length > 0
      ? h("p.quiet", methods)
      : note("unknown", "Nothing was compared.", "The two runs share no case under one setting."),
  );
}

function differenceGroup({ title, rows, left_out: leftOut }) {
  const cell = (n) => (row) => row.cells[n];
  const side = (n) => (row) => {
    const href = row.settings && episodesLink({ rate: rateFilter(row.measure) }, row.settings[n]);
    return href ? h("a", { href }, row.cells[2 + n]) : row.cells[2 + n];
  };
  const columns = [
    ["measure", cell(0), "names"],
    ["cases", cell(1), "n"],
    ["before", side(0), "n"],
    ["after", side(1), "n"],
    ["difference", differenceCell, "estimate"],
    ["p", cell(5), "n"],
    ["Holm's p", cell(6), "n"],
  ];
  return [
    h("h4", title),
    stackedTable(columns, rows),
    leftOut.map((sentence) => note("unknown", "Left out.", sentence)),
  ];
}

/** The bar runs from -100 to +100 points. It has no colour: a rise can be good or bad. */
function differenceCell({ cells, difference, low, high, unknown_episodes: unknown }) {
  if (difference === null) return chip("unknown", "? unknown");
  const at = (share) => `${(share + 1) * 50}%`;
  return [
    h(
      ".bar.plain.centred",
      h("i", { style: { left: at(low), width: `${(high - low) * 50}%` } }),
      h("u", { style: { left: at(difference) } }),
    ),
    h("b", cells[4]),
    unknown > 0 && [" ", chip("unknown", `? ${unknown} unknown`)],
  ];
}

/** A table whose rows wrap on a narrow screen, where each cell carries its own heading. */
function stackedTable(columns, items, decorate) {
  const headed = columns.map(([heading, cell, kind]) => [
    heading,
    (item, n) => {
      const content = cell(item, n);
      return content == null ? null : h(".cell", { "data-heading": heading }, content);
    },
    kind,
  ]);
  return h(".stacked", table(headed, items, decorate));
}
