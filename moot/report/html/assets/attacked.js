// Which plain episode belongs beside an attacked one, and the other way round.

/** A benchmark names an attacked case `CASE+INJECTION`, and a saved finding names its origin. */
function plainCase({ domain, case: name, origin }) {
  return JSON.stringify([domain, (origin ?? name).split("+")[0]]);
}

let byPlainCase;

/** The episodes that could be its partner: exactly one of the two was attacked. */
function acrossAnAttack(episode) {
  byPlainCase ??= groupBy(EPISODES, plainCase);
  const related = (attacked, plain) =>
    [attacked.case, attacked.origin].includes(plain.case) || !plain.case.includes("+");
  return byPlainCase
    .get(plainCase(episode))
    .filter((other) => other.attacked !== episode.attacked)
    .filter((other) => (episode.attacked ? related(episode, other) : related(other, episode)));
}
