// Finding levels, and showing an agent's episode beside the best solution. replays.py makes the data.
const { sets, example } = JSON.parse(document.getElementById("replays").textContent);
const CARDS_AT_FIRST = 6, MORE_CARDS = 24;
const WIDE_BOARD = 16, LONGEST_LAP = 200;
const dialog = document.querySelector("dialog");
const finder = document.getElementById("finder");

// A failure rests where it went wrong, and a solution at its start.
function whereToRest(frames, { trace, failure, fatal }) {
  if (!failure) return { marksAt: (step) => frames.pushesAfter(step) };
  const only = (step, marks) => ({ step, marksAt: (shown) => (shown === step ? marks : {}) });
  if (fatal !== null && fatal < trace.length) return only(fatal + 1, { kind: "fatal", arrows: [frames.motions[fatal]] });
  const last = trace.length, end = frames.board(last);
  const isLap = (moves) => frames.board(last - moves) === end;
  const laps = Array.from({ length: failure === "loop" ? Math.min(last, LONGEST_LAP) : 0 }, (_, n) => n + 1);
  return only(last, { kind: "loop", arrows: frames.motions.slice(last - (laps.find(isLap) ?? 0)) });
}

// Draws the best solution. A button swaps it for the solver's way out of the agent's trouble.
function addSolver(parent, set, level, episode, played) {
  const since = episode.fatal ?? episode.moves;
  const hasRescue = episode.rescue && since <= episode.trace.length && !(since === 0 && level.best?.trace);
  const title = add(parent, "p", { class: "who" }), place = add(parent, "div");
  const swap = add(parent, "button", { class: "link swap" });
  function show(isRescue) {
    const line = isRescue ? episode.rescue : level.best;
    place.replaceChildren();
    title.textContent = !line ? "Best solution: none known"
      : `${isRescue ? "Rescue" : "Best solution"}: ${counted(line.moves, "move")}`;
    swap.textContent = isRescue ? "Show the best solution" : `Rescue it from move ${since}`;
    swap.onclick = () => show(!isRescue);
    const frames = new Frames(isRescue ? played.board(since) : level.board, line?.changes ?? "", set.legend);
    const name = `${title.textContent}, ${level.name}`;
    addPane(place, { name, frames, trace: line?.trace, marksAt: (step) => frames.pushesAfter(step) });
    if (!line?.trace) add(place, "small", {}, `The level at its start.${line ? " The moves were not kept." : ""}`);
  }
  swap.hidden = !hasRescue;
  show(false);
}

function addReplay(parent, set, level, column) {
  const episode = level.episodes[column];
  const figure = add(parent, "figure", { class: "replay", "data-failure": episode?.failure ?? "" });
  const caption = add(figure, "figcaption");
  add(caption, "b", {}, level.name);
  if (set.agents.length > 1) add(caption, "small", {}, set.agents[column]);
  if (!episode) return add(caption, "span", {}, "The page has no room for this episode.");
  add(caption, "span", { class: "ending" }, episode.words);
  if (parent !== dialog) {
    add(figure, "button", { class: "link enlarge" }, "Enlarge").onclick = () => enlarge(set, level, column);
  }

  const frames = new Frames(level.board, episode.changes, set.legend);
  figure.classList.toggle("wide", frames.width > WIDE_BOARD);
  const left = add(figure, "div");
  add(left, "p", { class: "who" }, `Agent: ${counted(episode.moves, "move")}`);
  addPane(left, { name: `Agent, ${level.name}`, frames, trace: episode.trace, ...whereToRest(frames, episode) });
  addSolver(add(figure, "div"), set, level, episode, frames);
}

function enlarge(set, level, column) {
  dialog.querySelector("figure")?.remove();
  addReplay(dialog, set, level, column);
  dialog.showModal();
}

// The chosen level set, and those of its levels that the search finds.
function found() {
  const set = sets[finder.set.selectedIndex], words = finder.search.value.trim().toLowerCase();
  const levels = set.levels.filter(({ name }) => name.toLowerCase().includes(words));
  const isExact = ({ name }) => name.toLowerCase() === words;
  return { set, levels: levels.sort((a, b) => isExact(b) - isExact(a)) };
}

function showCards() {
  const { set, levels } = found(), column = finder.agent.selectedIndex, kind = finder.kind.value;
  const shown = levels.filter(({ endings }) => kind === "all" || endings[column] === kind);
  const cards = document.querySelector("#levels .replays"), more = document.querySelector(".more");
  function addCards(count) {
    const before = cards.children.length;
    for (const level of shown.slice(before, before + count)) addReplay(cards, set, level, column);
    more.hidden = cards.children.length === shown.length;
    return cards.children[before];
  }
  cards.replaceChildren();
  addCards(CARDS_AT_FIRST);
  more.onclick = () => addCards(MORE_CARDS).querySelector("button")?.focus();
  const cut = set.levels.length < set.total ? ` The page lists the first ${counted(set.levels.length, "level")}.` : "";
  finder.count.value = `${shown.length.toLocaleString("en")} of ${counted(set.total, "level")}.${cut}`;
}

// The grid is one tab stop. The arrow keys move within it.
function showGrid() {
  const { set, levels } = found(), table = document.querySelector(".grid");
  table.replaceChildren();
  if (!table.closest("details").open) return;
  const headings = add(add(table, "thead"), "tr"), body = add(table, "tbody");
  for (const name of ["Level", ...set.columns]) add(headings, "th", { scope: "col" }, name);
  for (const level of levels) {
    const row = add(body, "tr");
    add(row, "th", { scope: "row" }, level.name);
    level.rates.forEach((rate, column) => {
      const cell = add(row, "td", { style: `--share:${rate}` }), text = Math.round(rate * 100);
      if (column >= set.agents.length) cell.textContent = text; // random play has no replay
      else add(cell, "button", { tabindex: -1 }, text).onclick = () => enlarge(set, level, column);
    });
  }
  const buttons = [...body.querySelectorAll("button")], across = set.agents.length;
  const jumps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across };
  let current = buttons[0];
  if (current) current.tabIndex = 0;
  body.addEventListener("focusin", ({ target }) => {
    current.tabIndex = -1;
    (current = target).tabIndex = 0;
  });
  body.onkeydown = (event) => {
    if (!(event.key in jumps)) return;
    event.preventDefault();
    buttons[buttons.indexOf(current) + jumps[event.key]]?.focus();
  };
}

function chooseSet(column = 0) {
  const set = sets[finder.set.selectedIndex];
  finder.agent.replaceChildren();
  for (const name of set.agents) add(finder.agent, "option", {}, name);
  finder.agent.selectedIndex = column;
  finder.agent.parentElement.hidden = set.agents.length === 1;
  finder.kind.value = set.levels.some(({ endings }) => endings[column] === "lost") ? "lost" : "all";
}

if (sets.length) {
  const [set, level, column] = example ?? [0, 0, 0];
  if (example) addReplay(document.getElementById("example"), sets[set], sets[set].levels[level], column);
  for (const { title } of sets) add(finder.set, "option", {}, title);
  finder.set.selectedIndex = set;
  finder.set.parentElement.hidden = sets.length === 1;
  chooseSet(column);
  finder.onsubmit = (event) => event.preventDefault();
  finder.oninput = ({ target }) => {
    if (target === finder.set) chooseSet();
    if (target === finder.search) finder.kind.value = "all"; // a name is sought, however it ended
    showCards();
    showGrid();
  };
  showCards();
  document.querySelector(".grid").closest("details").ontoggle = showGrid;
}
dialog.querySelector(".close").onclick = () => dialog.close();
for (const link of document.querySelectorAll(".chart a")) link.href = link.closest(".chart").querySelector("img").src;
