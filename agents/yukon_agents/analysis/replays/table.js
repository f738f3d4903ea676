"use strict";
// Draws a position for the replay page and the playing page. It knows no rules.
const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const SUITS = ["♣", "♦", "♥", "♠"].map((suit) => suit + "\ufe0e"); // Text, not emoji.
const byId = (id) => document.getElementById(id);
const suitOf = (card) => Math.floor(card / 13);
const cardLabel = (card) => RANKS[card % 13] + SUITS[suitOf(card)];
const cardName = (card) =>
  `${{ A: "ace", J: "jack", Q: "queen", K: "king" }[RANKS[card % 13]] ?? RANKS[card % 13]} of ${["clubs", "diamonds", "hearts", "spades"][suitOf(card)]}`;
// For the program's own sentences, which write a card as TH and a move as TH>4.
const withSuits = (text) => text.replace(/\b([A2-9TJQK])([CDHS])\b(>?)/g, (_, rank, suit, arrow) =>
  cardLabel(13 * "CDHS".indexOf(suit) + "A23456789TJQK".indexOf(rank)) + (arrow && "→"));

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

class Table {
  constructor(root) {
    this.root = root;
    this.cards = new Map(); // A card keeps its element, so that it glides to its new place.
    this.homes = SUITS.map((suit) => element("div", "place", suit));
    this.grounds = Array.from({ length: 7 }, () => element("div", "place"));
    this.homes.forEach((place) => (place.dataset.pile = "F"));
    this.grounds.forEach((place, at) => (place.dataset.pile = place.dataset.number = at + 1));
    this.spoken = element("ul", "spoken");
    this.spoken.setAttribute("aria-label", "Piles");
    for (const place of [...this.homes, ...this.grounds]) place.setAttribute("aria-hidden", true);
    root.append(...this.homes, ...this.grounds, this.spoken);
    addEventListener("resize", () => this.frame && this.draw(this.frame, this.reveal));
  }

  cardElement(key, card) {
    if (!this.cards.has(key)) {
      const made = element("div", card === null ? "card back" : "card");
      made.setAttribute("aria-hidden", true);
      if (card !== null) {
        made.append(element("span", "", RANKS[card % 13]), element("span", "", SUITS[suitOf(card)]));
        Object.assign(made.dataset, { card, suit: SUITS[suitOf(card)] });
        made.classList.toggle("red", [1, 2].includes(suitOf(card)));
      }
      this.cards.set(key, this.root.appendChild(made));
    }
    return this.cards.get(key);
  }

  // `frame` has `columns`, `face_down` and `foundation`. With `reveal`, face-down cards show.
  draw(frame, reveal) {
    Object.assign(this, { frame, reveal });
    const { root } = this;
    const gap = Math.max(3, root.clientWidth / 90);
    const pitch = Math.min((root.clientWidth - gap) / 7, Math.max(64, innerHeight / 8));
    const width = pitch - gap, height = 1.35 * width;
    const left = (root.clientWidth - 7 * pitch + gap) / 2, top = gap + height + 24;
    const index = Math.max(14, Math.min(0.3 * width, 22));
    const room = innerHeight - (root.getBoundingClientRect().top + scrollY) - top - height - gap - 12;
    root.style.cssText = `--width: ${width}px; --height: ${height}px; --index: ${index}px`;

    const stale = new Set(this.cards.keys());
    const put = (made, column, y) => (made.style.translate = `${left + column * pitch}px ${y}px`);
    const lay = (key, card, pile, column, y, depth) => {
      const made = this.cardElement(key, card);
      stale.delete(key);
      made.dataset.pile = pile;
      made.style.zIndex = depth + 1;
      put(made, column, y);
      return made;
    };
    frame.foundation.forEach((count, suit) => {
      put(this.homes[suit], 3 + suit, gap);
      for (let card = 13 * suit; card < 13 * suit + count; card++) {
        lay(card, card, "F", 3 + suit, gap, card % 13).classList.remove("down");
      }
    });
    let lowest = top + room;
    frame.columns.forEach((cards, column) => {
      put(this.grounds[column], column, top);
      const backs = reveal ? 0 : frame.face_down[column];
      // A long column closes up to fit the window, but never so far that an index is hidden.
      const fitting = room / Math.max(1, cards.length - 1 - 0.65 * backs);
      const step = Math.max(15, Math.min(1.45 * index + 2, fitting));
      let y = top;
      cards.forEach((card, depth) => {
        const isBack = depth < backs;
        const made = lay(isBack ? `${column}.${depth}` : card, isBack ? null : card, column + 1, column, y, depth);
        made.classList.toggle("down", !isBack && depth < frame.face_down[column]);
        made.style.fontSize = `${Math.min(index, step / 1.1)}px`;
        lowest = Math.max(lowest, y);
        y += isBack ? 0.35 * step : step;
      });
    });
    root.style.height = `${lowest + height + gap}px`;
    for (const key of stale) {
      this.cards.get(key).remove();
      this.cards.delete(key);
    }
    this.describe(frame, reveal);
  }

  // The same position, for a screen reader.
  describe({ foundation, columns, face_down }, reveal) {
    const tops = foundation.flatMap((count, suit) => (count ? [cardName(13 * suit + count - 1)] : []));
    const lines = columns.map((cards, at) => {
      const down = face_down[at], named = reveal ? ` (${cards.slice(0, down).map(cardName).join(", ")})` : "";
      const parts = [...(down ? [`${down} face down${named}`] : []), ...cards.slice(down).map(cardName)];
      return `Column ${at + 1}: ${parts.join(", ") || "empty"}`;
    });
    this.spoken.replaceChildren(...[`Foundations: ${tops.join(", ") || "empty"}`, ...lines].map((line) => element("li", "", line)));
  }

  // Give a class to these elements, and take it from all others.
  mark(className, elements) {
    for (const each of this.root.children) each.classList.toggle(className, elements.includes(each));
  }

  elementsOf(cards) {
    return cards.map((card) => this.cards.get(card));
  }
}
