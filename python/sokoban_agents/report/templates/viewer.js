"use strict";
// Draws the frames that the game played, and knows no rules. Names reach the page only as text.
const MILLISECONDS_A_MOVE = 220;
const MOVE_NAMES = { u: "up", d: "down", l: "left", r: "right", "-": "stay" };

function add(parent, tag, attributes = {}, text = "") {
  const space = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const element = parent.appendChild(document.createElementNS(space, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// An episode's boards. `changes` has a line for each move: places in the text, and their new letters.
// `legend` says what each letter holds.
class Frames {
  constructor(start, changes, legend) {
    const rows = start.split("\n");
    Object.assign(this, { start, legend, width: rows[0].length, height: rows.length });
    this.moves = changes.split("\n").slice(0, -1).map((line) =>
      [...line.matchAll(/(\d+)(\D)/g)].map(([, place, letter]) => [Number(place), letter]));
  }

  board(step) {
    const letters = [...this.start];
    for (const [place, letter] of this.moves.slice(0, step).flat()) letters[place] = letter;
    return letters.join("");
  }

  square(place, letter) {
    return { x: place % (this.width + 1), y: Math.floor(place / (this.width + 1)), ...this.legend[letter] };
  }

  // For each move, the squares that a box, or else the player, left and reached.
  get motions() {
    const letters = [...this.start];
    return this.foundMotions ??= this.moves.map((move) => {
      const before = move.map(([place]) => this.square(place, letters[place]));
      const after = move.map(([place, letter]) => this.square(place, letters[place] = letter));
      return ["box", "player"].map((kind) => ({
        kind,
        from: before.find((one, n) => one[kind] && !after[n][kind]),
        to: after.find((one, n) => one[kind] && !before[n][kind]),
      })).find(({ from, to }) => from && to) ?? {};
    });
  }

  pushesAfter(step) {
    return { arrows: this.motions.slice(step).filter(({ kind }) => kind === "box") };
  }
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

// `kind` colours the arrows.
function drawBoard(svg, frames, step, { kind = "", arrows = [] }) {
  const squares = [...frames.board(step)].map((letter, place) => frames.square(place, letter))
    .filter(({ x, wall }) => x < frames.width && !wall);
  svg.replaceChildren();
  add(svg, "path", { class: "floor", d: squares.map(({ x, y }) => `M${x} ${y}h1v1h-1z`).join("") });
  const fatal = kind === "fatal" ? arrows[0].to : undefined;
  for (const { x, y, colours, goal, box, player } of squares) {
    const middle = { cx: x + 0.5, cy: y + 0.5 };
    for (const fill of colours ?? []) add(svg, "rect", { class: "tile", x, y, width: 1, height: 1, fill });
    if (goal) add(svg, "circle", { class: "goal", ...middle, r: 0.36 });
    if (box) {
      const shape = add(svg, "rect", { class: "box", x: x + 0.12, y: y + 0.12, width: 0.76, height: 0.76, rx: 0.1 });
      shape.classList.toggle("placed", Boolean(goal));
      shape.classList.toggle("fatal", x === fatal?.x && y === fatal?.y);
    }
    if (player) add(svg, "circle", { class: "player", ...middle, r: 0.28 });
  }
  add(svg, "path", { class: `arrow ${kind}`, d: arrows.map(arrowOf).join("") });
}

// One board with its controls, at rest after `step` moves. `name` is for screen readers, `trace`
// has the moves' letters, and `marksAt` gives a step's arrows.
function addPane(parent, { name, frames, trace = "", step = 0, marksAt = () => ({}) }) {
  const pane = add(parent, "div", { class: "pane" });
  const svg = add(pane, "svg", { viewBox: `0 0 ${frames.width} ${frames.height}`, role: "img", "aria-label": name });
  const last = frames.moves.length;
  const controls = add(pane, "div", { class: "controls" });
  const slider = add(controls, "input", { type: "range", max: last, "aria-label": `Move: ${name}` });
  // The slider's arrow keys step as well, so the step buttons need no tab stops.
  const buttons = add(controls, "div");
  const back = add(buttons, "button", { tabindex: -1, "aria-label": "Previous move", title: "Previous move" }, "‹");
  const play = add(buttons, "button", { class: "play" });
  const next = add(buttons, "button", { tabindex: -1, "aria-label": "Next move", title: "Next move" }, "›");
  const counter = add(pane, "small", { class: "counter" });
  let timer;

  function show(wanted, isPlaying = false) {
    step = Math.max(0, Math.min(wanted, last));
    clearTimeout(timer);
    timer = isPlaying && step < last && pane.offsetParent && setTimeout(show, MILLISECONDS_A_MOVE, step + 1, true);
    drawBoard(svg, frames, step, marksAt(step));
    slider.value = step;
    const way = MOVE_NAMES[trace[step - 1]?.toLowerCase()];
    counter.textContent = `Move ${step} of ${last}${way ? `: ${way}` : ""}`;
    play.textContent = timer ? "Pause" : "Play";
    play.setAttribute("aria-label", `${play.textContent}: ${name}`);
  }
  play.onclick = () => (timer ? show(step) : show(step < last ? step : 0, true));
  back.onclick = () => show(step - 1);
  next.onclick = () => show(step + 1);
  slider.oninput = () => show(Number(slider.value));
  controls.hidden = counter.hidden = !last;
  show(step);
  return pane;
}
