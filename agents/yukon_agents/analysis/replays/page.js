"use strict";
const byId = (id) => document.getElementById(id);
const game = JSON.parse(byId("game").textContent);
const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const SUITS = ["♣", "♦", "♥", "♠"].map((suit) => suit + "\ufe0e"); // Text, not emoji.
const lastIndex = game.moves.length;
let current = 0;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function cardElement(card, faceDown, frame) {
  if (faceDown && !byId("reveal").checked) return element("div", "card back");
  const suit = Math.floor(card / 13);
  const made = element(
    "div", "card", element("span", "", RANKS[card % 13]), element("span", "", SUITS[suit]));
  made.dataset.suit = SUITS[suit];
  made.classList.toggle("red", suit === 1 || suit === 2);
  made.classList.toggle("down", faceDown);
  made.classList.toggle("moved", frame.moved.includes(card));
  return made;
}

function drawTable(frame) {
  byId("foundations").replaceChildren(...frame.foundation.map((count, suit) => element("div", "",
    count ? cardElement(13 * suit + count - 1, false, frame) : element("div", "card empty", SUITS[suit]))));
  byId("columns").replaceChildren(...frame.columns.map((column, index) => {
    const cards = column.map((card, depth) => cardElement(card, depth < frame.face_down[index], frame));
    return element("div", "column", element("div", "number", String(index + 1)),
      ...(cards.length ? cards : [element("div", "card empty")]));
  }));
}

function show(index) {
  current = Math.max(0, Math.min(lastIndex, index));
  const frame = game.frames[current];
  drawTable(frame);
  byId("slider").value = current;
  byId("status").textContent =
    current ? `After move ${current} of ${lastIndex}, ${game.moves[current - 1]}:` : "At the start:";
  let verdict = current === lastIndex && game.end === "won" ? "won" : game.verdicts[frame.verdict];
  if (current === game.losing_move) verdict += `; ${game.keeping_move} would have kept it`;
  if (current === game.last_winnable && game.keeping_move) verdict += `, with ${game.keeping_move}`;
  byId("verdict").textContent = verdict;
  byId("verdict").className = frame.verdict;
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
show(0);
