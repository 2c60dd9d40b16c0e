// What the user has chosen, and what follows from it. The page's address holds the choice.

let data; // see page.py; a row is its place in data.ids, and a cluster its place in a level's lists
let texts; // {columns: [[name, cells], ...], cut}; the text column comes first
let drawn; // the rows that have a dot
let level; // the clustering on show: one of data.levels, or the preview of a box
let matches = null; // the set of rows that the search finds
let found; // those rows, or else all, by cluster; see byCluster

// `level` is a count of clusters, `box` is "rho,delta", and `cluster` is a label.
const choice = { level: "", box: "", cluster: "", row: "", search: "" };

const textOf = (row) => texts.columns[0]?.[1][row] ?? "";
const colorOf = (cluster, of = level) => data.palette[of.labels[cluster] % data.palette.length];
const searchWords = () => folded(choice.search).split(/\s+/).filter(Boolean);
const folded = (text) => text.normalize("NFKC").toLowerCase();
const indexOr = (index) => (index < 0 ? null : index);
const chosenCluster = () => indexOr(level.labels.indexOf(parseInt(choice.cluster)));
const chosenRow = () => indexOr(drawn.indexOf(parseInt(choice.row)));

function chosenBox() {
  const box = choice.box.split(",").map(Number);
  return data.rows.parent && box.length === 2 && !box.some(Number.isNaN) ? box : null;
}

/** Changes the choice. Unless `replace`, the browser's back button undoes it. */
function choose(changes, { replace = false } = {}) {
  const entries = Object.entries({ ...choice, ...changes }).map(([key, value]) => [
    key,
    `${value}`,
  ]);
  const address = `#${new URLSearchParams(entries.filter(([, value]) => value !== ""))}`;
  try {
    history[replace ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // Sandboxed frames have no history; the page works without it.
  }
  adopt(Object.fromEntries(entries));
}

const adoptAddress = () => adopt(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));

function adopt(next) {
  const changed = new Set();
  for (const key in choice) {
    if (!level || choice[key] !== (next[key] ?? "")) changed.add(key);
    choice[key] = next[key] ?? "";
  }
  if (changed.has("box")) changed.add("level");
  if (changed.has("level")) {
    const named = data.levels.find((each) => each.labels.length === Number(choice.level));
    level = (chosenBox() && preview(...chosenBox())) ?? named ?? savedLevel();
  }
  if (changed.has("search")) matches = search(searchWords());
  if (changed.has("level") || changed.has("search")) found = byCluster(matches ?? drawn);
  render(changed);
}

const savedLevel = () => data.levels.find((each) => each.saved);

/** The rows of each cluster, and the clusters that have any, those with most first. */
function byCluster(all) {
  const rows = level.peaks.map(() => []);
  for (const row of all) rows[level.cluster[row]].push(row);
  const size = (cluster) => (matches ? rows[cluster].length : level.sizes[cluster]);
  const clusters = upTo(rows.length)
    .filter(size)
    .sort((p, q) => size(q) - size(p));
  return { rows, clusters, middles: [] };
}

let searched; // each row's id and cells, folded
function search(words) {
  if (!words.length) return null;
  const cellsOf = (row) => [data.ids[row], ...texts.columns.map(([, cells]) => cells[row])];
  searched ??= drawn.map((row) => folded(cellsOf(row).join("\n")));
  return new Set(drawn.filter((row) => words.every((word) => searched[row].includes(word))));
}

/** The classic method's clusters for these thresholds, or null if they admit no row. */
function preview(rhoMin, deltaMin) {
  const { rho, delta, parent, weight } = data.rows;
  const peaks = drawn.filter((row) => rho[row] > rhoMin && delta[row] > deltaMin);
  if (!peaks.some((row) => parent[row] < 0)) return null;
  const cluster = data.ids.map(() => -1);
  const sizes = peaks.map(() => 0);
  peaks.forEach((row, place) => (cluster[row] = place));
  for (const start of drawn) {
    const path = [];
    let row = start;
    for (; cluster[row] < 0; row = parent[row]) path.push(row);
    for (const below of path) cluster[below] = cluster[row];
    sizes[cluster[row]] += weight[start];
  }
  const names = peaks.map((row) => textOf(row).replace(/^(.{24}).+/su, "$1…"));
  return { isPreview: true, cluster, peaks, sizes, names, labels: upTo(peaks.length) };
}
