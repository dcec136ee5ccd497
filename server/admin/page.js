// Draws page.json once a second. Names come from users, so they only ever become text nodes.
"use strict";

const HISTORY_SECONDS = 120;
const SMOOTHED_SECONDS = 5;
const TITLES = { piece_count: "Pieces", ply: "Ply", score: "Score", result: "Result" };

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

function totals({ open_streams: open, waiting_trainers: waiting, workers, memory, windows, batches }) {
  const stalled = workers.stalled > 0 ? `, ${workers.stalled} stuck on a file` : "";
  return [
    tile("Streams that are kept fed", `${open - waiting} of ${open}`, (open - waiting) / Math.max(1, open),
      "in the last ten seconds"),
    tile("Worker load", percent(workers.load), workers.load, plural(workers.count, "worker") + stalled),
    tile("Memory", `${bytes(memory.cached)} of ${bytes(memory.budget)}`, memory.cached / memory.budget,
      `${bytes(memory.reserved)} reserved, process ${bytes(memory.resident)}`),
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
  return stream.trainer_waits
    ? html("span", "badge bad", "The trainer waits for the server")
    : html("span", "badge good", "The server waits for the trainer");
}

// The ranks of a job have the same survey, which is shown once.
function streamCard(stream, surveysShown) {
  const text = JSON.stringify(stream.survey);
  const shownAt = surveysShown.get(text);
  const survey = shownAt === undefined ? stream.survey : null;
  if (survey) surveysShown.set(text, stream.number);
  const facts = [
    `stream ${stream.number}`, stream.peer, `rank ${stream.rank} of ${stream.world_size}`,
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

function streams(data) {
  const surveysShown = new Map();
  const hidden = data.open_streams - data.streams.length;
  return [
    ...data.streams.map((stream) => streamCard(stream, surveysShown)),
    ...(hidden > 0 ? [html("p", "dim", `And ${plural(hidden, "more stream")}, which sparsefeed status lists.`)] : []),
  ];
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
  document.title = `${text} · sparsefeed`;
}

// What has not changed is left alone, so that it can be selected.
function show(id, nodes) {
  const old = document.getElementById(id);
  const fresh = build(old.cloneNode(), {}, nodes);
  if (!fresh.isEqualNode(old)) old.replaceWith(fresh);
}

function draw(data) {
  const reload = data.reload_failed ? [html("b", "bad", " · the last reload failed; see the log")] : [];
  show("server", [`${data.version} · ${data.cpu_level} · up ${duration(data.uptime)}`, ...reload]);
  show("totals", totals(data));
  show("streams", streams(data));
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

keepFresh();
