// The levels, the list of clusters, and the chosen cluster's card.

let clusterList;

const nameOf = (cluster, of = level) => of.names[cluster] || `Cluster ${of.labels[cluster]}`;
const levelChoice = (of) => ({ box: "", level: of.saved ? "" : of.labels.length });

/** Chooses a cluster from outside the map, which then shows the whole of it. */
function goToCluster(cluster, of = level) {
  map.setView(null);
  choose({ ...(of === level ? {} : levelChoice(of)), cluster: of.labels[cluster], row: "" });
}

function showLevels() {
  const button = (of) => {
    const title = of.saved ? "The clustering in the saved files" : "";
    const onclick = () => of === level || goToLevel(of);
    const count = number(of.labels.length);
    return make(
      "button",
      { title, onclick, ariaCurrent: of === level },
      of.isPreview ? `Box: ${count}` : count,
    );
  };
  const all = level.isPreview ? [...data.levels, level] : data.levels;
  const focused = byId("levels").contains(document.activeElement);
  fill(byId("levels"), make("small", {}, "Clusters"), all.map(button)).hidden = all.length < 2;
  if (focused) byId("levels").children[1 + all.indexOf(level)].focus();
  byId("title").textContent =
    `${counted(level.labels.length, "cluster")} in ${counted(data.total, "row")}`;
}

/** The chosen row stays chosen, and with it its cluster. */
function goToLevel(of) {
  const row = chosenCluster() === null ? null : chosenRow();
  choose({ ...levelChoice(of), cluster: row === null ? "" : of.labels[of.cluster[row]] });
}

function clusterButton(cluster) {
  const size = number(level.sizes[cluster]);
  return make(
    "button",
    { className: "item", title: nameOf(cluster), onclick: () => goToCluster(cluster) },
    swatch(colorOf(cluster)),
    level.names[cluster] && make("small", {}, `${level.labels[cluster]}`),
    isolated(nameOf(cluster)),
    make("small", {}, matches ? `${number(found.rows[cluster].length)} of ${size}` : size),
  );
}

function showClusters() {
  clusterList.show(found.clusters);
  fill(
    byId("all"),
    make("span", {}, "All clusters"),
    make("small", {}, number(matches?.size ?? data.total)),
  );
}

function showCluster() {
  const [cluster, card] = [chosenCluster(), byId("cluster")];
  clusterList.mark(cluster, true);
  byId("all").ariaCurrent = cluster === null;
  if (cluster === null) return fill(card);
  const [size, halo] = [level.sizes[cluster], level.haloSizes?.[cluster]];
  const parts = halo === undefined ? "" : `: ${number(size - halo)} core, ${number(halo)} halo`;
  const depth = data.levels.indexOf(level);
  const [coarser, finer] = depth < 0 ? [] : [data.levels[depth - 1], data.levels[depth + 1]];
  const children = upTo(finer?.sizes.length ?? 0).filter((each) => finer.parents[each] === cluster);
  children.sort((p, q) => finer.sizes[q] - finer.sizes[p]);
  const links = (id, text, clusters, of) =>
    clusters.length > 0 &&
    make(
      "p",
      { id },
      make("small", {}, text),
      clusters.map((each) => clusterLink(each, of)),
    );
  const focused = card.contains(document.activeElement);
  fill(
    card,
    make("h2", { tabIndex: -1 }, swatch(colorOf(cluster)), isolated(nameOf(cluster))),
    make(
      "p",
      { className: "note" },
      `Cluster ${level.labels[cluster]}, ${counted(size, "row")}${parts}`,
    ),
    make("p", { className: "text", dir: "auto" }, level.keywords?.[cluster].join(", ")),
    links("parent", "Part of ", coarser ? [level.parents[cluster]] : [], coarser),
    links("children", "One level finer ", children, finer),
  ).scrollTop = 0;
  if (focused) card.firstChild.focus();
}

function clusterLink(cluster, of = level) {
  const size = make("small", {}, ` ${number(of.sizes[cluster])}`);
  const onclick = () => goToCluster(cluster, of);
  return make(
    "button",
    { onclick },
    swatch(colorOf(cluster, of)),
    isolated(nameOf(cluster, of)),
    size,
  );
}
