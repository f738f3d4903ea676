"use strict";
// The chance of winning along a game, with its mistakes and its turned cards.
const percent = (share) => `${(100 * share).toFixed(0)}%`;
const points = (share) => (100 * share).toFixed(Math.abs(share) < 0.095 ? 1 : 0);

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// Position n is the one after move n. Returns a function that puts the marker on a position.
function drawCurve(root, { review, chances }) {
  const top = Math.max(0.1, Math.ceil(10 * Math.max(...chances)) / 10);
  const x = (at) => `${(100 * at) / Math.max(1, review.length)}%`;
  const y = (at) => `${94 - (88 * chances[at]) / top}%`;
  const marker = shape("line", { class: "marker", y1: 0, y2: "100%" });
  const picture = shape("svg", { role: "img", "aria-label": `The chance of winning, from ${percent(chances[0])} at the start to ${percent(chances.at(-1))}` });
  const marks = [];
  review.forEach(({ is_mistake, luck }, at) => {
    picture.append(shape("line", { class: "chance", x1: x(at), y1: y(at), x2: x(at + 1), y2: y(at + 1) }));
    const place = { cx: x(at + 1), cy: y(at + 1) };
    if (is_mistake) marks.push(shape("circle", { class: "mistake", r: 5.5, ...place }));
    if (Math.abs(luck) >= 0.02 * top) marks.push(shape("circle", { class: luck > 0 ? "lucky" : "unlucky", r: 3, ...place }));
  });
  picture.append(marker, ...marks);
  const legend = ["mistake", "lucky", "unlucky"].map((kind) => element("span", kind, kind));
  root.replaceChildren(picture, element("figcaption", "", element("span", "", `Chance, 0 to ${percent(top)}`), ...legend));
  return (at) => ["x1", "x2"].forEach((end) => marker.setAttribute(end, x(at)));
}
