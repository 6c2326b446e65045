// The two kinds of row of the timeline. Each can spread its time over pixels,
// describe one instant, and say where the next thing happens.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

// A Strip sums, for each pixel of a row, the share of each class.
class Strip {
  /**
   * @param {number} pixels
   * @param {number} classes
   * @param {Range2} dates
   */
  constructor(pixels, classes, [from, to]) {
    this.pixels = pixels;
    this.classes = classes;
    this.from = from;
    this.to = to;
    this.shares = new Float32Array(pixels * classes);
  }

  /** @type {(start: number, end: number, kind: number, weight: number) => void} */
  add(start, end, kind, weight) {
    const scale = this.pixels / (this.to - this.from);
    const left = Math.max(0, (start - this.from) * scale);
    const right = Math.min(this.pixels, (end - this.from) * scale);
    for (let x = Math.floor(left); x < right; x++) {
      this.shares[x * this.classes + kind] += weight * (Math.min(right, x + 1) - Math.max(left, x));
    }
  }
}

class Lane {
  /**
   * @param {Data & {timeline: TimelineData}} data
   * @param {Numbering} numbering
   * @param {Rows} rows
   * @param {number} row
   */
  constructor(data, numbering, rows, row) {
    this.data = data;
    this.numbering = numbering;
    this.width = rows.width;
    this.group = rows.group;
    this.first = row * rows.group;
    this.row = rows.lanes[row];
    this.lines = d3.cumsum(this.row.lines ?? []);
    this.start = this.row.start * data.timeline.tick;
    this.ends = d3.cumsum(this.row.ends ?? []).map(ticks => ticks * data.timeline.tick);
  }

  /**
   * place gives the source and the trace line of entry i.
   * @param {number} i
   */
  place(i) {
    return [this.data.timeline.texts[this.row.sites[i]], this.row.file + (this.lines[i] ? ":" + this.lines[i] : "")];
  }
}

class ExactLane extends Lane {
  /** @param {number} i */
  startOf(i) {
    return i ? this.ends[i - 1] : this.start;
  }

  /** @param {Strip} strip */
  spread(strip) {
    for (let i = d3.bisectRight(this.ends, strip.from); i < this.ends.length && this.startOf(i) < strip.to; i++) {
      strip.add(this.startOf(i), this.ends[i], this.row.classes[i], 1);
    }
  }

  /**
   * step returns the middle of the segment so many after that at a date.
   * @type {(time: number, by: number) => number}
   */
  step(time, by) {
    let i = d3.bisectRight(this.ends, time) + by;
    while (by && i >= 0 && i < this.ends.length && this.ends[i] === this.startOf(i)) i += by;
    i = clamp(i, 0, this.ends.length - 1);
    return this.ends.length ? (this.startOf(i) + this.ends[i]) / 2 : time;
  }

  /**
   * message returns the message that the rank waits for at a date.
   * @param {number} time
   * @returns {Message | null}
   */
  message(time) {
    const {messages, tick} = this.data.timeline;
    const i = (time >= this.start && this.row.messages?.[d3.bisectRight(this.ends, time)] || 0) - 1;
    if (i < 0) return null;
    const sent = messages.sent[i] * tick;
    return {src: messages.src[i], dst: messages.dst[i], bytes: messages.bytes[i], sent, arrived: sent + messages.took[i] * tick};
  }

  /**
   * describe says what happens at a date. A pixel is so many seconds long.
   * @type {(time: number, pixel: number, withSample: boolean) => Line[]}
   */
  describe(time, pixel) {
    const {classes, actions, peers, links, host} = this.row;
    const {texts} = this.data.timeline;
    const who = `${this.numbering.name(this.first)} on ${host}`, i = d3.bisectRight(this.ends, time);
    if (time < this.start || i === this.ends.length) return [who, time < this.start ? "has not started" : "has ended"];
    const {key, name} = this.data.classes[classes[i]], m = this.message(time);
    let cause = "";
    if (links[i]) cause = ` on link ${texts[links[i]]}`;
    else if (peers[i] >= 0 && key !== "transfer") cause = `, for rank ${peers[i]}`;
    const rank = (/** @type {number} */ n) => this.numbering.locate(n).rank;
    const length = this.ends[i] - this.startOf(i), step = Math.min(pixel, length / 10);
    return [
      `${texts[actions[i]]} · ${who}`,
      {key, text: `${seconds(length)} ${name}${cause}`},
      `from ${date(this.startOf(i), step)} to ${date(this.ends[i], step)}`,
      m ? `message of ${bytes(m.bytes)} from rank ${rank(m.src)} to rank ${rank(m.dst)}, sent at ${date(m.sent, step)}, done at ${date(m.arrived, step)}` : "",
      ...this.place(i),
    ];
  }
}

class GridLane extends Lane {
  /** @param {Strip} strip */
  spread(strip) {
    this.row.percents.forEach((percents, kind) => {
      for (let c = Math.max(0, Math.floor(strip.from / this.width)); c < percents.length && c * this.width < strip.to; c++) {
        // The run ends within the last column.
        const start = c * this.width, end = Math.min(start + this.width, this.data.end);
        if (percents[c]) strip.add(start, end, kind, percents[c] / 100 * this.width / (end - start));
      }
    });
  }

  /** @type {(time: number, by: number) => number} */
  step(time, by) {
    return clamp((Math.floor(time / this.width) + by + 0.5) * this.width, this.width / 2, this.data.end);
  }

  message() {
    return null;
  }

  /**
   * describe gives the shares of a cell. A group's sample is of its first rank, so it is left out where another one matters.
   * @type {(time: number, pixel: number, withSample: boolean) => Line[]}
   */
  describe(time, _, withSample) {
    const c = Math.min(Math.floor(time / this.width), this.lines.length - 1);
    const shares = this.data.classes.map(({key, name}, kind) => {
      const share = this.row.percents[kind][c];
      return share > 0 && {key, text: `${share}% ${name}`};
    });
    const action = this.data.timeline.texts[this.row.actions[c]];
    const first = (this.group > 1 ? "as a sample, " : "") + this.numbering.name(this.first);
    const sample = action && (withSample || this.group === 1) ? [`${first} is then in ${action}:`, ...this.place(c)] : [];
    const who = this.numbering.name(this.first, this.group) + (this.group > 1 ? " on average" : "");
    return [`${who}, for ${seconds(this.width)} from ${date(c * this.width, this.width)}`, ...shares, ...sample];
  }
}
