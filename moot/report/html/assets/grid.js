// A long table as one stop of the Tab key. The arrow keys move among its links and buttons.

const CONTROLS = "a[href], button, summary";

/** Gives a function, to be called with each row that is added to `body`. */
function oneTabStop(body) {
  let stop = null;
  const controlsIn = (row) =>
    [...row.querySelectorAll(CONTROLS)].filter((control) => control.checkVisibility());
  const setStop = (control) => {
    if (stop) stop.tabIndex = -1;
    stop = control;
    stop.tabIndex = 0;
  };
  body.addEventListener("focusin", ({ target }) => target.matches(CONTROLS) && setStop(target));
  body.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const rows = [...body.rows];
    const at = rows.findIndex((row) => row.contains(event.target));
    const beside = controlsIn(rows[at]);
    const column = beside.indexOf(event.target);
    const inFirstOf = (candidates) => {
      const controls = controlsIn(candidates.find((row) => controlsIn(row).length) ?? rows[at]);
      return controls[column] ?? controls.at(-1);
    };
    const next = {
      ArrowLeft: () => beside[column - 1],
      ArrowRight: () => beside[column + 1],
      ArrowUp: () => inFirstOf(rows.slice(0, at).reverse()),
      ArrowDown: () => inFirstOf(rows.slice(at + 1)),
    }[event.key];
    if (!next) return;
    event.preventDefault();
    next()?.focus();
  });
  return (row) => {
    for (const control of row.querySelectorAll(CONTROLS)) {
      if (stop) control.tabIndex = -1;
      else setStop(control);
    }
  };
}
