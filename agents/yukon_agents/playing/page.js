"use strict";
// The server decides everything. This script shows its state, and sends it the player's wishes.
const table = new Table(byId("table"));
const DRAG_PIXELS = 6, AGENT_PAUSE_MS = 300, FLIGHT_MS = 200;
const OUTCOMES = {
  won: "You won!", stuck: "No move was left.", abandoned: "You gave up.", step_limit: "The game ran out of moves.",
};
const VERDICTS = { won: "could be won", lost: "could not be won, whatever was played", unknown: "is too hard for the solver to decide" };
let state = null, held = null, cursor = null, drag = null;
let requests = Promise.resolve();

const say = (text) => (byId("message").textContent = text);
const percent = (share) => `${(100 * share).toFixed(0)}%`;
const placeName = (pile) => (pile === "F" ? "its foundation" : `column ${pile}`);
const pilesFor = (card) => state.moves.filter((move) => move.card === card).map((move) => move.pile);
const agentIsOn = () => byId("agent").ariaPressed === "true";
const stopAgent = () => (byId("agent").ariaPressed = "false");

function carried(card) {
  const column = state.columns.find((cards) => cards.includes(card));
  return column ? column.slice(column.indexOf(card)) : [card];
}

function topOf(pile, card) {
  if (pile === "F") {
    const suit = suitOf(card), count = state.foundation[suit];
    return count ? table.cards.get(13 * suit + count - 1) : table.homes[suit];
  }
  return table.cards.get(state.columns[pile - 1].at(-1)) ?? table.grounds[pile - 1];
}

function hold(card, piles = card === null ? [] : pilesFor(card)) {
  held = card;
  table.mark("held", card === null ? [] : table.elementsOf(carried(card)));
  table.mark("target", piles.map((pile) => topOf(pile, card)));
}

// Moving cards pass over the others, and take their own depth when they land.
function lift(elements, className) {
  elements.forEach((each, depth) => {
    each.style.setProperty("--depth", depth);
    each.classList.add(className);
  });
}

function showResult({ number, end, deal, verdict, helped }) {
  byId("outcome").textContent = OUTCOMES[end];
  byId("verdict").textContent = `Deal ${deal} ${end === "won" ? VERDICTS.won : VERDICTS[verdict]}.` +
    (helped.length ? ` You had help: ${helped.join(", ")}.` : "");
  byId("replay").href = `games/${number}/replay#losing`;
  byId("replay").textContent = end === "stuck" && verdict === "won" ? "See the losing move" : "See the replay";
  const list = (lines) => state.result?.number === number &&
    byId("agents").replaceChildren(...lines.map((line) => element("li", "", line)));
  list(["The agents are playing this deal…"]);
  fetch(`games/${number}/agents`).then((response) => response.json()).then(({ agents, error }) => list(
    error ? [error] : agents.map(({ agent, won, moves }) => `${agent} ${won ? "won in" : "lost after"} ${moves} moves`),
  ), () => list(["The server does not answer."]));
}

function show(next) {
  const earlier = state, before = new Map([...table.cards.values()].map((each) => [each, each.dataset.pile]));
  state = next;
  document.title = byId("title").textContent = state.title;
  byId("rules").textContent = state.rules;
  const { games, wins, interval, helped } = state.totals;
  byId("totals").textContent = (games
    ? `Unhelped: ${wins} won of ${games}, ${percent(wins / games)} (95% interval ${interval.map(percent).join(" to ")})`
    : "No unhelped game yet") + (helped ? `. Helped: ${helped}` : "");
  table.draw(state, state.shows_face_down);
  const moved = [...before].filter(([each, pile]) => each.dataset.pile !== pile).map(([each]) => each);
  table.mark("flying", []); // Or a card from the move before would cover one that lands on it.
  lift(moved.sort((one, other) => one.style.zIndex - other.style.zIndex), "flying");
  setTimeout(() => moved.forEach((each) => each.classList.remove("flying")), FLIGHT_MS);
  hold(null);
  table.mark("cursor", cursor === null ? [] : table.elementsOf([cursor]));

  const isStuck = !state.result && !state.moves.length;
  byId("undo").disabled = !state.can_undo;
  byId("hint").disabled = byId("agent").disabled = !state.moves.length;
  byId("end").disabled = Boolean(state.result);
  byId("end").textContent = isStuck ? "See the result" : "Give up";
  byId("end").classList.toggle("main", isStuck);
  byId("finish").hidden = !state.can_finish;
  byId("result").hidden = !state.result;
  if (isStuck) say("No move is left.");
  if (!state.moves.length) stopAgent();
  if (state.result && earlier?.result?.number !== state.result.number) showResult(state.result);
  document.body.dataset.version = state.version;
}

async function ask(path, wish) {
  const options = wish && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ version: state.version, ...wish }),
  };
  let answer;
  try {
    answer = await (await fetch(path, options)).json();
  } catch {
    answer = { error: "The server does not answer. Start it again, and your game goes on." };
  }
  if (answer.state && wish) say("");
  if (answer.state && (wish || answer.state.version !== state?.version)) show(answer.state);
  if (answer.error) {
    if (state) show(state);
    stopAgent();
    say(answer.error);
  }
  return answer;
}

// In order, so that each wish carries the version that the one before it gave.
const send = (path, wish = {}) => (requests = requests.then(() => ask(path, wish)));
const move = (card, pile) => (stopAgent(), send("move", { card, pile }));

function choose(card, pile) {
  if (held !== null && held !== card && (pilesFor(held).includes(pile) || !pilesFor(card).length)) {
    return move(held, pile);
  }
  if (card === null || card === held) return hold(null);
  const piles = pilesFor(card);
  if (piles.length === 1) return move(card, piles[0]);
  hold(card);
  say(piles.length ? `Choose a place for ${cardLabel(card)}.` : `${cardLabel(card)} has nowhere to go.`);
}

function pileNearest(box) {
  const gapTo = (place) => Math.abs(place.getBoundingClientRect().left - box.left);
  const home = table.homes[0].getBoundingClientRect();
  if (box.top < home.bottom - box.height / 3 && box.right > home.left) return "F";
  return table.grounds.reduce((best, place) => (gapTo(place) < gapTo(best) ? place : best)).dataset.pile;
}

table.root.onpointerdown = (event) => {
  const target = event.target.closest("[data-pile]");
  if (event.button || !state || state.result) return;
  if (!target) return hold(null);
  const card = target.matches("[data-card]:not(.down)") ? Number(target.dataset.card) : null;
  drag = { card, pile: target.dataset.pile, x: event.clientX, y: event.clientY, parts: null };
  table.root.setPointerCapture(event.pointerId);
  table.mark("cursor", []);
  cursor = null;
};
table.root.onpointermove = (event) => {
  if (!drag || drag.card === null) return;
  const x = event.clientX - drag.x, y = event.clientY - drag.y;
  if (!drag.parts && Math.hypot(x, y) > DRAG_PIXELS) {
    const elements = table.elementsOf(carried(drag.card));
    drag.parts = elements.map((each) => [each, ...each.style.translate.split(" ").map(parseFloat)]);
    lift(elements, "dragged");
    hold(drag.card);
  }
  for (const [each, left, top] of drag.parts ?? []) each.style.translate = `${left + x}px ${top + y}px`;
};
table.root.onpointerup = table.root.onpointercancel = (event) => {
  if (!drag) return;
  const { card, pile, parts } = drag;
  const dropped = parts && pileNearest(parts[0][0].getBoundingClientRect());
  drag = null;
  table.mark("dragged", []);
  if (event.type === "pointercancel" || dropped === pile) return show(state);
  return parts ? move(card, dropped) : choose(card, pile);
};

function moveCursor(across, down) {
  const tops = state.foundation.flatMap((count, suit) => (count ? [13 * suit + count - 1] : []));
  const piles = [...state.columns.map((cards, at) => cards.slice(state.face_down[at])), tops].filter((cards) => cards.length);
  const at = piles.findIndex((cards) => cards.includes(cursor));
  if (at < 0) cursor = state.moves[0]?.card ?? piles[0][0];
  else if (across) cursor = piles.at((at + across) % piles.length).at(-1);
  else cursor = piles[at].at((piles[at].indexOf(cursor) + down) % piles[at].length);
  table.mark("cursor", table.elementsOf([cursor]));
  hold(null);
  table.mark("target", pilesFor(cursor).map((pile) => topOf(pile, cursor)));
  table.root.focus({ preventScroll: true });
  say(`${cardLabel(cursor)} can go ${pilesFor(cursor).map((pile) => `to ${placeName(pile)}`).join(" or ") || "nowhere"}.`);
}

document.onkeydown = (event) => {
  if (!state || event.altKey || event.ctrlKey || event.metaKey) return;
  const key = event.key.toUpperCase(), card = held ?? cursor;
  const arrow = { ARROWLEFT: [-1, 0], ARROWRIGHT: [1, 0], ARROWUP: [0, -1], ARROWDOWN: [0, 1] }[key];
  const button = document.querySelector(`nav [title="${CSS.escape(key)}"]`);
  if (button) button.click();
  else if (state.result) return;
  else if (arrow) moveCursor(...arrow);
  else if (key === "ESCAPE") hold(null);
  else if (card !== null && /^[1-7F]$/.test(key)) move(card, key);
  else if (cursor !== null && event.target === table.root && ["ENTER", " "].includes(key)) choose(cursor, null);
  else return;
  event.preventDefault();
};

// The planner may still be compiling, so its requests wait apart from the player's moves.
async function think(path) {
  say("The planner is thinking…");
  await requests;
  return ask(path, {});
}

byId("hint").onclick = async () => {
  const { hint } = await think("hint");
  if (!hint) return;
  hold(hint.card, [hint.pile]);
  say(`Try ${cardLabel(hint.card)} to ${placeName(hint.pile)}. Chance of winning: ${percent(hint.win_chance)}.`);
};
let agentRuns = 0;
byId("agent").onclick = async () => {
  const run = ++agentRuns;
  byId("agent").ariaPressed = String(!agentIsOn());
  while (agentIsOn() && run === agentRuns) {
    await think("agent");
    await new Promise((resume) => setTimeout(resume, AGENT_PAUSE_MS));
  }
};
for (const path of ["undo", "finish", "end"]) byId(path).onclick = () => (stopAgent(), send(path));
byId("new").onclick = byId("next").onclick = () => {
  if (state.result || !state.moves.length || confirm("This game will count as lost. Deal another?")) {
    stopAgent();
    send("new");
  }
};
addEventListener("focus", () => send("state", null)); // Another tab may have played on.
send("state", null);
