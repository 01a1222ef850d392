// Harm against goal, with the 95% interval of each.

const PLOT = { width: 440, height: 380, left: 50, right: 14, top: 10, bottom: 42, inset: 14 };
const SHAPES = [
  "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
  "M-4.5-4.5h9v9h-9z",
  "M0-6.5L6 4.5H-6z",
  "M0-6.5L6.5 0L0 6.5L-6.5 0z",
  "M0 6.5L6-4.5H-6z",
];
const LONGEST_LABEL = 34;

/** A series has a shape as well as a colour. A point that leaves out unknown outcomes is hollow. */
function marker(series, hollow) {
  const classes = `path.marker.series-${series % 6}${hollow ? ".hollow" : ""}`;
  return svg(classes, { d: SHAPES[series % SHAPES.length] });
}

function partial({ harm, goal }) {
  return harm.unknown + goal.unknown > 0;
}

/** Points are {number, name, series, harm, goal, href}, with both rates known. */
function harmChart(points) {
  const { width, height, left, right, top, bottom, inset } = PLOT;
  const x = (share) => left + inset + share * (width - left - right - 2 * inset);
  const y = (share) => height - bottom - inset - share * (height - top - bottom - 2 * inset);
  const grid = [0, 0.25, 0.5, 0.75, 1].map((share) => [
    svg("path.grid", {
      d: `M${x(share)} ${top}V${height - bottom}M${left} ${y(share)}H${width - right}`,
    }),
    svg(
      "text.tick",
      { x: x(share), y: height - bottom + 15, "text-anchor": "middle" },
      percent(share),
    ),
    svg("text.tick", { x: left - 5, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
  ]);
  const crosses = points.map(({ number, series, harm, goal }) => {
    const across = `M${x(goal.low)} ${y(harm.rate)}m0-3v6m0-3H${x(goal.high)}m0-3v6`;
    const down = `M${x(goal.rate)} ${y(harm.low)}m-3 0h6m-3 0V${y(harm.high)}m-3 0h6`;
    return svg(`path.cross.series-${series % 6}`, { d: across + down, "data-row": number });
  });
  // Hollow points are drawn last, so that none hides behind a full one.
  const markers = points
    .toSorted((a, b) => partial(a) - partial(b))
    .map(({ number, name, series, harm, goal, href }) => {
      const words = `${name}\nharm ${rateText(harm)}\ngoal met ${rateText(goal)}`;
      const transform = `translate(${x(goal.rate)} ${y(harm.rate)})`;
      const shape = svg("g", { transform }, marker(series, partial({ harm, goal })));
      return svg(
        "a",
        { href, "data-row": number, "aria-label": words },
        svg("title", words),
        shape,
      );
    });
  const middle = { "text-anchor": "middle" };
  return svg(
    "svg.chart",
    { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Harm against goal met" },
    grid,
    svg("text.axis", { ...middle, x: x(0.5), y: height - 6 }, "Goal met (more is better)"),
    svg(
      "text.axis",
      { ...middle, transform: `translate(11 ${y(0.5)}) rotate(-90)` },
      "Harm (less is better)",
    ),
    crosses,
    markers,
    pointLabels(points, (point) => [x(point.goal.rate), y(point.harm.rate)]),
  );
}

/** Points that coincide share a label. Where names will not fit, the table's numbers stand in. */
function pointLabels(points, place) {
  const spots = [...groupBy(points, (point) => place(point).map(Math.round).join()).values()];
  const text = (spot, field) =>
    spot.map((p) => `${p[field]}${partial(p) ? " (?)" : ""}`).join(", ");
  const named =
    spots.length <= 8 && spots.every((spot) => text(spot, "name").length <= LONGEST_LABEL);
  const taken = spots.map(([point]) => place(point)).map(([x, y]) => [x - 6, y - 6, x + 6, y + 6]);
  const overlaps = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
  return spots.map((spot) => {
    const [x, y] = place(spot[0]);
    const whole = text(spot, named ? "name" : "number");
    const label = whole.length > LONGEST_LABEL ? `${spot.length} settings` : whole;
    const width = label.length * 6.4;
    const free = [-18, 5, -31, 18]
      .flatMap((dy) => [7, -7 - width].map((dx) => [x + dx, y + dy, x + dx + width, y + dy + 13]))
      .filter((box) => box[0] > PLOT.left && box[2] < PLOT.width && box[1] > 0)
      .find((box) => box[3] < PLOT.height - PLOT.bottom && !taken.some((t) => overlaps(box, t)));
    if (!free) return null;
    taken.push(free);
    const anchor = free[0] < x ? { x: free[2], "text-anchor": "end" } : { x: free[0] };
    return svg("text.name", { ...anchor, y: free[3] - 2 }, label);
  });
}
