// Mouse, touch and keyboard on a plot.

const DRAG_PIXELS = 5;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** With `onBox(corner, corner, finished)`, a drag draws a box and does not pan. */
function addGestures(plot, { onBox, takesWheel = () => false } = {}) {
  const { canvas } = plot;
  const pixelOf = (event) => {
    const { x, y } = canvas.getBoundingClientRect();
    return [event.clientX - x, event.clientY - y];
  };
  const pointers = new Map();
  let start, dragged, touched, beforeClick;

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixelOf(event));
    [start, dragged, touched] = [pixelOf(event), pointers.size > 1, event.pointerType === "touch"];
    if (pointers.size > 1) start = null;
  };
  canvas.onpointermove = (event) => {
    const [from, to] = [pointers.get(event.pointerId), pixelOf(event)];
    showTooltip(from ? null : plot.rowAt(to, 8), event);
    if (!from || !(dragged ||= !start || apart(start, to) > DRAG_PIXELS)) return;
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, to);
    if (other)
      plot.move(apart(to, other) / apart(from, other), between(from, other), between(to, other));
    else if (onBox && start) onBox(plot.valueAt(start), plot.valueAt(to), false);
    else plot.move(1, from, to);
  };
  canvas.onpointerup = (event) => {
    const wasDown = pointers.delete(event.pointerId);
    if (wasDown && onBox && dragged && start)
      onBox(plot.valueAt(start), plot.valueAt(pixelOf(event)), true);
  };
  canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointerleave = () => showTooltip(null);

  canvas.onclick = (event) => {
    if (dragged || event.detail > 1) return;
    beforeClick = { ...choice };
    const row = plot.rowAt(pixelOf(event), touched ? 20 : 8);
    if (row !== null) choose({ row, cluster: level.labels[level.cluster[row]] });
  };
  canvas.ondblclick = () => {
    if (beforeClick) choose(beforeClick, { replace: true }); // its first click was not a choice
    plot.setView(null);
  };
  canvas.addEventListener("wheel", (event) => {
    // Where there is nothing to zoom out of, the wheel scrolls the page.
    if (!event.ctrlKey && !(takesWheel() && (plot.view || event.deltaY < 0))) return;
    event.preventDefault();
    const step =
      Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) * (event.ctrlKey ? 4 : 1), 150);
    plot.move(Math.exp(-step / 300), pixelOf(event));
  });

  const zooms = { "+": () => plot.move(2), "-": () => plot.move(0.5), 0: () => plot.setView(null) };
  canvas.onkeydown = (event) => {
    const arrow = plot.view && ARROWS[event.key];
    const zoom = zooms[event.key === "=" ? "+" : event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(arrow || zoom)) return;
    event.preventDefault();
    if (arrow)
      plot.move(
        1,
        [0, 0],
        arrow.map((step) => 60 * step),
      );
    else zoom();
  };
  const button = (text, ariaLabel, onclick) => make("button", { ariaLabel, onclick }, text);
  const buttons = [button("+", "Zoom in", zooms["+"]), button("−", "Zoom out", zooms["-"])];
  plot.element.append(
    make("div", { className: "zoom" }, buttons, button("Reset", "Reset zoom", zooms[0])),
  );
}

const apart = (p, q) => Math.hypot(p[0] - q[0], p[1] - q[1]) || 1;
const between = (p, q) => [(p[0] + q[0]) / 2, (p[1] + q[1]) / 2];

function showTooltip(row, pointer) {
  const tip = byId("hover");
  tip.hidden = row === null;
  if (tip.hidden) return;
  fill(tip, rowSummary(row, true));
  const beside = (at, size, room) =>
    Math.max(0, at + size + 14 < room ? at + 14 : at > size + 14 ? at - size - 14 : room - size);
  tip.style.left = `${beside(pointer.clientX, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${beside(pointer.clientY, tip.offsetHeight, innerHeight)}px`;
}
