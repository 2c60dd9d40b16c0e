// The rows in view, their download, and the chosen row's card.

const SUMMARY_CHARACTERS = 700;
let rowList;

function showRows() {
  const cluster = chosenCluster();
  const rows = spread(drawn.filter(selection()).filter(viewport()));
  const wanted = folded(choice.search.trim());
  const leads = (row) =>
    matches ? folded(data.ids[row]) === wanted : row === level.peaks[cluster];
  rowList.show([...rows.filter(leads), ...rows.filter((row) => !leads(row))]);
  rowList.mark(chosenRow());
  const sampled = drawn.length < data.total ? "sampled row" : "row";
  const limits = [matches && "found", map.view && "in the zoomed map"].filter(Boolean);
  byId("count").textContent = [counted(rows.length, sampled), ...limits].join(" ");
  byId("download").disabled = !rows.length;
}

let curve; // each row's place on a Z-order curve over the map
/** Orders rows so that any first few cover their part of the map evenly, by number of rows. */
function spread(rows) {
  const { x, y } = data.rows;
  curve ??= drawn.map((row) => {
    let key = 0;
    for (let bit = 19; bit >= 0; bit--)
      key = 4 * key + 2 * ((x[row] >> bit) & 1) + ((y[row] >> bit) & 1);
    return key;
  });
  // Steps of the golden ratio along the curve always land in its longest unvisited stretch.
  const along = rows.sort((p, q) => curve[p] - curve[q]);
  const coprime = (p, q) => (q ? coprime(q, p % q) : p === 1);
  let step = Math.round(0.618034 * along.length);
  while (along.length && !coprime(step, along.length)) step++;
  return along.map((_, i) => along[((i + 1) * step) % along.length]);
}

function roleOf(row) {
  if (level.peaks[level.cluster[row]] === row) return "peak";
  return level.halo ? (level.halo[row] ? "halo" : "core") : "";
}

/** Text with the searched words marked. With `length`, only that much of it, around the first. */
function marked(text, length = Infinity) {
  const words = searchWords().map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = words.length ? new RegExp(`(${words.join("|")})`, "iu") : /(?!)/;
  const first = text.search(pattern);
  const start = length < Infinity && first > 120 ? first - 40 : 0;
  const part = `${start ? "…" : ""}${text.slice(start, start + length)}${start + length < text.length ? "…" : ""}`;
  const pieces = part.split(pattern).map((piece, i) => (i % 2 ? make("mark", {}, piece) : piece));
  return make("span", { className: "text", dir: "auto" }, pieces);
}

/** The start of a row's text, and a line with its id and role. */
function rowSummary(row, withCluster, note) {
  const cluster = level.cluster[row];
  const named = withCluster && cluster >= 0;
  const facts = [roleOf(row), note]
    .filter((fact) => fact && fact !== "core")
    .map((fact) => ` · ${fact}`);
  return [
    marked(textOf(row), SUMMARY_CHARACTERS),
    make(
      "small",
      {},
      named && swatch(colorOf(cluster)),
      isolated(data.ids[row]),
      facts,
      named && [" · ", isolated(nameOf(cluster))],
    ),
  ];
}

function rowButton(row, onclick, withCluster, note) {
  const disabled = row >= drawn.length;
  return make(
    "button",
    { className: "item row", onclick, disabled },
    rowSummary(row, withCluster, note),
  );
}

/** Follows a neighbour, wherever it lies. */
function goToRow(row) {
  if (!viewport()(row)) map.setView(null);
  choose({ row, cluster: chosenCluster() === null ? "" : level.labels[level.cluster[row]] });
}

function showRow() {
  const [row, card] = [chosenRow(), byId("row")];
  const focused = card.contains(document.activeElement);
  card.hidden = row === null;
  rowList.mark(row);
  if (card.hidden) return focused && rowList.stop?.focus();
  const { rho, delta, neighbors, distances } = data.rows;
  const facts = [roleOf(row), `rho ${short(rho[row])}`, `delta ${short(delta[row])}`].filter(
    Boolean,
  );
  const neighbor = (other, rank) =>
    rowButton(
      other,
      () => goToRow(other),
      true,
      distances && `distance ${short(distances[row][rank])}`,
    );
  const close = make("button", { onclick: () => choose({ row: "" }) }, "Close");
  fill(
    card,
    make("div", { className: "bar" }, make("h2", {}, isolated(data.ids[row])), close),
    texts.columns.map(([name, cells], i) =>
      make("p", {}, i > 0 && make("small", {}, isolated(name)), marked(cells[row])),
    ),
    make("p", {}, clusterLink(level.cluster[row]), " ", make("small", {}, facts.join(" · "))),
    neighbors[row].length > 0 && make("h3", {}, "Nearest rows in the data"),
    neighbors[row].map(neighbor),
  ).scrollTop = 0;
  if (focused) card.focus();
}

// As in files/tables.py: a spreadsheet would run a cell that starts so, unless it is a number.
const FORMULA = /^\s*[-=+@\uff0d\uff1d\uff0b\uff20]|^[\t\r\n]/;
const NUMBER = /^[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?$/;

function csvCell(value) {
  const text = FORMULA.test(value) && !NUMBER.test(value) ? `'${value}` : `${value}`;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download() {
  const own = ["id", "label", "name", "halo"];
  const header = texts.columns.map(([name]) =>
    own.includes(name.toLowerCase()) ? `input_${name}` : name,
  );
  const lines = rowList.items
    .toSorted((p, q) => p - q)
    .map((row) => {
      const cluster = level.cluster[row];
      const cells = texts.columns.map(([, column]) => column[row]);
      return [
        data.ids[row],
        level.labels[cluster],
        level.names[cluster],
        level.halo?.[row] ?? "",
        ...cells,
      ];
    });
  const csv = [[...own, ...header], ...lines].map((cells) => `${cells.map(csvCell).join(",")}\n`);
  // Without the byte order mark, Excel misreads UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", csv.join("")], { type: "text/csv" }));
  make("a", {
    href,
    download: chosenCluster() === null ? "rows.csv" : `cluster-${choice.cluster}.csv`,
  }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
