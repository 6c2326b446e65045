// The two kinds of row of the timeline. Each can spread its time over pixels,
// and describe one instant.
"use strict";

// A Strip sums, for each pixel of a row, the share of each class.
class Strip {
  constructor(pixels, classes, from, to) {
    Object.assign(this, {pixels, classes, from, to, scale: pixels / (to - from)});
    this.shares = new Float32Array(pixels * classes);
  }

  add(start, end, kind, weight) {
    const left = Math.max(0, (start - this.from) * this.scale);
    const right = Math.min(this.pixels, (end - this.from) * this.scale);
    for (let x = Math.floor(left); x < right; x++) {
      this.shares[x * this.classes + kind] += weight * (Math.min(right, x + 1) - Math.max(left, x));
    }
  }
}

class Lane {
  constructor(data, row) {
    this.data = data;
    this.row = row;
    this.lines = d3.cumsum(row.lines ?? []);
  }

  // place gives the trace line and the source line of entry i.
  place(i) {
    const site = this.data.timeline.texts[this.row.sites[i]];
    return [this.row.file + (this.lines[i] ? ":" + this.lines[i] : ""), site && `in the source: ${site}`];
  }
}

class ExactLane extends Lane {
  startOf(i) {
    return i ? this.row.ends[i - 1] : this.row.start;
  }

  spread(strip) {
    const {ends = [], classes} = this.row;
    for (let i = d3.bisectRight(ends, strip.from); i < ends.length && this.startOf(i) < strip.to; i++) {
      strip.add(this.startOf(i), ends[i], classes[i], 1);
    }
  }

  describe(time, name) {
    const {ends = [], classes, actions, peers, links, host, start} = this.row;
    const {texts} = this.data.timeline;
    const i = d3.bisectRight(ends, time);
    if (time < start || i === ends.length) return [`${name} on ${host}`, time < start ? "has not started" : "has ended"];
    const {key, name: what} = this.data.classes[classes[i]];
    let cause = "";
    if (links[i]) cause = ` on link ${texts[links[i]]}`;
    else if (peers[i] >= 0) cause = key === "transfer" ? ` with rank ${peers[i]}` : `, for rank ${peers[i]}`;
    return [
      `${texts[actions[i]]} · ${name} on ${host}`,
      {key, text: `${seconds(ends[i] - this.startOf(i))} ${what}${cause}`},
      `from ${seconds(this.startOf(i), 6)}`,
      ...this.place(i),
    ];
  }
}

class GridLane extends Lane {
  spread(strip) {
    const {width} = this.data.timeline;
    this.row.percents.forEach((percents, kind) => {
      for (let c = Math.max(0, Math.floor(strip.from / width)); c < percents.length && c * width < strip.to; c++) {
        // The run ends within the last column.
        const end = Math.min((c + 1) * width, this.data.end);
        if (percents[c]) strip.add(c * width, end, kind, percents[c] / 100 * width / (end - c * width));
      }
    });
  }

  describe(time, name, firstName) {
    const {width, texts} = this.data.timeline;
    const c = Math.min(Math.floor(time / width), this.lines.length - 1);
    const shares = this.data.classes.map(({key, name}, kind) => {
      const percent = this.row.percents[kind][c];
      return percent > 0 && {key, text: `${percent}% ${name}`};
    });
    const action = texts[this.row.actions[c]];
    const sample = action ? [`${firstName} is then in ${action}:`, ...this.place(c)] : [];
    return [`${name} at ${seconds(c * width, 5)}`, ...shares, ...sample];
  }
}
