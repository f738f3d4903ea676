"use strict";
// Games that have ended: the panel after each one, and the list of them all.
const ENDINGS = {
  won: ["You won!", "Won"],
  stuck: ["No move was left.", "Stuck"],
  repetition: ["Only moves in a circle were left.", "Circling"],
  abandoned: ["You gave up.", "Gave up"],
  step_limit: ["The game ran out of moves.", "Too long"],
};
const VERDICTS = {
  won: "could be won", lost: "could not be won, whatever was played", unknown: "is too hard for the solver to decide",
};
const UNREACHABLE = "The server does not answer. Start it again, and your game goes on.";
let shownResult = null;

async function fetched(path, options) {
  try {
    return await (await fetch(path, options)).json();
  } catch {
    return { error: UNREACHABLE };
  }
}

const intervalText = (interval) => interval.map(percent).join(" to ");

function celebrate() {
  byId("confetti").replaceChildren(...Array.from({ length: 36 }, (_, at) => {
    const piece = element("span", "", SUITS[at % 4]);
    piece.style.cssText = `left: ${(37 * at) % 96}%; animation-delay: ${((13 * at) % 36) / 24}s`;
    return piece;
  }));
}

function openResult() {
  byId("result").hidden = false;
  byId("result").focus({ preventScroll: true });
}

function closeResult() {
  byId("result").hidden = true;
  byId("table").focus({ preventScroll: true });
}

async function showResult(result) {
  if ((result?.number ?? null) === shownResult) return;
  shownResult = result?.number ?? null;
  byId("confetti").replaceChildren();
  if (!result) return closeResult();
  const { number, end, deal, verdict, helped } = result;
  const list = (lines) => byId("agents").replaceChildren(...lines.map((line) => element("li", "", line)));
  byId("outcome").textContent = ENDINGS[end]?.[0] ?? "The game is over.";
  byId("verdict").textContent = `Deal ${deal} ${end === "won" ? "is won" : VERDICTS[verdict]}.` +
    (helped.length ? ` You had help: ${helped.join(", ")}.` : "");
  byId("replay").href = `games/${number}/replay#losing`;
  byId("result").classList.toggle("victory", end === "won");
  byId("curve").replaceChildren();
  byId("review").textContent = "The planner is reviewing your game…";
  list(["The agents are playing this deal…"]);
  openResult();
  if (end === "won") celebrate();

  const { agents, error } = await fetched(`games/${number}/agents`);
  if (shownResult !== number) return;
  list(error ? [error] : agents.map(({ agent, won, moves }) => `${agent} ${won ? "won in" : "lost after"} ${moves} moves`));
  const game = await fetched(`games/${number}/review`);
  if (shownResult !== number) return;
  byId("review").textContent = game.error ?? withSuits(`${game.losing_move ? game.summary : ""} ${game.review_summary}`);
  if (game.review?.length) drawCurve(byId("curve"), game);
}

function fillTable(id, headings, rows) {
  const line = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  byId(id).replaceChildren(...(rows.length ? [line("th", headings), ...rows.map((cells) => line("td", cells))] : []));
}

async function showGames() {
  fillTable("rates", [], []);
  byId("games").showModal();
  const { games = [], error } = await fetched("games");
  fillTable("past", ["Game", "Deal", "Result", "Moves", "Winnable", ""], games.reverse().map((game) => [
    game.number,
    game.deal,
    element("span", game.end === "won" ? "won" : "", (ENDINGS[game.end]?.[1] ?? game.end) + (game.helped.length ? ", helped" : "")),
    game.moves,
    { won: "yes", lost: "no" }[game.verdict] ?? "unknown",
    Object.assign(element("a", "", "Review"), { href: `games/${game.number}/replay#losing`, target: "_blank" }),
  ]));
  byId("note").textContent = error ?? (games.length ? "The agents are playing your deals…" : "No game has ended yet.");
  while (games.length && byId("games").open) {
    const { totals, note, error, done, count } = await fetched("totals");
    byId("note").textContent = error ?? note ?? `The agents are playing your deals: ${done} of ${count}…`;
    if (!totals && !error) continue;
    return fillTable("rates", ["Unhelped games", "Won", "Rate", "95% interval"], (totals ?? []).map(
      ({ name, games, wins, rate, interval }) => [name, `${wins} of ${games}`, percent(rate), intervalText(interval)],
    ));
  }
}
