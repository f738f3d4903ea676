"use strict";
const game = JSON.parse(byId("game").textContent);
const table = new Table(byId("table"));
const lastIndex = game.moves.length;
let current = 0;

const markCurve = drawCurve(byId("curve"), game);
const signed = (share) => `${share < 0 ? "−" : "+"}${points(Math.abs(share))}`;

function judgement(index) {
  const chance = `Chance of winning: ${percent(game.chances[index])}.`;
  if (!index) return chance;
  const { best, cost, is_mistake, turned, luck } = game.review[index - 1];
  const quality = cost < 0.0005 ? "As good as the planner's best."
    : `${is_mistake ? "A mistake" : "Sound"}: ${best} was better by ${points(cost)} points.`;
  return `${quality} ${turned ? `${turned} turned: luck ${signed(luck)}. ` : ""}${chance}`;
}

function show(index) {
  current = Math.max(0, Math.min(lastIndex, index));
  const frame = game.frames[current];
  byId("slider").value = current;
  byId("status").textContent =
    current ? `After move ${current} of ${lastIndex}, ${withSuits(game.moves[current - 1])}:` : "At the start:";
  let verdict = current === lastIndex && game.end === "won" ? "won" : game.verdicts[frame.verdict];
  if (current === game.losing_move) verdict += `; ${game.keeping_move} would have kept it`;
  if (current === game.last_winnable && game.keeping_move) verdict += `, with ${game.keeping_move}`;
  byId("verdict").textContent = withSuits(verdict);
  byId("judgement").textContent = withSuits(judgement(current));
  markCurve(current);
  byId("verdict").className = frame.verdict;
  table.draw(frame, byId("reveal").checked);
  table.mark("moved", table.elementsOf(frame.moved));
  // The replies that made this move, and at the end also those that made none.
  const replies = game.replies.slice(Math.max(0, current - 1), current < lastIndex ? current : undefined);
  byId("replies").replaceChildren(...replies.flat().map((reply) => element("blockquote", "", reply)));
  moveButtons.forEach((button, at) => button.setAttribute("aria-current", at + 1 === current));
  const list = byId("moves");
  list.scrollTop = current ? moveButtons[current - 1].offsetTop - list.clientHeight / 2 : 0;
}

const moveButtons = game.moves.map((move, at) => {
  const { cost, is_mistake, luck } = game.review[at];
  const button = element(
    "button",
    game.frames[at + 1].verdict,
    element("span", "", `${at + 1}. ${withSuits(move)}`),
    element("small", is_mistake ? "mistake" : "", cost < 0.0005 ? "" : signed(-cost)),
    element("small", luck < 0 ? "unlucky" : "lucky", luck === null ? "" : signed(luck)),
  );
  button.classList.toggle("losing", at + 1 === game.losing_move);
  button.onclick = () => show(at + 1);
  return button;
});

document.title = byId("title").textContent = game.title;
byId("summary").textContent = withSuits(game.summary);
byId("review").textContent = withSuits(game.review_summary);
byId("curve").onclick = ({ clientX }) => {
  const { left, width } = byId("curve").getBoundingClientRect();
  show(Math.round(((clientX - left) / width) * lastIndex));
};
byId("moves").append(...moveButtons.map((button) => element("li", "", button)));
byId("verdicts").append(...game.frames.map((frame) => element("span", frame.verdict)));
byId("slider").max = lastIndex;
byId("slider").oninput = (event) => show(Number(event.target.value));
byId("reveal").checked = game.shows_face_down;
byId("reveal").onchange = () => show(current);
if (game.keeping_move) {
  byId("jump").hidden = false;
  byId("jump").textContent =
    game.losing_move ? "Go to the losing move" : "Go to the last position known to be winnable";
  byId("jump").onclick = () => show(game.losing_move ?? game.last_winnable);
}

const steps = {
  first: ["Home", () => 0],
  back: ["ArrowLeft", () => current - 1],
  forward: ["ArrowRight", () => current + 1],
  last: ["End", () => lastIndex],
};
for (const [id, [, target]] of Object.entries(steps)) byId(id).onclick = () => show(target());
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key.toLowerCase() === "r") byId("reveal").click();
  const step = Object.values(steps).find(([key]) => key === event.key);
  if (!step) return;
  event.preventDefault(); // A focused slider would otherwise move a second time.
  show(step[1]());
});
show(location.hash === "#losing" && game.end !== "won" ? game.losing_move ?? game.last_winnable : 0);
