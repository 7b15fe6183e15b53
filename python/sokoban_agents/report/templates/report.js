"use strict";
// Draws the frames that the game played: it knows no rules. Names reach the page only as text.
const LEGENDS = JSON.parse(document.body.dataset.legends);
const DIRECTIONS = { u: [0, -1], d: [0, 1], l: [-1, 0], r: [1, 0] };
const MILLISECONDS_A_STEP = 220;
const STEPS_OF_REST = 6;
const MORE_CARDS = 24;
const prefersStillness = matchMedia("(prefers-reduced-motion: reduce)").matches;

// The board as text after each line of changes. A change is a place in the text and a letter.
function boardsFrom(start, changes) {
  const letters = [...start];
  const later = changes.split("\n").slice(0, -1).map((line) => {
    for (const [, place, letter] of line.matchAll(/(\d+)(\D)/gu)) letters[place] = letter;
    return letters.join("");
  });
  return [start, ...later];
}

// Each square that is not wall: its x and y, and what the legend says that it holds.
function squaresOf(board, legend) {
  return board.split("\n").flatMap((row, y) => [...row].map((letter, x) => ({ x, y, ...legend[letter] })))
    .filter((square) => !square.wall);
}

// Where a box, or else the player, went in one move. If neither moved, the way that was tried.
function motionOf(before, after, letter) {
  const only = (these, those, kind) =>
    these.find((one) => one[kind] && !those.some(({ x, y, [kind]: holds }) => holds && x === one.x && y === one.y));
  for (const kind of ["box", "player"]) {
    const [from, to] = [only(before, after, kind), only(after, before, kind)];
    if (from && to) return { kind, from, to };
  }
  const from = after.find((one) => one.player), [dx, dy] = DIRECTIONS[letter.toLowerCase()] ?? [];
  return from && dx !== undefined ? { kind: "player", from, to: { x: from.x + dx, y: from.y + dy } } : {};
}

// A path from the middle of one square to near the middle of another.
function arrowOf({ from, to }) {
  if (!from) return "";
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const [dx, dy] = [(to.x - from.x) / length, (to.y - from.y) / length];
  const at = (along, across) => [from.x + 0.5 + along * dx - across * dy, from.y + 0.5 + along * dy + across * dx];
  const tip = at(length - 0.05, 0);
  return `M${at(0.3, 0)}L${tip}M${at(length - 0.25, 0.17)}L${tip}L${at(length - 0.25, -0.17)}`;
}

function add(parent, tag, attributes = {}, text = "") {
  const space = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const element = parent.appendChild(document.createElementNS(space, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// `kind` colours the arrows of the `marked` motions.
function drawBoard(svg, squares, { kind = "", marked = [] }) {
  svg.replaceChildren();
  add(svg, "path", { class: "floor", d: squares.map(({ x, y }) => `M${x} ${y}h1v1h-1z`).join("") });
  const fatal = kind === "fatal" ? marked[0].to : undefined;
  for (const { x, y, colour, goal, box, player } of squares) {
    const middle = { cx: x + 0.5, cy: y + 0.5 };
    if (colour) add(svg, "rect", { class: "tile", x, y, width: 1, height: 1, fill: colour });
    if (goal) add(svg, "circle", { class: "goal", ...middle, r: 0.36 });
    if (box) {
      const shape = add(svg, "rect", { class: "box", x: x + 0.1, y: y + 0.1, width: 0.8, height: 0.8, rx: 0.1 });
      shape.classList.toggle("placed", Boolean(goal));
      shape.classList.toggle("fatal", x === fatal?.x && y === fatal?.y);
    }
    if (player) add(svg, "circle", { class: "player", ...middle, r: 0.28 });
  }
  add(svg, "path", { class: `arrow ${kind}`, d: marked.map(arrowOf).join("") });
}

// One board with its controls. It rests at `step`, or with none plays round and round.
function addPane(figure, { who, frames, step, marksAt = () => ({}) }) {
  const name = `${who}, ${figure.querySelector("figcaption").firstChild.textContent}`;
  const pane = add(figure, "div", { class: "pane" });
  const rows = frames[0].split("\n");
  const viewBox = `0 0 ${[...rows[0]].length} ${rows.length}`;
  const svg = add(pane, "svg", { viewBox, role: "img", "aria-label": name });
  const button = add(pane, "button");
  const last = frames.length - 1;
  const slider = add(pane, "input", { type: "range", max: last, "aria-label": `Move: ${name}` });
  const counter = add(pane, "small");
  const repeats = step === undefined;
  let isPlaying = repeats && !prefersStillness, timer;
  step ??= 0;

  function show() {
    const shown = Math.min(step, last);
    drawBoard(svg, squaresOf(frames[shown], LEGENDS[figure.dataset.game]), marksAt(shown));
    slider.value = shown;
    counter.textContent = `${who}: move ${shown} of ${last}`;
    button.textContent = isPlaying ? "Pause" : "Play";
    button.setAttribute("aria-label", `${button.textContent}: ${name}`);
  }
  function tick() {
    if (!isPlaying) return;
    step = (step + 1) % (frames.length + STEPS_OF_REST);
    isPlaying = repeats || step < last;
    show();
  }
  button.onclick = () => {
    isPlaying = !isPlaying;
    if (isPlaying && step >= last) step = 0;
    show();
  };
  slider.oninput = () => { isPlaying = false; step = Number(slider.value); show(); };
  new IntersectionObserver((changes) => {
    clearInterval(timer);
    if (changes.at(-1).isIntersecting) timer = setInterval(tick, MILLISECONDS_A_STEP);
  }).observe(pane);
  show();
}

function animate(figure) {
  if (figure.querySelector(".pane")) return;
  const { game, board, trace, changes, failure, words, fatal, rescue, rescueChanges } = figure.dataset;
  const frames = boardsFrom(board, changes);
  add(figure.querySelector("figcaption"), "span", { class: "ending" }, words);
  if (!failure) return addPane(figure, { who: "Agent", frames });

  const motions = (boards, letters) => {
    const squares = boards.map((one) => squaresOf(one, LEGENDS[game]));
    return [...letters].map((letter, move) => motionOf(squares[move], squares[move + 1], letter));
  };
  const lap = frames.slice(0, -1).lastIndexOf(frames.at(-1));
  const since = fatal ? Number(fatal) : failure === "loop" && lap >= 0 ? lap : trace.length;
  const marks = { kind: fatal ? "fatal" : "loop", marked: motions(frames.slice(since), trace.slice(since)) };
  const marksAt = (step) => (step === trace.length ? marks : {});
  addPane(figure, { who: "Agent", frames, step: trace.length, marksAt });
  if (!rescue) return;
  const line = boardsFrom(frames[fatal ?? trace.length], rescueChanges);
  const ofRescue = motions(line, rescue);
  const pushesAfter = (step) => ({ marked: ofRescue.slice(step).filter((one) => one.kind === "box") });
  addPane(figure, { who: "Solver", frames: line, step: 0, marksAt: pushesAfter });
}

function watchSquare(button) {
  const dialog = document.querySelector("dialog");
  const row = button.closest("tr");
  const agent = row.closest("table").rows[0].cells[button.parentElement.cellIndex];
  dialog.querySelector("figure")?.remove();
  const figure = add(dialog, "figure", { class: "replay" });
  dialog.prepend(figure);
  Object.assign(figure.dataset, row.dataset, button.dataset);
  const caption = add(figure, "figcaption");
  add(caption, "b", {}, agent.textContent);
  add(caption, "small", {}, row.cells[0].textContent);
  animate(figure);
  dialog.showModal();
}

function showMore(button) {
  const waiting = [...button.closest("details").querySelectorAll(".replay[hidden]")];
  for (const figure of waiting.slice(0, MORE_CARDS)) {
    figure.hidden = false;
    animate(figure);
  }
  waiting[0].querySelector("button").focus();
  button.hidden = waiting.length <= MORE_CARDS;
}

// A board is drawn only once it can be seen, since a report may hold thousands.
function animateThoseShown() {
  for (const figure of document.querySelectorAll(".replay:not([hidden])")) {
    if (!figure.closest("details:not([open])")) animate(figure);
  }
}

animateThoseShown();
document.addEventListener("toggle", animateThoseShown, true);
document.addEventListener("click", ({ target }) => {
  if (target.matches(".grid button")) watchSquare(target);
  if (target.matches(".more")) showMore(target);
});
