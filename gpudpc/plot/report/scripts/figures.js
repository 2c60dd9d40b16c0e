// The decision graph with its box, the tree and gamma, and the commands that keep a clustering.

const figures = {};
let draggedBox = null;

function addFigures() {
  const classic = Boolean(data.rows.parent);
  const names = { decision: "Decision graph", tree: "Tree of peaks", gamma: "Sorted gamma" };
  for (const [id, name] of Object.entries(names)) {
    figures[id] = new Plot(byId(id), name);
    addGestures(figures[id], { onBox: classic && id === "decision" && onBox });
  }
  byId("decision-note").textContent = classic
    ? "Drag a box around other peaks to preview their clusters. As in the original program, only its lower left corner counts."
    : "The graph method joins peaks along the neighbour graph, so its clusters are chosen by level; a box chooses those of the classic method.";
  if (!classic) return;
  byId("box").hidden = byId("preview-section").hidden = false;
  figures.preview = mapPlot("preview", "Map of the box's clusters");
  figures.decision.onPaint = paintBox;
  figures.decision.canvas.addEventListener("pointercancel", () => {
    draggedBox = null;
    figures.decision.repaint();
  });
  byId("box").onsubmit = (event) => {
    event.preventDefault();
    chooseBox(Number(byId("rho-min").value || -1), Number(byId("delta-min").value));
  };
}

function showFigures() {
  const columns = [data.rows.rho, data.rows.delta];
  const dots = [
    dotsOf(drawn, columns, { size: Math.max(dotSize(drawn.length), 2), color: MUTED }),
    dotsOf(level.peaks, columns, peakStyle()),
  ];
  figures.decision.show({ ...data.decision, dots, lines: level.saved ? data.decision.lines : [] });
  for (const [id, scene] of Object.entries((level.isPreview ? savedLevel() : level).scenes)) {
    byId(`${id}-title`).textContent = scene.title;
    figures[id].view = null;
    figures[id].show(scene);
  }
  if (figures.preview) showBox();
}

function onBox(start, end, finished) {
  const [rho, delta] = [0, 1].map((axis) => Math.min(start[axis], end[axis]));
  draggedBox = finished ? null : [rho, delta];
  figures.decision.repaint();
  if (finished)
    chooseBox(threshold(rho, data.rows.rho), threshold(Math.max(delta, 0), data.rows.delta));
}

const chooseBox = (...box) => choose({ box, level: "", cluster: "" });

/** The shortest decimal near `edge` that parts `values` as it does, in double and single precision. */
function threshold(edge, values) {
  for (let digits = 3; digits < 17; digits++) {
    const rounded = Number(edge.toPrecision(digits));
    const same = (value) =>
      [rounded, Math.fround(rounded)].every((t) => value > t === value > edge);
    if (values.every(same)) return rounded;
  }
  return edge;
}

// The box reaches the upper right corner, where the densest row lies, which is always a centre.
function paintBox(pen, [across, up]) {
  const box = draggedBox ?? chosenBox();
  if (!box) return;
  const left = Math.max(across(box[0]), 0);
  Object.assign(pen, { fillStyle: "#2f7ed81f", strokeStyle: "#2f7ed8", lineWidth: 1 });
  pen.beginPath();
  pen.rect(left, -1, pen.canvas.clientWidth, Math.min(up(box[1]), pen.canvas.clientHeight));
  pen.fill();
  pen.stroke();
}

function showBox() {
  const [box, note] = [chosenBox(), byId("box-note")];
  [byId("rho-min").value, byId("delta-min").value] = box ?? ["", ""];
  fill(byId("box-command"));
  if (!level.isPreview) return fill(note, box ? "No row lies in the box." : "No box is drawn yet.");
  const [rho, delta] = box;
  const more = data.rows.undrawn.some((row) => row[0] > rho && row[1] > delta);
  fill(
    note,
    `${more ? "At least " : ""}${counted(level.peaks.length, "centre")} in the box. To keep this clustering:`,
  );
  const options = [...(rho < 0 ? [] : ["--rho-min", rho]), "--delta-min", delta];
  fill(byId("box-command"), command(options, `recut-${rho < 0 ? "" : `rho${rho}-`}delta${delta}`));
}

function showCommands() {
  const counts = data.levels.filter((each) => !each.saved).map((each) => each.labels.length);
  const where = location.protocol === "file:" ? "" : " Run it in this page's folder.";
  byId("commands-note").textContent = counts.length
    ? `The saved files hold ${counted(savedLevel().labels.length, "cluster")}. Each command writes those of ` +
      `another level without fitting again, from ${data.modelPath}, which this page expects beside it.${where}`
    : "No other count stands out in this data.";
  fill(
    byId("commands"),
    counts.map((count) => command(["-k", count], `recut-k${count}`)),
  );
}

/** A `gpudpc recut` line. Its paths follow the page, and the fingerprint refuses any other model. */
function command(options, folder) {
  const model = pathFromPage(data.modelPath);
  const words = [
    model,
    "--fingerprint",
    data.fingerprint,
    ...options,
    "-o",
    model.replace(/[^/]*$/, folder),
  ];
  const code = make("code", {}, `gpudpc recut ${words.map(quoted).join(" ")}`);
  const button = make("button", { ariaLabel: "Copy the command" }, "Copy");
  button.onclick = () => {
    getSelection().selectAllChildren(code);
    // The clipboard API is refused on plain HTTP; this works wherever the page is opened.
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
  return make("div", { className: "command" }, code, button);
}

function pathFromPage(relative) {
  if (location.protocol !== "file:") return relative;
  const { host, pathname } = new URL(
    relative.split("/").map(encodeURIComponent).join("/"),
    location,
  );
  const path = decodeURIComponent(pathname.replace(/%(?![\da-f]{2})/gi, "%25"));
  return host ? `//${host}${path}` : path.replace(/^\/(?=[a-z]:)/i, "");
}

function quoted(word) {
  if (/^[\w./:+-]+$/.test(word)) return word;
  return navigator.platform.startsWith("Win") ? `"${word}"` : `'${word.replaceAll("'", "'\\''")}'`;
}
