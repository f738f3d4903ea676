"use strict";
// The server decides everything. This script shows its state, and sends it the player's wishes.
const table = new Table(byId("table"));
const AGENT_PAUSE_MS = 300, FLIGHT_MS = 200, POLL_MS = 500;
const DEAD_ENDS = { stuck: "No move is left.", repetition: "Only moves that lead in a circle are left, so the game is lost." };
let state = null, isWaiting = false;
let errand = null; // The hint or the agent's run that the player is still waiting for.

const say = (text) => (byId("message").textContent = text);
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
const placeName = (pile) => (pile === "F" ? "its foundation" : `column ${pile}`);
const agentIsOn = () => errand?.path === "agent";

function dropErrand() {
  if (errand) say("");
  errand = null;
  byId("agent").setAttribute("aria-pressed", false);
}

// Moving cards pass over the others, and take their own depth when they land.
function lift(elements, className) {
  elements.forEach((each, depth) => {
    each.style.setProperty("--depth", depth);
    each.classList.add(className);
  });
}

function showButtons() {
  const isOver = Boolean(state.result || state.dead_end);
  byId("undo").disabled = !state.can_undo;
  byId("hint").disabled = byId("agent").disabled = isOver;
  byId("end").textContent = isOver ? "See the result" : "Give up";
  byId("end").classList.toggle("main", Boolean(state.dead_end));
  byId("next").hidden = Boolean(state.list_done);
  byId("finish").hidden = !state.can_finish;
  // A screen reader can press these, but they are not in the order of Tab.
  byId("legal").replaceChildren(...state.moves.map(({ card, pile }) => element("li", "", Object.assign(
    element("button", "", `${cardName(card)} to ${placeName(pile)}`),
    { tabIndex: -1, onclick: () => move(card, pile) },
  ))));
}

function show(next) {
  const before = new Map([...table.cards.values()].map((each) => [each, each.dataset.pile]));
  state = next;
  document.title = byId("title").textContent = state.title;
  byId("rules").textContent = state.rules;
  byId("counter").textContent = `${state.moves_made} move${state.moves_made === 1 ? "" : "s"}`;
  const { games, wins, rate, interval, helped } = state.totals;
  byId("totals").textContent = (games
    ? `Unhelped: ${wins} won of ${games}, ${percent(rate)} (95% interval ${intervalText(interval)})`
    : "No unhelped game yet") + (helped ? `. Helped: ${helped}` : "");
  table.draw(state, state.shows_face_down);
  const moved = [...before].filter(([each, pile]) => each.dataset.pile !== pile).map(([each]) => each);
  table.mark("flying", []); // Or a card from the move before would cover one that lands on it.
  lift(moved.sort((one, other) => one.style.zIndex - other.style.zIndex), "flying");
  setTimeout(() => moved.forEach((each) => each.classList.remove("flying")), FLIGHT_MS);
  letGo();
  showButtons();
  showResult(state.result);
  if (!state.moves.length) dropErrand();
  if (state.dead_end) say(DEAD_ENDS[state.dead_end]);
  if (state.result && state.list_done) say(state.list_done);
  document.body.dataset.version = state.version;
}

const post = (path, wish) => fetched(path, {
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify({ version: state.version, ...wish }),
});

function lastMoveText(earlier) {
  const { last_move: last, moves_made: made } = state;
  if (made !== earlier.moves_made + 1) return "";
  const column = earlier.face_down.findIndex((count, at) => count > state.face_down[at]);
  const turned = column < 0 ? "" : ` ${cardLabel(state.columns[column].at(-1))} turned.`;
  return `${cardLabel(last.card)} went to ${placeName(last.pile)}.${turned}`;
}

// A wish is never queued behind another, as it would then act on a state that nobody has seen.
async function send(path, wish = {}) {
  if (isWaiting) return {};
  isWaiting = true;
  const earlier = state, answer = await post(path, wish);
  isWaiting = false;
  say("");
  show(answer.state ?? state);
  if (answer.error) dropErrand();
  if (answer.error || state.moves.length) say(withSuits(answer.error ?? lastMoveText(earlier)));
  return answer;
}

const act = (path, wish) => (dropErrand(), send(path, wish));
const move = (card, pile) => act("move", { card, pile });

// Another tab may have played on.
async function catchUp() {
  const earlier = state, answer = await fetched("state");
  if (isWaiting || state !== earlier) return;
  if (answer.error) return say(answer.error);
  if (answer.state.version !== state?.version) (dropErrand(), show(answer.state));
}

// Thinking tells nothing and changes nothing, so the player can play on, or cancel, meanwhile.
async function consult(mine) {
  const version = state.version, slow = setTimeout(() => errand === mine && say("The planner is thinking…"), 100);
  await post("think", {});
  clearTimeout(slow);
  if (errand !== mine) return {};
  if (isWaiting || state.version !== version) return dropErrand(), {};
  return send(mine.path);
}

byId("hint").onclick = async () => {
  dropErrand();
  const mine = (errand = { path: "hint" }), { hint } = await consult(mine);
  if (errand !== mine) return;
  dropErrand();
  if (!hint) return;
  hold(hint.card, [hint.pile], hint.pile);
  say(`Try ${cardLabel(hint.card)} to ${placeName(hint.pile)}. Chance of winning: ${percent(hint.win_chance)}.`);
};

byId("agent").onclick = async () => {
  const wasOn = agentIsOn();
  dropErrand();
  if (wasOn) return;
  const mine = (errand = { path: "agent" });
  byId("agent").setAttribute("aria-pressed", true);
  while (errand === mine) {
    await consult(mine);
    await pause(AGENT_PAUSE_MS);
  }
};

function giveUp(path, question) {
  dropErrand();
  if (!isWaiting && (!state.moves.length || confirm(`This game will count as lost. ${question}`))) send(path);
}

const unlessRepeated = (handler) => (event) => state && !isRepeated(event) && handler();
byId("undo").onclick = () => act("undo");
byId("finish").onclick = unlessRepeated(() => act("finish"));
byId("end").onclick = unlessRepeated(() => (state.result ? openResult() : giveUp("end", "Give up?")));
byId("new").onclick = byId("next").onclick =
  unlessRepeated(() => (state.list_done ? say(state.list_done) : giveUp("new", "Deal another?")));
byId("close").onclick = closeResult;
byId("mine").onclick = () => (dropErrand(), showGames());
byId("help").onclick = () => (dropErrand(), byId("guide").showModal());

async function showCompiling() {
  for (let ready = false, kernels = 0; !ready; await pause(POLL_MS)) {
    ({ ready = true, kernels } = await fetched("compiling"));
    byId("compiling").hidden = ready || !kernels;
    byId("compiling").lastElementChild.textContent = `Compiling the planner, once: part ${kernels}. You can play.`;
  }
}

addEventListener("focus", catchUp);
addEventListener("DOMContentLoaded", () => (catchUp(), showCompiling()));
