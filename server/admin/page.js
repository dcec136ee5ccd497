// Draws page.json once a second. Names come from users, so they only ever become text nodes.
"use strict";

const HISTORY_SECONDS = 120;
const SMOOTHED_SECONDS = 5;
const CARDS_SHOWN = 4;
const USER_COLORS = 6;
const TITLES = { piece_count: "Pieces", ply: "Ply", score: "Score", result: "Result" };

// What the reader has chosen, and the last answer to draw it from.
const view = { sortBy: "Stream", descending: false, picked: null, data: null };

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child !== null));
  return node;
}

const html = (tag, classes, ...children) =>
  build(document.createElement(tag), classes ? { class: classes } : {}, children);

const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Its coordinates run from 0 to `width` and from 0 to 1, however large it is shown.
const plot = (classes, label, width, ...shapes) =>
  svg("svg", {
    class: classes, viewBox: `0 0 ${width} 1`, preserveAspectRatio: "none", role: "img", "aria-label": label,
  }, ...shapes);

const column = (classes, x, width, height, ...children) =>
  svg("rect", { class: classes, x, width, y: 1 - height, height }, ...children);

function scaled(value, step, units) {
  let power = 0;
  for (; value >= 999.5 && power < units.length - 1; ++power) value /= step;
  return `${Number(value.toPrecision(3))}${units[power]}`;
}

const count = (value) => scaled(value, 1000, ["", " k", " M", " G", " T"]);
const bytes = (value) => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)} %`;
const hitRate = ({ hits, misses }) => hits / Math.max(1, hits + misses);
const plural = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function duration(seconds) {
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]]
    .find(([length]) => seconds >= 2 * length) ?? [1, "second"];
  return plural(Math.floor(seconds / size), unit);
}

const meter = (share, classes = "fill") =>
  plot("meter", percent(share), 1, column(classes, 0, Math.min(1, share), 1));

const ends = (...labels) => html("div", "ends", labels.map((label) => html("span", "", label)));

const tile = (title, figure, share, note) =>
  html("div", "card", html("h3", "", title), html("p", "big", figure), meter(share), html("p", "dim", note));

// The upper bar is what is held, and the lower one what each user has reserved.
function memoryTile({ cached, budget, reserved, resident }, users) {
  const holders = users.filter((user) => user.reserved > 0).sort((a, b) => b.reserved - a.reserved);
  const label = (user) => `${user.name} ${bytes(user.reserved)}`;
  let x = 0;
  const parts = holders.map((user, i) => {
    const width = user.reserved / Math.max(budget, reserved);
    x += width;
    return column(`user-${i % USER_COLORS}`, x - width, width, 1, svg("title", {}, label(user)));
  });
  const card = tile("Memory", `${bytes(cached)} of ${bytes(budget)}`, cached / budget,
    `held; the process has ${bytes(resident)}`);
  return build(card, {}, [plot("meter", "reserved", 1, parts),
    html("p", "dim", [`${bytes(reserved)} reserved`, ...holders.slice(0, 3).map(label)].join(" · "))]);
}

function totals({ open_streams: open, waiting_trainers: waiting, workers, memory, users, windows, batches }) {
  const busiest = users.filter((user) => user.cpu >= 0.01).sort((a, b) => b.cpu - a.cpu).slice(0, 3);
  const stalled = workers.stalled > 0 ? `, ${workers.stalled} stuck on a file` : "";
  return [
    tile("Streams that are kept fed", `${open - waiting} of ${open}`, (open - waiting) / Math.max(1, open),
      "in the last ten seconds"),
    tile("Worker load", percent(workers.load), workers.load,
      [plural(workers.count, "worker") + stalled, ...busiest.map((user) => `${user.name} ${user.cpu.toFixed(2)}`)].join(" · ")),
    memoryTile(memory, users),
    tile("Cache hits", `${percent(hitRate(windows))} of windows`, hitRate(windows),
      `${percent(hitRate(batches))} of batches`),
  ];
}

// Batches come in bursts, so each point is the mean of a few seconds.
function throughput(stream) {
  const rates = stream.history.map((_, i) => {
    const recent = stream.history.slice(Math.max(0, i + 1 - SMOOTHED_SECONDS), i + 1);
    return recent.reduce((sum, [, rate]) => sum + rate, 0) / recent.length;
  });
  const peak = Math.max(0, ...rates);
  const points = stream.history.map(([ago], i) => `${HISTORY_SECONDS - ago},${1 - 0.95 * rates[i] / (peak || 1)}`);
  const starved = stream.history.map(([ago, , share]) => column("starved", HISTORY_SECONDS - ago - 1, 1, share));
  return html("div", "",
    html("h3", "", `Throughput, up to ${count(peak)} a second. Shaded: the share of time with no batch ready`),
    plot("history", "throughput", HISTORY_SECONDS, starved, svg("polyline", { class: "rate", points: points.join(" ") })),
    ends("2 minutes ago", "now"));
}

function removals(survey) {
  const row = (name, share, classes) => [html("span", "", name), meter(share, classes), html("span", "", percent(share, 2))];
  return html("div", "",
    html("h3", "", `What each filter rule removes in turn, of a sample of ${count(survey.items)} positions`),
    html("div", "rules", survey.removals.flatMap(({ rule, share }) => row(rule, share, "read")),
      row("delivered", survey.kept, "fill")));
}

function histogram({ name, labels, read, delivered }) {
  const peak = Math.max(...read, ...delivered) || 1;
  const bars = labels.flatMap((label, i) => [
    column("read", i + 0.05, 0.9, read[i] / peak),
    column("fill", i + 0.25, 0.5, delivered[i] / peak),
    column("hover", i, 1, 1, svg("title", {}, `${label}: ${percent(delivered[i], 1)} of delivered, ${percent(read[i], 1)} of read`)),
  ]);
  return html("div", "",
    html("h3", "", `${TITLES[name] ?? name}: delivered, and read in grey`),
    plot("histogram", name, labels.length, bars),
    ends(labels[0], labels[labels.length >> 1], labels.at(-1)));
}

const progress = ({ text, done, total }) =>
  html("div", "progress", html("p", "", text), total > 0 ? meter(done / total) : null);

function stateOf(stream) {
  if (stream.ended) return html("span", "badge dim", "Ended");
  if (stream.idle) return html("span", "badge dim", "Idle: nobody reads it");
  return stream.slowest === "trainer"
    ? html("span", "badge good", "The server waits for the trainer")
    : html("span", "badge bad", `The trainer waits for the ${stream.slowest}`);
}

// The ranks of a job have the same survey, which is shown once.
function streamCard(stream, surveysShown) {
  const text = JSON.stringify(stream.survey);
  const shownAt = surveysShown.get(text);
  const survey = shownAt === undefined ? stream.survey : null;
  if (survey) surveysShown.set(text, stream.number);
  const facts = [
    `stream ${stream.number}`, stream.user, ...(stream.job ? [stream.job] : []), stream.peer,
    `rank ${stream.rank} of ${stream.world_size}`,
    `${count(stream.batches)} batches of ${stream.batch_size}`, bytes(stream.bytes),
    `starved ${percent(stream.starved)} of the time`,
    ...(stream.replica_share ? ["this replica's share"] : []),
    ...(shownAt === undefined ? [] : [`filtered like stream ${shownAt}`]),
  ];
  return html("article", "card",
    html("header", "", html("h2", "", stream.data),
      html("b", "", stream.ended ? "" : stream.opening ? "opening" : `${count(stream.rate)} ${stream.unit}/s`),
      stateOf(stream), html("p", "facts dim", facts.join(" · "))),
    ...stream.expressions.map((line) => html("p", "expression", line)),
    stream.progress && progress(stream.progress),
    html("div", "columns", throughput(stream), survey && removals(survey)),
    survey && html("div", "charts", survey.distributions.map(histogram)));
}

function streamCards(streams) {
  const surveysShown = new Map();
  const picked = streams.filter((stream) => stream.number === view.picked);
  return (picked.length > 0 ? picked : streams.slice(0, CARDS_SHOWN)).map((stream) => streamCard(stream, surveysShown));
}

const statusWord = (stream) =>
  stream.ended ? "ended" : stream.opening ? "opening" : stream.idle ? "idle" : stream.slowest;

// A column with `show` holds a figure.
const COLUMNS = {
  Stream: { value: (stream) => stream.number },
  User: { value: (stream) => stream.user },
  Job: { value: (stream) => stream.job },
  Data: { value: (stream) => stream.data },
  Rank: { value: (stream) => `${stream.rank}/${stream.world_size}` },
  "Items/s": { value: (stream) => stream.rate, show: count },
  CPU: { value: (stream) => stream.cpu, show: (cpu) => cpu.toFixed(2) },
  Reserved: { value: (stream) => stream.reserved, show: bytes },
  Waited: { value: (stream) => stream.waited ?? -1, show: (share) => (share < 0 ? "–" : percent(share)) },
  Starved: { value: (stream) => stream.starved, show: percent },
  Slowest: { value: statusWord },
};

function sortedStreams(streams) {
  const { value } = COLUMNS[view.sortBy];
  const compare = (a, b) => (typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true }));
  return [...streams].sort((a, b) =>
    a.ended - b.ended || (view.descending ? -1 : 1) * compare(value(a), value(b)) || a.number - b.number);
}

function streamTable(streams) {
  const button = (text, attributes) => build(html("button", "", text), attributes, []);
  const heading = ([name, { show }]) => build(
    html("th", show ? "figure" : "", button(name, { "data-sort-by": name })),
    name === view.sortBy ? { "aria-sort": view.descending ? "descending" : "ascending" } : {}, []);
  const cell = (stream, [name, { value, show }]) => {
    const text = (show ?? String)(value(stream));
    if (name !== "Stream") return html("td", show ? "figure" : "", text);
    return html("td", "", button(text, { "data-pick": text, "aria-pressed": stream.number === view.picked }));
  };
  const columns = Object.entries(COLUMNS);
  const row = (stream) => html("tr", stream.ended || stream.idle ? "dim" : stream.slowest === "trainer" ? "" : "bad",
    columns.map((each) => cell(stream, each)));
  return streams.length === 0 ? [] : [html("div", "card", html("h2", "", "Streams"),
    html("p", "dim", "Click a heading to sort, and a number for that stream's charts."),
    html("div", "scrolling", html("table", "",
      html("thead", "", html("tr", "", columns.map(heading))), html("tbody", "", streams.map(row)))))];
}

function table(title, headings, rows) {
  const line = (tag, cells) => html("tr", "", cells.map((cell) => html(tag, "", String(cell))));
  return rows.length === 0 ? [] : [
    html("div", "card", html("h2", "", title), html("table", "", line("th", headings), rows.map((row) => line("td", row)))),
  ];
}

function announce(text, classes) {
  const verdict = document.getElementById("verdict");
  verdict.className = `badge ${classes}`;
  if (verdict.textContent !== text) verdict.textContent = text;
  document.title = `${text} · ${view.data?.host ?? "sparsefeed"}`;
}

// Nodes are changed in place, so that focus, scrolling, a selection and a click outlast a redraw.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.nodeType === Node.TEXT_NODE) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, i) => (i < olds.length ? patch(olds[i], child) : old.append(child)));
  for (const child of olds.slice(freshes.length)) child.remove();
}

function show(id, nodes) {
  const old = document.getElementById(id);
  patch(old, build(old.cloneNode(), {}, nodes));
}

function draw(data) {
  view.data = data;
  const reload = data.reload_failed ? [html("b", "bad", " · the last reload failed; see the log")] : [];
  show("host", [`sparsefeed on ${data.host}`]);
  show("server", [`${data.version} · ${data.cpu_level} · up ${duration(data.uptime)}`, ...reload]);
  show("totals", totals(data));
  const sorted = sortedStreams(data.streams);
  show("table", streamTable(sorted));
  show("streams", streamCards(sorted));
  show("damaged", table("Damaged files", ["File", "Places", "The first"], data.damaged));
  show("datasets", table("Datasets", ["Name", "Description", "Files"], data.datasets));
  if (data.waiting_trainers > 0) announce(`${plural(data.waiting_trainers, "trainer")} waiting for data`, "bad");
  else if (data.open_streams > 0) announce("All trainers are fed", "good");
  else announce("No stream is open", "dim");
}

async function refresh() {
  try {
    // fetch refuses an address with a password in it, which the page's own may have.
    const address = new URL("page.json", location.origin + location.pathname);
    const response = await fetch(address, { signal: AbortSignal.timeout(5000) });
    if (!response.ok) throw new Error(await response.text());
    draw(await response.json());
    document.body.className = "";
  } catch (error) {
    announce(`No answer: ${error.message}`, "bad");
    document.body.className = "stale";
  }
}

// A page that nobody sees asks for nothing, for each survey takes a worker's time.
async function keepFresh() {
  if (!document.hidden) await refresh();
  setTimeout(keepFresh, 1000);
}

document.addEventListener("click", ({ target }) => {
  const { sortBy, pick } = target.dataset;
  if (sortBy) {
    // A figure is sorted largest first, so that one click finds the hog.
    const isFigure = COLUMNS[sortBy].show !== undefined;
    Object.assign(view, { sortBy, descending: sortBy === view.sortBy ? !view.descending : isFigure });
  } else if (pick) {
    view.picked = view.picked === Number(pick) ? null : Number(pick);
  }
  if (sortBy || pick) draw(view.data);
});

keepFresh();
