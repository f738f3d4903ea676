"use strict";
const game = JSON.parse(byId("game").textContent);
const table = new Table(byId("table"));
const lastIndex = game.moves.length;
let current = 0;

function show(index) {
  current = Math.max(0, Math.min(lastIndex, index));
  const frame = game.frames[current];
  byId("slider").value = current;
  byId("status").textContent =
    current ? `After move ${current} of ${lastIndex}, ${game.moves[current - 1]}:` : "At the start:";
  let verdict = current === lastIndex && game.end === "won" ? "won" : game.verdicts[frame.verdict];
  if (current === game.losing_move) verdict += `; ${game.keeping_move} would have kept it`;
  if (current === game.last_winnable && game.keeping_move) verdict += `, with ${game.keeping_move}`;
  byId("verdict").textContent = verdict;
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
  const label = `${String(at + 1).padStart(3)} ${move}`;
  const button = element("button", game.frames[at + 1].verdict, label);
  button.classList.toggle("losing", at + 1 === game.losing_move);
  button.onclick = () => show(at + 1);
  return button;
});

document.title = byId("title").textContent = game.title;
byId("summary").textContent = game.summary;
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
show(location.hash === "#losing" ? game.losing_move ?? game.last_winnable : 0);
