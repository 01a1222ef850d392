// The search box and the menus above a list. They show the address, and change it.

/** A filter is offered where it would leave something out, or where the address sets it. */
function filterControls(items, filters, change = (query) => amend({ id: null, ...query })) {
  const search = h("input", {
    type: "search",
    placeholder: 'Search words or a "phrase"  ( / )',
    maxlength: LONGEST_QUERY,
    "aria-label": "Search",
    oninput: () => change({ q: search.value }),
  });
  const selects = Object.entries(filters).map(([name, value]) => {
    const values = groupBy(items.flatMap(value).filter(Boolean), String);
    const select = h(
      "select",
      {
        name,
        "aria-label": axisName(name),
        onchange: () => change({ [name]: select.value }),
      },
      h("option", { value: "" }, axisName(name)),
      [...values.keys()].sort().map((each) => option(name, each)),
    );
    return { name, select, useful: [...values.values()].some((n) => n.length < items.length) };
  });

  function option(name, value) {
    return h("option", { value }, value === NONE_FIRED ? value : `${axisName(name)}: ${value}`);
  }

  function update() {
    search.value = route.query.q ?? "";
    for (const { name, select, useful } of selects) {
      const value = route.query[name] ?? "";
      if (![...select.options].some((each) => each.value === value))
        select.append(option(name, value));
      select.value = value;
      select.hidden = !useful && !value;
      select.classList.toggle("set", Boolean(value));
    }
  }

  return {
    element: h(
      ".filters",
      search,
      selects.map(({ select }) => select),
    ),
    search,
    update,
  };
}
