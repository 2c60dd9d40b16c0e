"use strict";
// A user's words reach the page through textContent only, never through Plotly or innerHTML.

const byId = (id) => document.getElementById(id);
const { figures, rows, box } = JSON.parse(byId("data").textContent);
const placeOfRow = new Map(rows.row.map((row, place) => [row, place]));
const SVG_DOTS = 4000; // more are drawn with WebGL, where the browser has it

const dotsOf = (figure) => figure.data.filter((trace) => trace.mode === "markers");

async function draw(name, figure) {
  const count = dotsOf(figure).reduce((sum, trace) => sum + trace.x.length, 0);
  const webgl = count > SVG_DOTS && document.createElement("canvas").getContext("webgl");
  for (const trace of figure.data) trace.type = webgl ? "scattergl" : "scatter";
  const plot = await Plotly.newPlot(name, figure.data, figure.layout, {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]].concat(
      figure.layout.dragmode === "select" ? [["select2d"]] : [],
    ),
  });
  const place = (event) => placeOfRow.get(pointedRow(figure, event.points[0]));
  plot.on("plotly_hover", (event) => showRow(place(event), event.event));
  plot.on("plotly_unhover", () => (byId("hover").hidden = true));
  plot.on("plotly_click", (event) => singleOut(rows.label[place(event)]));
  return plot;
}

// Plotly favours small dots, even those that a centre covers.
function pointedRow(figure, { data, xaxis, yaxis, x, y, customdata }) {
  const centres = figure.data.find((trace) => trace.name === "centres");
  if (!centres || data.name === "centres") return customdata;
  const covers = (_, i) =>
    Math.hypot(xaxis.d2p(centres.x[i]) - xaxis.d2p(x), yaxis.d2p(centres.y[i]) - yaxis.d2p(y)) <
    centres.marker.size / 2 + data.marker.size / 2;
  return centres.customdata.find(covers) ?? customdata;
}

function showRow(place, pointer) {
  const lines = [
    `${rows.id[place]} (cluster ${rows.label[place]}${rows.halo[place] ? ", halo" : ""})`,
    `rho ${rows.rho[place]}, delta ${rows.delta[place]}`,
    ...rows.text.map(([name, cells]) => `${name}: ${cells[place]}`),
  ];
  const tip = byId("hover");
  tip.replaceChildren(
    ...lines.map((line) => Object.assign(document.createElement("div"), { textContent: line })),
  );
  tip.hidden = false;
  const beside = (at, size, room) => Math.max(0, at + size + 30 < room ? at + 14 : at - size - 14);
  tip.style.left = `${beside(pointer.clientX, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${beside(pointer.clientY, tip.offsetHeight, innerHeight)}px`;
}

// Fades the other clusters on the map, where many may overlap. With null, shows them all.
function singleOut(label) {
  const members = (trace) =>
    [...trace.x.keys()].filter((i) => rows.label[placeOfRow.get(trace.customdata[i])] === label);
  byId("single").hidden = label === null;
  Object.assign(byId("single-link"), { href: `#cluster-${label}`, textContent: `cluster ${label}` });
  Plotly.restyle("map", {
    selectedpoints: figures.map.data.map((trace) => (label === null ? null : members(trace))),
    "selected.marker.size": figures.map.data.map((trace) => trace.marker.size + 2),
    "unselected.marker.opacity": 0.06,
  });
}

// The shortest decimal near `edge` that parts `values` as it does, in double and single precision.
function threshold(edge, values) {
  for (let digits = 3; digits < 17; digits++) {
    const short = Number(edge.toPrecision(digits));
    const same = (value) => [short, Math.fround(short)].every((t) => value > t === value > edge);
    if (values.every(same)) return short;
  }
  return edge;
}

// As in the original program, only the lower left corner counts: the densest row, which is always
// a centre, lies in the upper right one. The box is redrawn to show this.
function chooseCentres(plot, range) {
  const dots = dotsOf(plot);
  const rhoMin = threshold(Math.min(...range.x), dots.flatMap((trace) => trace.x));
  const deltaMin = threshold(Math.max(0, Math.min(...range.y)), dots.flatMap((trace) => trace.y));
  const admits = (rho, delta) => rho > rhoMin && delta > deltaMin;
  const chosen = plot.data.map((trace) =>
    dots.includes(trace) ? [...trace.x.keys()].filter((i) => admits(trace.x[i], trace.y[i])) : null,
  );
  const count = chosen.flatMap((places) => places ?? []).length;
  const bound = box.undrawn.some((row) => admits(...row)) ? "At least " : "";
  const options = `${rhoMin >= 0 ? `--rho-min ${rhoMin} ` : ""}--delta-min ${deltaMin}`;
  byId("box-note").textContent = count
    ? `${bound}${count} ${count === 1 ? "centre" : "centres"} in the box. To choose them:`
    : "No row lies in the box.";
  byId("box-command").textContent = `${box.command.start} ${options} ${box.command.end}-box${count}`;
  byId("box-command").hidden = !count;

  const far = (axis) => (axis.type === "log" ? 10 ** axis.range[1] : axis.range[1]);
  const shape = {
    type: "rect",
    x0: rhoMin,
    y0: deltaMin,
    x1: far(plot.layout.xaxis),
    y1: far(plot.layout.yaxis),
    fillcolor: "rgba(47, 126, 216, 0.12)",
    line: { color: "#2f7ed8", width: 1 },
  };
  return Plotly.relayout(plot, { selections: [], shapes: [shape] }).then(() =>
    Plotly.restyle(plot, { selectedpoints: chosen }),
  );
}

async function start() {
  if (box) Object.assign(figures.decision.layout, { dragmode: "select", selectdirection: "d" });
  for (const [name, figure] of Object.entries(figures)) await draw(name, figure);
  if (box) {
    const plot = byId("decision");
    byId("box").hidden = false;
    plot.on("plotly_selected", (event) => event?.range && chooseCentres(plot, event.range));
  }
  byId("show-all").onclick = () => singleOut(null);
  for (const link of document.querySelectorAll("#clusters a")) {
    link.onclick = () => singleOut(Number(link.textContent));
  }
  document.body.dataset.ready = "true";
}

start();
