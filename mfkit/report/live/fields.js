// A field at one query, as curves or as maps. `result` is what the field's function gave.

/** The field along its curve with its interval, and the nearest run of the most trusted source. */
class Curves {
  constructor(parent, quantity) {
    const { axis, joined, sides } = quantity.field;
    const trace = (colour, look) => (joined ? lineLayer(colour, look) : dotLayer({ fill: colour }, 1.5));
    const layers = sides.flatMap(({ colour }) => [joined ? bandLayer(colour) : barLayer(colour, 1), trace(colour)]);
    layers.push(trace(DATA.colours.run, { width: 1, dash: [4, 3] }));
    this.quantity = quantity;
    this.plot = new Plot(parent, { title: quantity.label, x: { label: axis }, y: {}, layers, height: () => 280 });
  }

  /** The curve's coordinate, with null where it breaks. */
  places(result) {
    const { x, nodes } = this.quantity.field;
    return x.map((value, i) => (value !== null && result.x ? result.x[nodes[i]] : value));
  }

  draw(result, query) {
    const { quantity } = this;
    const { nodes, sides, range, runs } = quantity.field;
    const x = this.places(result);
    const mean = nodes.map((node) => result.mean[node]);
    const ends = nodes.map((node, i) => interval(quantity, mean[i], result.std[node]));
    const columns = sides.flatMap(({ mask }) => {
      const own = x.map((value, i) => (mask[i] ? value : null));
      return [
        [own, ends.map(([low]) => low), ends.map(([, high]) => high)],
        [own, mean],
      ];
    });
    let run = [[], []];
    if (runs) {
      const nearest = nearestRun(quantity.runs[0], query);
      run = [
        this.places(result.x ? quantity.onNodes(nearest.query) : {}),
        nodes.map((node) => runs[nearest.row][node]),
      ];
    }
    this.plot.draw(
      [...columns, run],
      padded(extent([...x, ...run[0]]), 0.015),
      framed([...range, ...mean], ends.flat()),
    );
  }
}

/** One view of the mesh, shaded by the mean, or else by half the width of the interval. */
class FieldMap {
  constructor(parent, quantity, view, showsMean) {
    Object.assign(this, { quantity, view, showsMean, shades: showsMean ? DATA.shades.values : DATA.shades.sizes });
    const name = showsMean ? quantity.label : "Half the 90 % interval";
    const [width, height] = view.window.map(([low, high]) => high - low);
    const around = MARGINS.left + MARGINS.label + MARGINS.right;
    const below = MARGINS.top + MARGINS.ticks + MARGINS.label;
    this.plot = new Plot(parent, {
      title: view.name ? `${name}, ${view.name}` : name,
      x: { label: view.axes[0] },
      y: { label: view.axes[1] },
      layers: [lineLayer("#000000")], // uPlot needs one
      height: (whole) => Math.round(below + Math.min(Math.max(((whole - around) * height) / width, 60), 400)),
      paint: (plot) => this.paint(plot),
    });
    const bar = append(this.plot.figure, "div");
    bar.className = "shades";
    [this.lowest, , this.highest] = ["span", "i", "span"].map((tag) => append(bar, tag));
    bar.children[1].style.background = `linear-gradient(to right, ${this.shades.map((shade) => `rgb(${shade.slice(0, 3)})`)})`;
  }

  draw(result) {
    const { quantity, view } = this;
    const at = (values) => view.nodes.map((node) => values[node]);
    const reach = (node) =>
      interval(quantity, result.mean[node], result.std[node]).reduce((low, high) => (high - low) / 2);
    this.values = this.showsMean ? at(result.mean) : view.nodes.map(reach);
    // At a run the interval is only rounding, which should not look like a pattern.
    const faint = 1e-3 * (quantity.field.range[1] - quantity.field.range[0]);
    this.range = this.showsMean ? quantity.field.range : [0, Math.max(extent(this.values)[1], faint)];
    this.x = result.x ? at(result.x) : view.x;
    this.y = result.y ? at(result.y) : view.y;
    const [least, largest] = extent(this.values);
    const [low, high] = this.range;
    this.lowest.textContent = least < low ? `≤ ${written(low)}` : written(low);
    this.highest.textContent = largest > high ? `≥ ${written(high)}` : written(high);
    this.plot.draw([[[], []]], ...view.window);
  }

  paint(plot) {
    if (!this.values) return;
    const { left, top, width, height } = plot.bbox;
    const [[x0, x1], [y0, y1]] = this.view.window;
    const [low, high] = this.range;
    const image = new ImageData(Math.max(Math.round(width), 1), Math.max(Math.round(height), 1));
    const x = this.x.map((value) => ((value - x0) / (x1 - x0)) * width);
    const y = this.y.map((value) => ((y1 - value) / (y1 - y0)) * height);
    const levels = this.values.map((value) => ((value - low) / (high - low || 1)) * this.shades.length);
    shadeTriangles(image, x, y, levels, this.view.corners, this.shades);
    plot.ctx.putImageData(image, left, top);
  }
}

/** Give each pixel in a triangle the shade at the level that is interpolated there. The others are grey. */
function shadeTriangles({ data, width, height }, x, y, levels, corners, shades) {
  const packed = (colours) => new Uint32Array(Uint8Array.from(colours.flat()).buffer);
  const pixels = new Uint32Array(data.buffer).fill(packed([201, 206, 212, 255])[0]);
  const colours = packed(shades);
  for (let i = 0; i < corners.length; i += 3) {
    const a = corners[i];
    const b = corners[i + 1];
    const c = corners[i + 2];
    const area = (x[b] - x[a]) * (y[c] - y[a]) - (x[c] - x[a]) * (y[b] - y[a]);
    const left = Math.max(Math.floor(Math.min(x[a], x[b], x[c])), 0);
    const right = Math.min(Math.max(x[a], x[b], x[c]), width);
    const top = Math.max(Math.floor(Math.min(y[a], y[b], y[c])), 0);
    const bottom = Math.min(Math.max(y[a], y[b], y[c]), height);
    for (let row = top; row < bottom; row++) {
      for (let column = left; column < right; column++) {
        const dx = column + 0.5 - x[a];
        const dy = row + 0.5 - y[a];
        const toB = (dx * (y[c] - y[a]) - dy * (x[c] - x[a])) / area;
        const toC = (dy * (x[b] - x[a]) - dx * (y[b] - y[a])) / area;
        if (toB >= -1e-9 && toC >= -1e-9 && toB + toC <= 1 + 1e-9) {
          const level = levels[a] + toB * (levels[b] - levels[a]) + toC * (levels[c] - levels[a]);
          pixels[row * width + column] = colours[Math.min(Math.max(Math.floor(level), 0), colours.length - 1)];
        }
      }
    }
  }
}

/** The plots of a quantity's field; none for a scalar. */
function fieldPlots(parent, quantity) {
  const { field } = quantity;
  if (!field) return [];
  if (!field.views) return [new Curves(parent, quantity)];
  return field.views.flatMap((view) =>
    [true, false].map((showsMean) => new FieldMap(parent, quantity, view, showsMean)),
  );
}
