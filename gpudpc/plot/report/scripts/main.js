// Starts the page, and redraws the parts that a change of choice touches.

function render(changed) {
  const any = (...keys) => keys.some((key) => changed.has(key));
  if (byId("search").value !== choice.search) byId("search").value = choice.search;
  const scene = mapScene();
  for (const plot of [map, figures.preview]) plot?.show(scene);
  if (any("level")) (showLevels(), showFigures());
  if (any("level", "search")) showClusters();
  if (any("level", "search", "cluster")) (showCluster(), showRows());
  if (any("level", "search", "row")) showRow();
  showTooltip(null);
}

/** What is in the file, for the person who is about to send it on. */
function contents() {
  const names = texts.columns.map(([name]) => `\u2068“${name}”\u2069`);
  const columns = names.length
    ? `ids and the column${names.length > 1 ? "s" : ""} ${names.join(", ")}`
    : "ids";
  const others = data.ids.length - drawn.length;
  const rows =
    drawn.length === data.total
      ? "all rows"
      : `a sample of ${counted(drawn.length, "row")} and, in short, of ${number(others)} of their neighbours`;
  return [
    `This page holds the ${columns} of ${rows}, and no other column.`,
    drawn.length < data.total && "Cluster sizes count all rows.",
    texts.cut && `Texts are cut after ${number(texts.cut)} characters.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function onKey(event) {
  if (event.key === "/" && event.target.tagName !== "INPUT") {
    event.preventDefault();
    byId("search").select();
  } else if (event.key === "Escape") {
    const key = ["row", "cluster", "search"].find((each) => choice[each]);
    event.preventDefault();
    if (key) choose({ [key]: "" });
  }
}

async function start() {
  [data, texts] = await Promise.all([unpack("data"), unpack("texts")]);
  drawn = upTo(data.rows.x.length);
  byId("source").textContent = data.source;
  if (data.source) document.title = `${data.source}: ${document.title}`;
  byId("holds").textContent = contents();
  byId("map-note").textContent = MAP_NOTES[data.map.kind]();
  const settings = Object.entries(data.settings);
  fill(
    byId("settings"),
    settings.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]),
  );

  map = mapPlot("map", "Map of the rows; the lists beside it hold the same rows", {
    takesWheel: () => scrollY < 40,
  });
  let settling;
  map.onView = () => {
    clearTimeout(settling);
    settling = setTimeout(showRows, 150);
  };
  clusterList = new List(byId("clusters"), clusterButton);
  rowList = new List(byId("rows"), (row) =>
    rowButton(row, () => choose({ row }), chosenCluster() === null),
  );
  addFigures();
  showCommands();

  byId("all").onclick = () => choose({ cluster: "", row: "" });
  byId("download").onclick = download;
  byId("search").oninput = ({ target }) => {
    map.setView(null);
    choose({ search: target.value, cluster: "", row: "" }, { replace: choice.search !== "" });
  };
  addEventListener("keydown", onKey);
  addEventListener("popstate", adoptAddress);
  addEventListener("scroll", () => showTooltip(null));
  adoptAddress();
  requestAnimationFrame(() => (document.body.dataset.ready = "true"));
}

start();
