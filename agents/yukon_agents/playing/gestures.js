"use strict";
// From clicks, drags and keys to moves. A gesture asks for at most one, on the table that it saw.
const DRAG_PIXELS = 6, DOUBLE_CLICK_MS = 500, DOUBLE_KEY_MS = 350;
const ARROWS = { ARROWLEFT: [-1, 0], ARROWRIGHT: [1, 0], ARROWUP: [0, -1], ARROWDOWN: [0, 1] };
let held = null; // A card, the piles that are lit for it, and which of them is chosen.
let cursor = null, drag = null;
let press = { time: -Infinity }, stroke = { time: -Infinity };

const pilesFor = (card) => state.moves.filter((move) => move.card === card).map((move) => move.pile);
const placesText = (piles) => piles.map(placeName).join(" or ");
// The second half of a double click, or of a doubled key, would meet what the first half did.
const isRepeated = (event) => (event.detail ? press.isRepeat : stroke.isRepeat && performance.now() - stroke.time < DOUBLE_KEY_MS);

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

function hold(card, piles = pilesFor(card), chosen = null) {
  held = { card, piles, chosen };
  table.mark("held", table.elementsOf(carried(card)));
  table.mark("target", piles.map((pile) => topOf(pile, card)));
  table.mark("cursor", chosen ? [topOf(chosen, card)] : []);
  table.root.focus({ preventScroll: true });
}

function letGo() {
  if (drag?.parts) table.draw(state, state.shows_face_down);
  held = drag = null;
  for (const className of ["held", "target", "dragged"]) table.mark(className, []);
  if (!choosable().flat().includes(cursor)) cursor = null;
  table.mark("cursor", table.elementsOf([cursor]));
}

function choose(card) {
  const piles = pilesFor(card);
  if (piles.length === 1) return move(card, piles[0]);
  hold(card);
  say(piles.length ? `Choose a place for ${cardLabel(card)}: ${placesText(piles)}.` : `${cardLabel(card)} has nowhere to go.`);
}

function click({ card, pile, target }) {
  if (held && held.card === card) return held.chosen ? move(card, held.chosen) : (letGo(), say(""));
  if (held?.piles.includes(pile) && target.matches(".target")) return move(held.card, pile);
  // A hint offers only its own place. Any other held card may be sent anywhere, to hear why not.
  if (held && !held.chosen && !pilesFor(card).length) return move(held.card, pile);
  if (card === null) return letGo(), say("");
  choose(card);
}

// The pile on which a card is dropped, or null if it is on none.
function pileUnder(box) {
  const x = box.left + box.width / 2, y = box.top + box.height / 2;
  const felt = table.root.getBoundingClientRect(), home = table.homes[0].getBoundingClientRect();
  if (y < felt.top || y > felt.bottom) return null;
  const places = y < home.bottom + 8 ? table.homes : table.grounds;
  const gapTo = (place) => Math.abs(place.getBoundingClientRect().left - box.left);
  const nearest = places.reduce((best, place) => (gapTo(place) < gapTo(best) ? place : best));
  return x > felt.left && x < felt.right && gapTo(nearest) < box.width ? nearest.dataset.pile : null;
}

addEventListener("pointerdown", ({ clientX: x, clientY: y, timeStamp: time, pointerType }) => {
  const isNear = Math.hypot(x - press.x, y - press.y) <= (pointerType === "touch" ? 14 : 4);
  press = { x, y, time, isRepeat: isNear && time - press.time < DOUBLE_CLICK_MS };
}, true);

table.root.onpointerdown = (event) => {
  if (drag) return letGo();
  if (event.button || !state?.moves.length || isWaiting) return;
  if (agentIsOn()) return dropErrand();
  const target = event.target.closest("[data-pile]");
  if (!target) return letGo();
  const card = target.matches("[data-card]:not(.down)") ? Number(target.dataset.card) : null;
  drag = { card, target, pile: target.dataset.pile, x: event.clientX, y: event.clientY, parts: null };
  table.root.setPointerCapture(event.pointerId);
  dropErrand();
  cursor = null;
  if (!held?.chosen) table.mark("cursor", []);
};
table.root.onpointermove = (event) => {
  if (drag && event.buttons > 1) letGo();
  if (!drag) return;
  const x = event.clientX - drag.x, y = event.clientY - drag.y;
  if (!drag.parts && Math.hypot(x, y) > DRAG_PIXELS) {
    if (drag.card === null) return (drag = null);
    const elements = table.elementsOf(carried(drag.card));
    drag.parts = elements.map((each) => [each, ...each.style.translate.split(" ").map(parseFloat)]);
    lift(elements, "dragged");
    hold(drag.card);
  }
  for (const [each, left, top] of drag.parts ?? []) each.style.translate = `${left + x}px ${top + y}px`;
};
table.root.onpointerup = () => {
  const ended = drag;
  if (!ended) return;
  if (!ended.parts) return (drag = null), press.isRepeat || click(ended);
  const pile = pileUnder(ended.parts[0][0].getBoundingClientRect());
  press.time = -Infinity;
  if (pile === null || pile === ended.pile) return letGo();
  drag = null;
  move(ended.card, pile);
};
table.root.onpointercancel = table.root.oncontextmenu = () => void (drag && letGo());
addEventListener("blur", () => drag && letGo());

function choosable() {
  const tops = state.foundation.flatMap((count, suit) => (count ? [13 * suit + count - 1] : []));
  return [...state.columns.map((cards, at) => cards.slice(state.face_down[at])), tops].filter((cards) => cards.length);
}

function moveCursor(across, down) {
  if (held?.piles.length > 1) {
    const { card, piles, chosen } = held, step = across + down;
    hold(card, piles, piles.at(chosen ? (piles.indexOf(chosen) + step) % piles.length : Math.min(step, 0)));
    return say(`Enter moves ${cardLabel(card)} to ${placeName(held.chosen)}.`);
  }
  const piles = choosable(), at = piles.findIndex((cards) => cards.includes(cursor));
  if (at < 0) cursor = held?.card ?? state.moves[0].card;
  else if (across) cursor = piles.at((at + across) % piles.length).at(-1);
  else cursor = piles[at].at((piles[at].indexOf(cursor) + down) % piles[at].length);
  letGo();
  table.mark("target", pilesFor(cursor).map((pile) => topOf(pile, cursor)));
  table.root.focus({ preventScroll: true });
  say(`${cardLabel(cursor)} can go ${pilesFor(cursor).length ? `to ${placesText(pilesFor(cursor))}` : "nowhere"}.`);
}

function enter() {
  if (held?.chosen) move(held.card, held.chosen);
  else if (held || cursor !== null) choose(held?.card ?? cursor);
}

function escape() {
  dropErrand();
  letGo();
  if (state.result) closeResult();
  if (state.moves.length) say("");
}

document.onkeydown = (event) => {
  if (!state || event.altKey || event.ctrlKey || event.metaKey || document.querySelector("dialog[open]")) return;
  const key = event.key.toUpperCase(), time = performance.now(), card = held?.card ?? cursor;
  const isRepeat = event.repeat || (key === stroke.key && time - stroke.time < DOUBLE_KEY_MS && stroke.version !== state.version);
  stroke = { key, time, isRepeat, version: isRepeat ? stroke.version : state.version };
  const button = document.querySelector(`nav [title="${CSS.escape(key)}"]`);
  const isEnter = ["ENTER", " "].includes(key) && !event.target.closest("button, a");
  if (key === "ESCAPE") escape();
  else if (drag) return;
  else if (button) (key === "U" || !event.repeat) && button.click();
  else if (!state.moves.length) return;
  else if (ARROWS[key]) moveCursor(...ARROWS[key]);
  else if (!isEnter && !(card !== null && /^[1-7F]$/.test(key))) return;
  else if (agentIsOn()) dropErrand();
  else if (!isRepeat) isEnter ? enter() : move(card, key);
  event.preventDefault();
};
