// Draws a scene (see scene.py) on a canvas, at any zoom, and finds the dot under a pointer.

const INK = "#30363d";
const MUTED = "#8a939e";
const PIXELS_PER_POINT = 1.5;

class Plot {
  constructor(element, name) {
    this.canvas = make("canvas", { tabIndex: 0, role: "img", ariaLabel: name });
    this.element = fill(element, this.canvas);
    this.view = null; // [[left, right], [bottom, top]] in scaled units, or null for the whole
    this.onView = this.onPaint = () => {};
    new ResizeObserver(() => this.repaint()).observe(element);
  }

  show(scene) {
    this.scene = scene;
    this.axes = [scene.x, scene.y];
    this.repaint();
  }

  setView(view) {
    if (view === this.view) return;
    this.view = view;
    this.repaint();
    this.onView();
  }

  // Geometry. Axis 0 runs across and axis 1 up; a log axis is scaled to its exponents.

  scaled(axis, value) {
    return this.axes[axis].log ? Math.log10(Math.max(value, 1e-300)) : value;
  }

  /** The pixels at which each axis starts and ends. */
  area() {
    const { clientWidth: width, clientHeight: height } = this.element;
    const [below, left] = this.axes.map((axis) => (hasTicks(axis) ? 1 : 0));
    return [
      [68 * left, width],
      [height - 42 * below, 0],
    ];
  }

  limits(view = this.view) {
    const limits = view ?? this.axes.map((axis, a) => this.wholeRange(axis, a));
    if (!this.scene.to_scale) return limits;
    const pixels = this.area().map(([start, end]) => Math.abs(end - start) || 1);
    const unit = Math.max(...limits.map(([low, high], a) => (high - low) / pixels[a]));
    return limits.map(([low, high], a) =>
      [-1, 1].map((side) => (low + high + side * unit * pixels[a]) / 2),
    );
  }

  wholeRange(axis, a) {
    if (axis.limits) return axis.limits.map((value) => this.scaled(a, value));
    const values = this.scene.dots.flatMap((dots) => dots["xy"[a]]).map((v) => this.scaled(a, v));
    const [low, high] = [Math.min, Math.max].map((end) => values.reduce((p, q) => end(p, q)));
    const margin = 0.04 * (high - low) || 1;
    return [low - margin, high + margin];
  }

  /** For each axis, the function from a value to its pixel. */
  projection() {
    const area = this.area();
    return this.limits().map(([low, high], a) => {
      const [start, end] = area[a];
      return (value) => start + ((this.scaled(a, value) - low) / (high - low)) * (end - start);
    });
  }

  scaledAt(pixel) {
    const area = this.area();
    return this.limits().map(([low, high], a) => {
      const [start, end] = area[a];
      return low + ((pixel[a] - start) / (end - start)) * (high - low);
    });
  }

  valueAt(pixel) {
    return this.scaledAt(pixel).map((value, a) => (this.axes[a].log ? 10 ** value : value));
  }

  /** Magnifies by `factor`, and takes what lies at the pixel `from` to `to`. */
  move(factor, from = this.area().map(([start, end]) => (start + end) / 2), to = from) {
    const [grasped, target] = [this.scaledAt(from), this.scaledAt(to)];
    const view = this.limits().map((ends, a) =>
      ends.map((end) => grasped[a] + (end - target[a]) / factor),
    );
    const zoom = this.zoom(view);
    if (zoom < 1e5) this.setView(zoom > 1.001 ? view : null);
  }

  zoom(view = this.view) {
    const width = ([[low, high]]) => high - low;
    return width(this.limits(null)) / width(this.limits(view));
  }

  /** The row of the nearest dot within `reach` pixels. A ringed dot wins where it covers others. */
  rowAt([x, y], reach) {
    const [across, up] = this.projection();
    let [best, least] = [null, reach];
    for (const dots of this.scene.dots.filter((each) => !each.inert)) {
      const ring = dots.outlined ? (dots.size * PIXELS_PER_POINT) / 2 : 0;
      dots.rows.forEach((row, i) => {
        const distance = Math.hypot(across(dots.x[i]) - x, up(dots.y[i]) - y) - ring;
        if (distance <= least) [best, least] = [row, distance];
      });
    }
    return best;
  }

  // Painting

  repaint() {
    if (!this.scene) return;
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.element.clientWidth) this.paint();
    });
  }

  paint() {
    const { canvas, element, scene } = this;
    canvas.width = element.clientWidth * devicePixelRatio;
    canvas.height = element.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const [[left, right], [bottom, top]] = this.area();
    const projection = this.projection();
    this.axes.forEach((axis, a) => hasTicks(axis) && this.paintAxis(pen, axis, a, projection[a]));
    pen.beginPath();
    pen.rect(left, top, right - left, bottom - top);
    pen.clip();
    // A map's dots shrink on a small screen, and grow as it is zoomed.
    const magnified = (this.zoom() * Math.min(right, bottom)) / 650;
    const growth = scene.isMap ? Math.min(magnified ** 0.5, 2.5) : 1;
    for (const dots of scene.dots) if (!dots.outlined) paintDots(pen, dots, projection, growth);
    for (const lines of scene.lines) paintLines(pen, lines, projection);
    for (const dots of scene.dots) if (dots.outlined) paintDots(pen, dots, projection, 1);
    this.onPaint(pen, projection);
  }

  paintAxis(pen, axis, a, pixelOf) {
    const [[left, right], [bottom, top]] = this.area();
    const [low, high] = this.limits()[a].toSorted((p, q) => p - q);
    Object.assign(pen, {
      font: "12px system-ui, sans-serif",
      fillStyle: MUTED,
      textBaseline: "middle",
    });
    if (a) pen.fillRect(left - 1, top, 1, bottom - top);
    else pen.fillRect(left, bottom, right - left, 1);
    Object.assign(pen, { fillStyle: INK, textAlign: a ? "right" : "center" });
    for (const [value, text] of axis.ticks
      ? Object.entries(axis.ticks)
      : ticks(low, high, axis.log)) {
      const [at, scaled] = [pixelOf(Number(value)), this.scaled(a, Number(value))];
      if (scaled < low || scaled > high) continue;
      if (a) pen.fillText(text, left - 6, Math.max(at, 6), 46);
      else pen.fillText(text, Math.min(at, right - pen.measureText(text).width / 2), bottom + 12);
    }
    pen.save();
    pen.textAlign = "center";
    pen.translate(...(a ? [8, (bottom + top) / 2] : [(left + right) / 2, bottom + 32]));
    pen.rotate(a ? -Math.PI / 2 : 0);
    pen.fillText(axis.title, 0, 0);
    pen.restore();
  }
}

const hasTicks = (axis) => !axis.ticks || Object.keys(axis.ticks).length > 0;

/** About five round values between two scaled ends, each with its text. */
function ticks(low, high, log) {
  const exponents = log && high - low > 2;
  if (log && !exponents) [low, high] = [10 ** low, 10 ** high];
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const round = [1, 2, 5, 10]
    .map((factor) => factor * power)
    .find((size) => (high - low) / size <= 6);
  const step = exponents ? Math.ceil(round) : round;
  return upTo(7)
    .map((i) => (Math.ceil(low / step) + i) * step)
    .map((value) => Number((exponents ? 10 ** value : value).toPrecision(10)))
    .map((value) => [
      value,
      value && Math.abs(Math.log10(Math.abs(value))) > 4.5 ? value.toExponential() : `${value}`,
    ]);
}

function paintDots(pen, dots, [across, up], growth) {
  const radius = (growth * dots.size * PIXELS_PER_POINT) / 2;
  const [width, height] = [pen.canvas.clientWidth, pen.canvas.clientHeight];
  Object.assign(pen, {
    globalAlpha: dots.opacity ?? 1,
    strokeStyle: INK,
    lineWidth: dots.size / 5,
  });
  let last;
  for (let i = 0; i < dots.rows.length; i++) {
    const [x, y] = [across(dots.x[i]), up(dots.y[i])];
    if (x < -radius || y < -radius || x > width + radius || y > height + radius) continue;
    const color = typeof dots.color === "string" ? dots.color : dots.color[i];
    if (color !== last) pen.fillStyle = last = color;
    if (radius < 1.6) {
      pen.fillRect(x - radius, y - radius, 1.8 * radius, 1.8 * radius); // looks the same, and is quicker
      continue;
    }
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
    if (dots.outlined) pen.stroke();
  }
  pen.globalAlpha = 1;
}

function paintLines(pen, lines, [across, up]) {
  Object.assign(pen, { strokeStyle: lines.color, lineWidth: lines.width * PIXELS_PER_POINT });
  pen.setLineDash(lines.dashed ? [6, 4] : []);
  pen.beginPath();
  for (const path of lines.paths)
    path.forEach(([x, y], i) => pen[i ? "lineTo" : "moveTo"](across(x), up(y)));
  pen.stroke();
  pen.setLineDash([]);
}
