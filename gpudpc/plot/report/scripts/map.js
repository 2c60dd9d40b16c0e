// The map: what it shows for the user's choice, and the names on it.

const MAX_NAMES = 120;
let map;

const dotSize = (count) => Math.min(Math.max(220 / Math.sqrt(count), 1.2), 4.5);

/** Dots for these rows, at the values of two columns of data.rows. */
function dotsOf(rows, [x, y], style) {
  const color = rows.map((row) => colorOf(level.cluster[row]));
  return { rows, x: rows.map((row) => x[row]), y: rows.map((row) => y[row]), color, ...style };
}

const peakStyle = () => ({
  size: Math.min(Math.max(30 / Math.sqrt(level.peaks.length), 3), 7),
  outlined: true,
});

/** Whether a row is in the chosen cluster and found by the search. */
function selection() {
  const cluster = chosenCluster();
  return (row) =>
    (cluster === null || level.cluster[row] === cluster) && (matches?.has(row) ?? true);
}

function mapScene() {
  const { x, y, extent, neighbors } = data.rows;
  const [isSelected, row] = [selection(), chosenRow()];
  const selected = drawn.filter(isSelected);
  const size = dotSize(drawn.length);
  const bold = Math.min(dotSize(selected.length), 2.5 * size);
  const near = row === null ? [] : neighbors[row].filter((other) => other < drawn.length);
  const dots = (rows, style) => dotsOf(rows, [x, y], style);
  const axis = (length) => ({ ticks: {}, limits: [-0.05 * length - 2e4, 1.05 * length + 2e4] });
  return {
    x: axis(extent[0]),
    y: axis(extent[1]),
    to_scale: data.map.toScale,
    isMap: true,
    dots: [
      dots(
        drawn.filter((each) => !isSelected(each)),
        { size, color: "#e2e5e9", inert: true },
      ),
      dots(
        selected.filter((each) => level.halo?.[each]),
        { size: bold, opacity: 0.4 },
      ),
      dots(
        selected.filter((each) => !level.halo?.[each]),
        { size: bold, opacity: 0.85 },
      ),
      dots(level.peaks.filter(isSelected), peakStyle()),
      dots(row === null ? [] : [row], { size: 9, color: "#ffffff", outlined: true }),
    ],
    lines: [
      {
        paths: near.map((other) => [row, other].map((end) => [x[end], y[end]])),
        color: INK,
        width: 0.5,
      },
    ],
  };
}

/** The row nearest the median of these, which unlike the median itself lies on their island. */
function middleOf(rows) {
  const { x, y } = data.rows;
  const median = (values) => Float64Array.from(rows, (row) => values[row]).sort()[rows.length >> 1];
  const [across, up] = [median(x), median(y)];
  const away = (row) => Math.hypot(x[row] - across, y[row] - up);
  return rows.reduce((best, row) => (away(row) < away(best) ? row : best));
}

const overlap = (p, q) => Math.abs(p.x - q.x) < p.half + q.half && Math.abs(p.y - q.y) < 20;

/** Names the largest clusters in view that have room. Zooming in makes room for more. */
function placeNames(plot, pen, [across, up]) {
  const { clientWidth: width, clientHeight: height } = plot.element;
  const placed = [];
  pen.font = "600 12px system-ui, sans-serif";
  const [cluster, chosen] = [chosenCluster(), chosenRow()];
  const marker =
    chosen === null
      ? []
      : [{ x: across(data.rows.x[chosen]), y: up(data.rows.y[chosen]), half: 0 }];
  for (const each of found.clusters.filter((each) => cluster === null || each === cluster)) {
    const row = (found.middles[each] ??= middleOf(found.rows[each]));
    const [x, y] = [across(data.rows.x[row]), up(data.rows.y[row])];
    if (x < 0 || x > width || y < 0 || y > height) continue;
    const text =
      level.names[each]
        .split(", ")
        .slice(0, width < 500 ? 1 : 2)
        .join(", ") || `${level.labels[each]}`;
    const half = pen.measureText(text).width / 2 + 6;
    const spots = [-14, 14].map((shift) => ({
      text,
      half,
      x: Math.min(Math.max(x, half), width - half),
      y: Math.min(Math.max(y + shift, 9), height - 9),
    }));
    const name = spots.find(
      (spot) => ![...marker, ...placed].some((other) => overlap(spot, other)),
    );
    if (name && placed.push(name) === MAX_NAMES) break;
  }
  const elements = placed.map(({ text, x, y }) => {
    const element = isolated(text);
    Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
    return element;
  });
  fill(plot.names, elements);
}

function mapPlot(id, name, options) {
  const plot = new Plot(byId(id), name);
  plot.names = plot.element.appendChild(make("div", { className: "names", ariaHidden: true }));
  plot.onPaint = (pen, projection) => placeNames(plot, pen, projection);
  addGestures(plot, options);
  return plot;
}

/** Whether a row's dot is within the map's edges. Unzoomed, even far outliers count as in view. */
function viewport() {
  if (!map.view) return () => true;
  const [[left, right], [bottom, top]] = map.limits();
  const { x, y } = data.rows;
  return (row) => left <= x[row] && x[row] <= right && bottom <= y[row] && y[row] <= top;
}

const MAP_NOTES = {
  neighbors: () =>
    "Each dot is a row, drawn near its nearest neighbours and pulled gently towards its cluster in the saved files. " +
    "Trust what lies side by side. The gaps between islands do not prove that clusters lie apart.",
  given: () => "Each dot is a row, at the coordinates that it came with.",
  mds: () =>
    `Each dot is a row, placed to keep all distances as well as a plane can (MDS). Their relative error, the ` +
    `stress, is ${data.map.stress.toFixed(2)}. Above about 0.2, clusters that overlap here may well lie apart.`,
};
