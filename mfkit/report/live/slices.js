// Slices through a quantity, and the runs near a query. A query has a number for each input.

/** The place of a value between the ends of an input's range, from 0 to 1. */
function share(input, value) {
  if (input.log) return Math.log(value / input.low) / Math.log(input.high / input.low);
  return (value - input.low) / (input.high - input.low);
}

function valueAt(input, place) {
  return input.log ? input.low * (input.high / input.low) ** place : input.low + place * (input.high - input.low);
}

/** The largest difference between a run and the query in any input that matters to its source, as a share. */
function distance(source, run, query, skipped) {
  let largest = 0;
  DATA.inputs.forEach((input, i) => {
    if (i === skipped || !input.varies || source.ignores.includes(i)) return;
    const turns = input.period ? input.period * Math.round((query[i] - run[i]) / input.period) : 0;
    const gap = input.categories
      ? Number(run[i] !== query[i])
      : Math.abs(share(input, run[i] + turns) - share(input, query[i]));
    largest = Math.max(largest, gap);
  });
  return largest;
}

/** The places from 0 to `count` - 1: the ends, the middle, the quarters and so on. */
function coarseToFine(count) {
  const order = new Set([0, count - 1]);
  for (let step = 2 ** Math.ceil(Math.log2(count)); step >= 1; step /= 2) {
    for (let place = 0; place < count; place += step) order.add(place);
  }
  return [...order];
}

/** The model along the input `index`. Its points are computed from coarse to fine, so it can be drawn at any time. */
class Slice {
  constructor(parent, quantity, index) {
    Object.assign(this, { quantity, index, input: DATA.inputs[index] });
    const { mean, cheap } = DATA.colours;
    const colours = quantity.runs.map((source) => DATA.sources[source.rank].colour).reverse();
    const layers = [
      stretchLayer(cheap + "2a"),
      stretchLayer(hatching(DATA.colours.void)),
      ...(this.input.categories
        ? [barLayer(mean, 12), dotLayer({ fill: mean }, 3)]
        : [bandLayer(mean), lineLayer(mean)]),
      ...colours.flatMap((colour) => [dotLayer({ stroke: colour }, 2.6), dotLayer({ fill: colour }, 3)]),
      lineLayer(mean, { width: 1, dash: [4, 4] }),
    ];
    this.plot = new Plot(parent, { title: quantity.label, x: this.input, y: { log: quantity.logAxis }, layers });
  }

  /** Forget the points, unless the query has only moved along this slice. */
  moveTo(query) {
    const { input, index } = this;
    const place = share(input, query[index]);
    const [from, to] = [Math.min(place, 0), Math.max(place, 1)];
    const key = String([query.with(index, 0), from, to]);
    this.query = query;
    if (key === this.key) return;
    const count = input.categories?.length ?? (DATA.inputs.length === 1 ? 257 : 49);
    this.key = key;
    this.x = Array.from({ length: count }, (_, i) =>
      input.categories ? i : valueAt(input, from + ((to - from) * i) / (count - 1)),
    );
    this.points = new Array(count);
    this.pending = coarseToFine(count);
  }

  /** Compute one more point, if any is left. */
  refine() {
    const place = this.pending.shift();
    if (place === undefined) return;
    const x = this.x[place];
    this.points[place] = { x, ...answer(this.quantity, this.query.with(this.index, x)) };
  }

  draw() {
    const { input, quantity } = this;
    const points = this.points.filter(Boolean);
    const column = (key) => points.map((point) => point[key]);
    const x = column("x");
    const runs = quantity.runs.toReversed().flatMap((source) => this.runs(source, points));
    const runValues = runs.flatMap(([, values]) => values);
    const xRange = input.categories ? [-0.5, this.x.length - 0.5] : padded(extent(this.x), 0.015, input.log);
    const yRange = this.range(points, runValues);
    const at = this.query[this.index];
    const columns = [
      [this.stretches(points, (rank) => rank > 0 && rank < quantity.target)],
      [this.stretches(points, (rank) => rank === 0)],
      [x, column("low"), column("high")],
      [x, column("mean")],
      ...runs,
      [[at, at], yRange],
    ];
    this.plot.draw(columns, xRange, yRange);
  }

  /** The columns of a source's runs near the slice and on it, chosen as in the static slices. */
  runs(source, points) {
    const near = [[], []];
    const on = [[], []];
    const [lowest, highest] = extent(points.map((point) => point.mean));
    if (source.ignores.includes(this.index)) return [near, on];
    source.inputs.forEach((run, row) => {
      const x = run[this.index];
      const gap = distance(source, run, this.query, this.index);
      if (gap > DATA.near || source.values[row] === null) return;
      const beside = points.reduce((a, b) => (Math.abs(b.x - x) < Math.abs(a.x - x) ? b : a));
      const shift = source.means ? Math.abs(source.means[row] - beside.mean) : 0;
      if (gap > DATA.on && (beside.rank === 0 || shift > DATA.alike * (highest - lowest))) return;
      const columns = gap > DATA.on ? near : on;
      columns[0].push(x);
      columns[1].push(source.values[row]);
    });
    return [near, on];
  }

  /** The mean, the runs and the interval where there is data, and as much of the rest as does not flatten those. */
  range(points, runs) {
    const ends = (some) => some.flatMap((point) => [point.low, point.high]);
    const supported = points.filter((point) => point.rank > 0);
    const held = [...points.map((point) => point.mean), ...ends(supported.length ? supported : points), ...runs];
    return framed(held, ends(points), this.quantity.logAxis);
  }

  /** The ends of the stretches around the points whose support passes a `test`. */
  stretches(points, test) {
    const reach = this.input.categories ? 0.5 : 0;
    return points.flatMap(({ x, rank }, i) => {
      const before = points[i - 1]?.x ?? x - 2 * reach;
      const after = points[i + 1]?.x ?? x + 2 * reach;
      return test(rank) ? [(before + x) / 2, (x + after) / 2] : [];
    });
  }
}

/** The run of a source that is nearest to the query: its `row`, its `gap`, and the `query` that lies on it. */
function nearestRun(source, query) {
  const gaps = source.inputs.map((run) => distance(source, run, query));
  const row = gaps.indexOf(Math.min(...gaps));
  return {
    row,
    gap: gaps[row],
    query: source.inputs[row].map((value, i) => (source.ignores.includes(i) ? query[i] : value)),
  };
}
