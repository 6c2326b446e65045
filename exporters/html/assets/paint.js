// Painting the timeline. Rows are painted pixel by pixel, since a pixel may hold thousands of actions.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

class Painter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Scale} x from dates to CSS pixels
   * @param {Scale} y from rows to CSS pixels
   */
  constructor(context, x, y) {
    this.context = context;
    this.x = x;
    this.y = y;
    this.ratio = context.canvas.height / y.range()[1];
    this.dates = /** @type {Range2} */ (x.domain());
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
  }

  /**
   * @param {(ExactLane | GridLane)[]} lanes
   * @param {string[]} keys of the classes
   */
  lanes(lanes, keys) {
    const image = this.context.createImageData(this.context.canvas.width, this.context.canvas.height);
    const strip = new Strip(image.width, keys.length, this.dates), colours = keys.map(key => d3.rgb(colourOf(key)));
    const [first, last] = this.y.domain();
    const edge = (/** @type {number} */ row) => Math.round(this.y(row) * this.ratio);
    const gap = image.height / (last - first) >= 8 * this.ratio ? Math.round(this.ratio) : 0;
    let merged = 0;
    for (let row = Math.max(0, Math.floor(first)); row < Math.min(lanes.length, last); row++) {
      lanes[row].spread(strip);
      merged++;
      // Rows that share a line of pixels are averaged.
      if (edge(row + 1) === edge(row)) continue;
      this.stack(image, strip, colours, merged, [edge(row), edge(row + 1) - gap]);
      strip.shares.fill(0);
      merged = 0;
    }
    this.context.putImageData(image, 0, 0);
  }

  /**
   * stack piles the classes of each pixel from bottom to top, by their shares. The rest stays clear.
   * @type {(image: ImageData, strip: Strip, colours: import("d3").RGBColor[], merged: number, lines: Range2) => void}
   */
  stack(image, {shares, classes}, colours, merged, [top, bottom]) {
    const scale = (bottom - top) / merged;
    for (let y = Math.max(0, top); y < Math.min(image.height, bottom); y++) {
      const low = bottom - 1 - y;
      for (let x = 0, at = 4 * y * image.width; x < image.width; x++, at += 4) {
        let r = 0, g = 0, b = 0, covered = 0;
        for (let kind = 0, level = 0; kind < classes && level < low + 1; kind++) {
          const next = level + shares[x * classes + kind] * scale;
          const cover = Math.min(next, low + 1) - Math.max(level, low);
          if (cover > 0) {
            r += cover * colours[kind].r;
            g += cover * colours[kind].g;
            b += cover * colours[kind].b;
            covered += cover;
          }
          level = next;
        }
        image.data[at] = r / covered;
        image.data[at + 1] = g / covered;
        image.data[at + 2] = b / covered;
        image.data[at + 3] = 255 * covered;
      }
    }
  }

  /** @type {(path: Path2D, key: string, lineWidth: number, globalAlpha?: number) => void} */
  stroke(path, key, lineWidth, globalAlpha = 1) {
    Object.assign(this.context, {strokeStyle: colourOf(key), lineWidth, globalAlpha}).stroke(path);
  }

  /**
   * line adds the stretch between two dates of two rows. A canvas loses precision far outside itself, so it is cut at the window.
   * @type {(path: Path2D, dates: Range2, rows: Range2) => void}
   */
  line(path, dates, rows) {
    const rowAt = d3.scaleLinear(dates, rows);
    const from = Math.max(this.dates[0], dates[0]), to = Math.min(this.dates[1], dates[1]);
    path.moveTo(this.x(from), this.y(0.5 + (from === dates[0] ? rows[0] : rowAt(from))));
    path.lineTo(this.x(to), this.y(0.5 + (to === dates[1] ? rows[1] : rowAt(to))));
  }

  /**
   * path draws the critical path: along a row while a rank works, and slanting while a message travels.
   * @type {(times: Float64Array, rows: number[], slants: boolean) => void}
   */
  path(times, rows, slants) {
    const first = Math.max(0, d3.bisectRight(times, this.dates[0]) - 1);
    const last = Math.min(times.length - 1, d3.bisectLeft(times, this.dates[1]));
    const outline = (/** @type {number[]} */ stretches) => {
      const path = new Path2D();
      for (const i of stretches) this.line(path, [times[i], times[i + 1]], [rows[i], rows[i + 1]]);
      return path;
    };
    /** @type {number[][]} */
    const [along, slanted, steep] = [[], [], []];
    for (let i = first; i < last; i++) {
      if (Number.isNaN(rows[i] + rows[i + 1])) continue;
      (rows[i] === rows[i + 1] ? along : this.x(times[i + 1]) - this.x(times[i]) > 5 ? slanted : steep).push(i);
    }
    if (slants) {
      // Many short messages would hide the rows, so they fade, and only some are drawn.
      const stride = Math.ceil(steep.length / 500);
      this.stroke(outline(steep.filter((_, n) => n % stride === 0)), "ink", 1.25, clamp(50 / steep.length, 0.15, 1));
      this.stroke(outline(slanted), "ink", 1.5);
    }
    const work = outline(along);
    this.stroke(work, "paper", 5, 0.8);
    this.stroke(work, "ink", 2.5);
  }
}
