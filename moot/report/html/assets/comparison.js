// Two timelines side by side. On a narrow screen, what the two share is printed once.

/** In rows, with the same call on the same row. */
function sideBySide(left, right, names = ["A", "B"]) {
  const rows = aligned(left, right).map((pair) => {
    const differs = pair[0]?.gist !== pair[1]?.gist;
    const shared = sharedParts(...pair);
    const both = shared.includes("same") && "both";
    const sides = pair.map((each, n) =>
      h(".side", { "data-side": (!n && both) || names[n] }, each?.element),
    );
    const flag = h(".flag", differs && h("span", { title: "The two differ here" }, "≠"));
    return h([".pair", differs ? "differs" : "", ...shared].join("."), sides[0], flag, sides[1]);
  });
  return h(".timeline.two", rows);
}

/** "same" where two blocks say the same, or else a class for each part of a step that does. */
function sharedParts(left, right) {
  if (!left?.parts || !right?.parts) return [];
  const [ours, theirs] = [left.parts(), right.parts()];
  const names = Object.keys(ours);
  const same = names.filter((name) => JSON.stringify(ours[name]) === JSON.stringify(theirs[name]));
  return same.length === names.length ? ["same"] : same.map((name) => `same-${name}`);
}

/** By the longest common subsequence of keys. */
function aligned(left, right) {
  const common = Array.from({ length: left.length + 1 }, () => new Uint32Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      const match = left[i].key === right[j].key ? common[i + 1][j + 1] + 1 : 0;
      common[i][j] = Math.max(match, common[i + 1][j], common[i][j + 1]);
    }
  }
  const rows = [];
  for (let i = 0, j = 0; i < left.length || j < right.length;) {
    if (left[i]?.key === right[j]?.key) rows.push([left[i++], right[j++]]);
    else if (j === right.length || (i < left.length && common[i + 1][j] >= common[i][j + 1])) {
      rows.push([left[i++], null]);
    } else rows.push([null, right[j++]]);
  }
  return rows;
}
