// How a regulation differs between two constitutions, key by key.

/** All that is written of it, the names that it uses included. It is empty if there is none. */
function writtenParts(constitution, id) {
  const regulation = regulationIn(constitution, id);
  if (!regulation) return new Map();
  const uses = regulation.uses.map(([kind, name, text]) => [`${kind} ${name}`, text]);
  const parts = [["text", regulation.text], ...regulation.keys, ["remedy", regulation.remedy]];
  return new Map([...parts, ...uses].filter(([, text]) => text));
}

function editedRegulations(constitutions) {
  const ids = constitutions.flatMap((key) => deferred(key).regulations.map(({ id }) => id));
  const written = (key, id) => JSON.stringify([...writtenParts(key, id)]);
  return unique(ids).filter(
    (id) => written(constitutions[0], id) !== written(constitutions[1], id),
  );
}

/** `names` are what the two constitutions are called. */
function editOf(id, constitutions, names, { verdict, more } = {}) {
  const parts = [0, 1].map((n) => writtenParts(constitutions[n], id));
  const editions = [0, 1].filter((n) => parts[n].size);
  const named = (n) =>
    h(
      "span",
      `${names[n]}: `,
      regulationLink(id, { constitution: constitutions[n], edition: names[n] }),
    );
  const changed = unique(parts.flatMap((each) => [...each.keys()])).filter(
    (key) => parts[0].get(key) !== parts[1].get(key),
  );
  const version = (key, n) =>
    parts[n].has(key) &&
    h(
      ".version",
      h("span.quiet", n ? "+" : "−", " ", names[n]),
      h(".output", changedWords(parts[n].get(key), parts[1 - n].get(key), n ? "ins" : "del")),
    );
  return h(
    ".edit",
    h(
      ".verdict",
      editions.length ? editions.map(named) : regulationLink(id),
      editions.length === 1 && chip("plain.open", `only in ${names[editions[0]]}`),
      verdict,
    ),
    changed.map((key) => line(key, version(key, 0), version(key, 1))),
    more,
  );
}

/** Marks what lies between the words that the two texts start and end with. */
function changedWords(text, other, tag) {
  if (other === undefined) return prose(text);
  const [ours, theirs] = [text, other].map((each) => each.split(/\b/));
  const shortest = Math.min(ours.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < shortest && ours[start] === theirs[start]) start++;
  while (start + end < shortest && ours.at(-1 - end) === theirs.at(-1 - end)) end++;
  const piece = (from, to) => ours.slice(from, to).join("");
  const last = ours.length - end;
  return h("span.prose", piece(0, start), start < last && h(tag, piece(start, last)), piece(last));
}
