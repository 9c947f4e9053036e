// Draws the report from its facts. Every name and comment goes in as text, never as markup.
"use strict";

const DAY_MS = 86400000;
const FIRST_ATTENTION = 6; // the rest wait behind a button
const MOST_EDGES = 600; // more would be a grey wash, until a table is chosen
const WORST_FIRST = ["broken", "failed", "blocked", "stale", "behind", "incomplete", "not built", "kept", "warning"];

const byId = (id) => document.getElementById(id);
const facts = JSON.parse(byId("facts").textContent);
const tables = facts.tables ?? [];
const nodes = tables.filter((table) => table.state);
const named = new Map(tables.map((table) => [table.name, table]));
const view = { chosen: null, shown: new Set(tables), lastDay: 0, days: innerWidth < 640 ? 30 : 60 };

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

const dayNumber = (text) => Date.parse(text) / DAY_MS;
const dayText = (number) => new Date(number * DAY_MS).toISOString().slice(0, 10);
const timeText = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;
const span = (first, last) => (first === last ? first : `${first} to ${last}`);
const duration = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : ms < 120000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60000)} min`);
const badge = (state) => make("span", { class: "state", "data-state": state }, state);
const link = (table) => make("button", { class: "link", onclick: () => choose(table, true) }, table.name);

function sizeText({ bytes, rows }) {
  const power = Math.min(Math.floor(Math.log(Math.max(bytes, 1)) / Math.log(1024)), 4);
  const size = `${Math.round(bytes / 1024 ** power)} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
  return rows === null ? size : `${size}, about ${count(rows, "row")}`;
}

// Sources come first, and each node after those that it reads, unless they are in a cycle.
function linkTables() {
  for (const table of tables) {
    table.readers = [];
    table.words = [table.name, table.comment, ...(table.columns ?? []).flatMap(([name, , comment]) => [name, comment])]
      .join("\n").toLowerCase();
  }
  for (const table of tables) {
    table.inputs = (table.sources ?? []).map((source) => named.get(source.name)).filter((input) => input !== table);
    table.rank = 0;
    for (const input of table.inputs) {
      input.readers.push(table);
      if (input.layer === table.layer) table.rank = Math.max(table.rank, (input.rank ?? 0) + 1);
    }
  }
}

function showAge() {
  const hours = Math.floor((Date.now() - Date.parse(facts.madeAt)) / 3600000);
  const text = `This page was made ${count(Math.floor(hours / 24), "day")} ago, so the warehouse may have changed since.`;
  byId("old").hidden = hours < 24;
  if (hours >= 24 && byId("old").textContent !== text) byId("old").textContent = text;
}

// The calls in a remedy become code, which one click selects.
function withCalls(text) {
  const parts = text.split(/((?:CALL|SELECT) warehouse_\w+\((?:'(?:[^']|'')*'|[^')])*\))/);
  return parts.map((part, i) => (i % 2 ? make("code", {}, part) : part));
}

function concerns() {
  const list = nodes.filter((node) => node.state !== "fresh")
    .map((node) => ({ state: node.state, subject: link(node), texts: [node.error, node.detail] }));
  for (const table of tables) {
    for (const check of (table.checks ?? []).filter((c) => c.severity === "warn" && c.failedDays > 0)) {
      const text = `Check "${check.name}" fails for ${count(check.failedDays, "day")}, the last ${check.lastFailed}.`;
      list.push({ state: "warning", subject: link(table), texts: [text] });
    }
  }
  for (const { name, last_day: day } of facts.calendars ?? []) {
    const text = `It knows no day after ${day}. Update the extension, or add the next year with calendar_define and calendar_set.`;
    list.push({ state: "warning", subject: make("b", {}, `Calendar ${name}`), texts: [text] });
  }
  return list.sort((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state));
}

function showAttention() {
  const unwell = nodes.filter((node) => node.state !== "fresh").length;
  const items = concerns().map(({ state, subject, texts }) =>
    make("li", {}, badge(state), subject, texts.filter(Boolean).map((text) => make("p", {}, withCalls(text)))));
  const more = make("li", {}, make("button", {
    onclick: () => {
      more.replaceWith(...items.slice(FIRST_ATTENTION));
      items[FIRST_ATTENTION].querySelector("button")?.focus();
    },
  }, `Show ${items.length - FIRST_ATTENTION} more`));

  byId("verdict").textContent = nodes.length === 0 ? "There is no model, zipper, topic or table of files that you may read"
    : unwell > 0 ? `${unwell.toLocaleString()} of ${count(nodes.length, "table")} ${unwell === 1 ? "needs" : "need"} attention`
    : "Every table was fresh when this page was made";
  byId("attention").append(...items.slice(0, FIRST_ATTENTION), items.length > FIRST_ATTENTION ? more : "");
}

function reached(table, direction) {
  const found = new Set([table]);
  for (const next of found) next[direction].forEach((other) => found.add(other));
  return found;
}

// A layer stands to the right of those that it reads, and has a column for each step of reading within it.
function columns() {
  const layers = new Map();
  const depths = new Map();
  for (const table of view.shown) {
    if (!layers.has(table.layer)) layers.set(table.layer, []);
    layers.get(table.layer).push(table);
  }
  const depth = (name) => {
    if (!depths.has(name)) {
      depths.set(name, 0); // for layers that read each other
      const read = new Set((layers.get(name) ?? []).flatMap((table) => table.inputs.map((input) => input.layer)));
      depths.set(name, 1 + Math.max(0, ...[...read].map(depth)));
    }
    return depths.get(name);
  };
  return [...layers].sort(([a], [b]) => depth(a) - depth(b)).flatMap(([, layer]) => {
    const ranks = [];
    for (const table of layer) (ranks[table.rank] ??= []).push(table);
    return ranks.filter(Boolean);
  });
}

function drawEdges() {
  const shown = [...view.shown];
  const edges = shown.flatMap((table) => table.inputs.filter((input) => view.shown.has(input)).map((input) => [input, table]));
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  const middle = (button) => button.offsetTop + button.offsetHeight / 2;
  const bend = (x1, y1, x2, y2) => `C${x1 + 20} ${y1} ${x2 - 20} ${y2} ${x2} ${y2}`;

  // One that passes a column runs between its rows, lest it seem to join them.
  path.setAttribute("d", edges.length > MOST_EDGES && !view.chosen ? "" : edges.map(([{ button: from }, { button: to }]) => {
    const [x1, y1, x2, y2] = [from.offsetLeft + from.offsetWidth, middle(from), to.offsetLeft, middle(to)];
    const lane = from.offsetTop + from.offsetHeight + 6;
    return `M${x1} ${y1}` + (from.parentNode.nextSibling === to.parentNode ? bend(x1, y1, x2, y2)
      : `${bend(x1, y1, x1 + 40, lane)}H${x2 - 40}${bend(x2 - 40, lane, x2, y2)}`);
  }).join(""));
  byId("edges").replaceChildren(path);
}

function showLineage() {
  byId("layers").replaceChildren(...columns().map((column) =>
    make("div", { class: "column" }, make("h3", {}, column[0].layer), column.map((table) => {
      table.button = make("button", {
        class: "node", tabindex: -1, "data-state": table.state ?? "source", "aria-pressed": table === view.chosen,
        onclick: () => choose(table === view.chosen ? null : table),
      }, table.name, make("small", {}, [table.kind, table.state].filter(Boolean).join(", ")));
      return table.button;
    }))));
  (view.chosen?.button ?? byId("layers").querySelector("button"))?.setAttribute("tabindex", 0);
  drawEdges();
}

// The lineage is one stop for Tab, and the arrows move within it.
function moveFocus(event) {
  const from = event.target;
  const column = { ArrowLeft: from.parentNode.previousSibling, ArrowRight: from.parentNode.nextSibling }[event.key];
  const to = column ? column.children[[...from.parentNode.children].indexOf(from)] ?? column.lastChild
    : { ArrowUp: from.previousSibling, ArrowDown: from.nextSibling }[event.key];
  if (!to?.matches(".node")) return;
  event.preventDefault();
  from.tabIndex = -1;
  to.tabIndex = 0;
  to.focus();
}

function showTable(table) {
  const part = (title, ...content) => [make("h3", {}, title), ...content];
  const cells = (values) => make("tr", {}, values.map((value) => make("td", {}, value)));
  const summary = [table.kind, table.newest && `built through ${table.newest}`, table.size.bytes !== null && sizeText(table.size)];

  byId("table").replaceChildren(make("div", {},
    make("h2", { id: "table-name", tabindex: -1 }, table.name),
    make("p", {}, table.state && badge(table.state), make("span", { class: "quiet" }, summary.filter(Boolean).join("; "))),
    [table.comment, table.error].filter(Boolean).map((text) => make("p", {}, text)),
    table.detail && make("p", {}, withCalls(table.detail)),
    table.sources && part("Reads", make("table", {}, table.sources.map(({ name, reads }) => cells([link(named.get(name)), reads])))),
    table.query && part("Query", make("pre", {}, table.query.replace(/^\s*\n/, ""))),
    table.columns && part("Columns", make("table", {}, table.columns.map(cells))),
    table.checks && part("Checks", ...table.checks.map((check) => make("div", {},
      make("p", {}, make("b", {}, check.name), check.severity === "warn" ? " warns" : " blocks",
        check.failedDays > 0 && `, and fails for ${count(check.failedDays, "built day")}, the last ${check.lastFailed}`),
      check.query && make("pre", {}, check.query))))));
}

const scale = (left, right) => make("div", { class: "row scale" }, make("span", {}), make("div", {}, make("span", {}, left), make("span", {}, right)));

// Each mark is {state, from, width, label}, where "from" and "width" are fractions of the row.
function row(name, marks) {
  return make("div", { class: "row" }, make("span", {}, name),
    make("div", { class: "track", role: "img", "aria-label": marks.map((mark) => mark.label).join("; ") || "nothing" },
      marks.map(({ state, from, width, label }) =>
        make("span", { "data-state": state, title: label, style: `left: min(${100 * from}%, 100% - 3px); width: ${100 * width}%` }))));
}

const dayRuns = nodes.flatMap((node) => node.days);
const extreme = (pick, runs, end) => runs.reduce((day, run) => pick(day, dayNumber(run[end])), pick === Math.min ? Infinity : -Infinity);
const [oldestDay, newestDay] = [extreme(Math.min, dayRuns, 0), extreme(Math.max, dayRuns, 1)];

function showGrid() {
  const first = view.lastDay - view.days + 1;
  byId("earlier").disabled = first <= oldestDay;
  byId("later").disabled = view.lastDay >= newestDay;
  if (dayRuns.length === 0) return;
  byId("grid").style.setProperty("--day", `${100 / view.days}%`);
  byId("grid").replaceChildren(scale(dayText(first), dayText(view.lastDay)),
    ...nodes.filter((node) => view.shown.has(node)).map((node) => row(node.name, node.days.flatMap(([start, end, state]) => {
      const [from, to] = [Math.max(dayNumber(start), first), Math.min(dayNumber(end), view.lastDay)];
      return from > to ? [] : [{ state, from: (from - first) / view.days, width: (to - from + 1) / view.days, label: `${span(start, end)}: ${state}` }];
    }))));
}

// The grid opens on the newest days that anything was tried for, however long ago that was.
function placeGrid() {
  const tried = extreme(Math.max, dayRuns.filter((run) => run[2] !== "missing"), 1);
  view.lastDay = Number.isFinite(tried) ? Math.min(newestDay, tried + 7) : newestDay;
  view.days = Math.min(view.days, Math.max(view.lastDay - oldestDay + 1, 14));
}

function turnGrid(pages) {
  view.lastDay = Math.min(view.lastDay + pages * view.days, newestDay);
  showGrid();
}

function showTimeline() {
  const steps = facts.steps ?? [];
  byId("run").textContent = "No run has taken a step yet.";
  if (steps.length === 0) return;
  const start = Date.parse(steps[0].start);
  const length = steps.reduce((most, step) => Math.max(most, Date.parse(step.end) - start), 1);

  byId("run").textContent = `${count(steps.reduce((sum, step) => sum + step.steps, 0), "step")} in ${duration(length)}, from ${timeText(start)}`;
  byId("timeline").replaceChildren(scale("0", duration(length)),
    ...steps.filter((step) => view.shown.has(named.get(step.name))).map((step) => {
      const ms = Date.parse(step.end) - Date.parse(step.start);
      const label = `${step.outcome} ${span(step.first, step.last)}${step.rows === null ? "" : `, ${count(step.rows, "row")}`}, ${duration(ms)}`;
      return row([step.name, make("span", { class: "quiet" }, ` ${step.outcome === "built" ? duration(ms) : step.outcome}`)],
        [{ state: step.outcome, from: (Date.parse(step.start) - start) / length, width: ms / length, label }]);
    }));
}

function refresh() {
  const { chosen } = view;
  const words = byId("search").value.trim().toLowerCase();
  const [above, below] = chosen ? [reached(chosen, "inputs"), reached(chosen, "readers")] : [];

  view.shown = new Set(tables.filter((table) => (chosen ? above.has(table) || below.has(table) : table.words.includes(words))));
  byId("scope").textContent = chosen ? `${chosen.name} has ${count(above.size - 1, "ancestor")} and ${count(below.size - 1, "descendant")}.`
    : `${count(view.shown.size, "table")}. Choose one to see what it comes from and what comes from it. The arrow keys move among them.`;
  byId("clear").hidden = !chosen && words === "";
  byId("table").hidden = !chosen;
  if (chosen) showTable(chosen);
  showLineage();
  showGrid();
  showTimeline();
}

function choose(table, goesToIt) {
  const before = view.chosen;
  view.chosen = table;
  refresh();
  (goesToIt ? byId("table-name") : (table ?? before)?.button)?.focus();
}

function showAll() {
  byId("search").value = "";
  choose(null);
  if (document.activeElement === document.body || byId("clear") === document.activeElement) byId("search").focus();
}

document.title = byId("title").textContent = `Warehouse ${facts.database}`;
byId("made").textContent = `Made on ${timeText(facts.madeAt)}`;
byId("legend").append(...["fresh", "stale", "missing", "kept", "blocked", "failed", "expired"].flatMap((state) => [badge(state), " "]));
byId("search").oninput = () => {
  view.chosen = null;
  refresh();
};
byId("search").onkeydown = (event) => event.key === "Enter" && view.shown.size > 0 && choose([...view.shown][0], true);
byId("clear").onclick = showAll;
byId("layers").onkeydown = moveFocus;
byId("earlier").onclick = () => turnGrid(-1);
byId("later").onclick = () => turnGrid(1);
addEventListener("keydown", (event) => event.key === "Escape" && showAll());
addEventListener("resize", drawEdges);
setInterval(showAge, 60000);

linkTables();
showAge();
showAttention();
placeGrid();
refresh();
