// Plots on uPlot. A plot has a fixed list of layers, and is given their data and its ranges for each drawing.

const DATA = JSON.parse(document.getElementById("live-data").textContent);
const FONT = "12px system-ui, sans-serif";
const MARGINS = { left: 58, right: 14, top: 8, ticks: 26, label: 18 };

/** A number to some significant digits, or a dash. */
function written(value, digits = 4) {
  if (!Number.isFinite(value)) return "–";
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size > 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
}

/** The ends of the 90 % interval around a prediction. */
function interval(quantity, mean, std) {
  const reach = quantity.quantile * std;
  return quantity.log ? [mean * Math.exp(-reach / mean), mean * Math.exp(reach / mean)] : [mean - reach, mean + reach];
}

/** The `mean` at a query, the `low` and `high` end of its interval, and the `rank` of the best source with data. */
function answer(quantity, query) {
  const { mean, std, support } = quantity.atPoint(query);
  const [low, high] = interval(quantity, mean[0], std[0]);
  return { mean: mean[0], low, high, rank: support[0] };
}

/** The least and the largest finite value. */
function extent(values) {
  let low = Infinity;
  let high = -Infinity;
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

/** A range with this share of itself added at each end. It is never empty. */
function padded([low, high], share, log = false) {
  if (!(low <= high)) return log ? [0.1, 10] : [-1, 1];
  if (log) return padded([Math.log(Math.max(low, 1e-300)), Math.log(high)], share).map(Math.exp);
  const size = Math.max(Math.abs(low), Math.abs(high));
  const room = high - low > 1e-9 * size ? share * (high - low) : 0.01 * size || 1;
  return [low - room, high + room];
}

/** A range that shows all of `held`, and as much of `wanted` as does not flatten it. */
function framed(held, wanted, log = false) {
  const [lowest, highest] = extent([...held, ...wanted]);
  const room = padded(extent(held), 0.3, log);
  return padded([Math.max(lowest, room[0]), Math.min(highest, room[1])], 0.05, log);
}

/** A new element at the end of `parent`. Text is never read as markup. */
function append(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

/** A series whose path `trace` adds to, from its columns in pixels. Null or NaN leaves a gap. */
function layer(look, trace) {
  const paths = (plot, index) => {
    const [x, ...rest] = plot.data[index];
    const path = new Path2D();
    const pixels = (values, scale) =>
      Array.from(values, (value) => {
        const place = plot.valToPos(value ?? NaN, scale, true);
        return Math.max(-1e5, Math.min(1e5, place)); // a canvas drops shapes that reach much farther
      });
    trace(path, pixels(x, "x"), ...rest.map((values) => pixels(values, "y")));
    return { stroke: look.stroke ? path : null, fill: look.fill ? path : null, flags: 0 };
  };
  return { ...look, paths, auto: false, points: { show: false }, facets: [{ scale: "x" }, { scale: "y" }] };
}

/** Columns x and y. */
function lineLayer(colour, look = {}) {
  return layer({ stroke: colour, width: 2, ...look }, (path, x, y) => {
    x.forEach((_, i) => {
      if (Number.isNaN(x[i] + y[i])) return;
      if (Number.isNaN(x[i - 1] + y[i - 1])) path.moveTo(x[i], y[i]);
      else path.lineTo(x[i], y[i]);
    });
  });
}

/** Columns x and y. */
function dotLayer(look, radius) {
  return layer({ width: 1.2, ...look }, (path, x, y) => {
    x.forEach((_, i) => {
      path.moveTo(x[i] + radius * uPlot.pxRatio, y[i]);
      path.arc(x[i], y[i], radius * uPlot.pxRatio, 0, 2 * Math.PI);
    });
  });
}

/** Columns x, low and high. Each piece runs from left to right, so that a curve that turns back leaves no holes. */
function bandLayer(colour) {
  return layer({ fill: colour + "33" }, (path, x, low, high) => {
    for (let i = 1; i < x.length; i++) {
      if (Number.isNaN(x[i - 1] + x[i] + low[i - 1] + low[i])) continue;
      const [left, right] = x[i - 1] < x[i] ? [i - 1, i] : [i, i - 1];
      path.moveTo(x[left], low[left]);
      path.lineTo(x[left], high[left]);
      path.lineTo(x[right], high[right]);
      path.lineTo(x[right], low[right]);
    }
  });
}

/** Columns x, low and high, as separate bars. */
function barLayer(colour, width) {
  return layer({ stroke: colour + "44", width }, (path, x, low, high) => {
    x.forEach((_, i) => {
      path.moveTo(x[i], low[i]);
      path.lineTo(x[i], high[i]);
    });
  });
}

/** A column x, whose pairs of values are the ends of stretches that are shaded over the whole height. */
function stretchLayer(fill) {
  return layer({ fill }, (path, x) => {
    for (let i = 0; i < x.length; i += 2) path.rect(x[i], 0, x[i + 1] - x[i], 1e4);
  });
}

/** A fill of slanted lines. */
function hatching(colour) {
  const tile = document.createElement("canvas");
  const side = Math.round(7 * uPlot.pxRatio);
  tile.width = tile.height = side;
  const pen = tile.getContext("2d");
  pen.strokeStyle = colour;
  pen.lineWidth = 0.8 * uPlot.pxRatio;
  pen.stroke(new Path2D(`M0 ${side} L${side} 0`));
  return () => pen.createPattern(tile, "repeat");
}

function axis(scale, { label, log, categories }) {
  const look = {
    scale,
    font: FONT,
    stroke: "#44505c",
    grid: { show: false },
    ticks: { stroke: "#8a949e", width: 1, size: 4 },
  };
  look.border = { show: true, stroke: "#8a949e", width: 1 };
  look.gap = 2;
  look.size = scale === "x" ? MARGINS.ticks : MARGINS.left;
  look.values = (_, ticks) => ticks.map((tick) => written(tick, 7));
  if (label) Object.assign(look, { label, labelFont: FONT, labelSize: MARGINS.label });
  if (log) {
    look.values = (_, ticks) =>
      ticks.map((tick) => (tick < 0.01 || tick > 1000 ? tick.toExponential().replace("+", "") : String(tick)));
    look.filter = (_, ticks) => ticks;
    look.splits = (_, __, low, high) => logTicks(low, high);
  }
  if (categories) {
    const step = Math.ceil(categories.length / 5);
    look.splits = () => [...categories.keys()].filter((place) => place % step === 0);
    look.values = (plot, ticks) => {
      const letters = Math.floor((plot.width - MARGINS.left - MARGINS.right) / ticks.length / 6.5);
      return ticks
        .map((tick) => categories[tick])
        .map((word) => (word.length > letters ? `${word.slice(0, letters - 1)}…` : word));
    };
  }
  return look;
}

/** At most five powers of ten, or the ends of a range that holds fewer than two. */
function logTicks(low, high) {
  const first = Math.ceil(Math.log10(low));
  const last = Math.floor(Math.log10(high));
  const ticks = [];
  if (last <= first) return padded([low, high], -0.1, true).map((value) => Number(value.toPrecision(2)));
  for (let power = first; power <= last; power += Math.ceil((last - first + 1) / 5)) ticks.push(Number(`1e${power}`));
  return ticks;
}

/** A titled plot in `parent`. `x` and `y` describe its axes, and `paint(plot)` may draw on top of its layers. */
class Plot {
  constructor(parent, { title, x, y, layers, height = () => 220, paint }) {
    this.figure = append(parent, "figure");
    this.height = height;
    append(this.figure, "figcaption", title);
    const scale = ({ log }) => ({ time: false, auto: false, distr: log ? 3 : 1, range: (_, low, high) => [low, high] });
    const options = {
      mode: 2,
      width: 0,
      height: 0,
      padding: [MARGINS.top, MARGINS.right, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: scale(x), y: scale(y) },
      axes: [axis("x", x), axis("y", y)],
      series: [{}, ...layers],
      hooks: { draw: paint ? [paint] : [] },
    };
    this.plot = new uPlot(options, [null, ...layers.map(() => [[], []])], this.figure);
  }

  /** `columns` has the data of each layer. */
  draw(columns, xRange, yRange) {
    const { plot } = this;
    const width = this.figure.clientWidth;
    plot.batch(() => {
      if (width !== plot.width) plot.setSize({ width, height: this.height(width) });
      plot.setData([null, ...columns], false);
      plot.setScale("x", { min: xRange[0], max: xRange[1] });
      plot.setScale("y", { min: yRange[0], max: yRange[1] });
    });
  }

  remove() {
    this.plot.destroy();
    this.figure.remove();
  }
}
