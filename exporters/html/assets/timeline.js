// The timeline. D3 handles the gestures and the axes; the rows are painted
// pixel by pixel, since a pixel may hold thousands of actions.
"use strict";

class Timeline {
  static left = 58;
  static bottom = 22;

  constructor(data, numbering) {
    const {rows, width, group} = data.timeline;
    Object.assign(this, {data, numbering, group});
    this.lanes = rows.map(row => new (width ? GridLane : ExactLane)(data, row));
    this.colours = data.classes.map(({key}) => d3.rgb(colourOf(key)));
    this.height = Math.min(rows.length * 48, Math.max(320, rows.length * 20), 512);
    this.stage = d3.select("#timeline .stage");
    this.canvas = this.stage.select("canvas").style("left", Timeline.left + "px");
    this.svg = this.stage.select("svg");
    this.timeAxis = this.svg.append("g").attr("transform", `translate(${Timeline.left},${this.height})`);
    this.rankAxis = this.svg.append("g").attr("transform", `translate(${Timeline.left},0)`);
    this.labels = this.svg.append("rect").attr("class", "labels").attr("fill", "transparent")
      .attr("width", Timeline.left).attr("height", this.height);
    this.listen();
  }

  listen() {
    const {width} = this.data.timeline;
    const ranks = [[0, 0], [Timeline.left, this.height]];
    this.timeZoom = d3.zoom().scaleExtent([1, width ? Math.max(1, this.data.end / width / 16) : 1e9]);
    this.rankZoom = d3.zoom().scaleExtent([1, Math.max(1, this.lanes.length / 8)]).extent(ranks).translateExtent(ranks);
    this.canvas.call(this.timeZoom.on("zoom", () => this.schedule()))
      .on("pointermove", event => this.hover(event)).on("pointerleave", hideTip);
    this.labels.call(this.rankZoom.on("zoom", () => this.schedule()));
    d3.select("#show-path").on("change", () => this.schedule());
    d3.select("#zoom-in").on("click", () => this.canvas.call(this.timeZoom.scaleBy, 2));
    d3.select("#zoom-out").on("click", () => this.canvas.call(this.timeZoom.scaleBy, 0.5));
    d3.select("#zoom-reset").on("click", () => this.show(0, this.data.end));
    d3.selectAll("#lines a").on("click", ({currentTarget: {dataset}}) => {
      const margin = (dataset.end - dataset.start) / 2;
      this.show(+dataset.start - margin, +dataset.end + margin);
    });
  }

  // resize fits the timeline to the page, and keeps the times in view.
  resize() {
    const [from, to] = this.x?.domain() ?? [0, this.data.end];
    this.width = Math.max(100, this.stage.node().clientWidth - Timeline.left - 16);
    this.svg.attr("width", Timeline.left + this.width + 16).attr("height", this.height + Timeline.bottom).style("overflow", "visible");
    this.canvas.style("width", this.width + "px").style("height", this.height + "px")
      .attr("width", Math.round(this.width * devicePixelRatio)).attr("height", Math.round(this.height * devicePixelRatio));
    const extent = [[0, 0], [this.width, this.height]];
    this.timeZoom.extent(extent).translateExtent(extent);
    this.show(from, to);
    this.draw();
  }

  // show brings all ranks between two dates into view.
  show(from, to) {
    const {end} = this.data;
    const k = Math.max(1, Math.min(this.timeZoom.scaleExtent()[1], end / (to - from)));
    this.canvas.call(this.timeZoom.scaleTo, k).call(this.timeZoom.translateTo, (from + to) / 2 / end * this.width, 0);
    this.labels.call(this.rankZoom.transform, d3.zoomIdentity);
  }

  schedule() {
    hideTip();
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
    });
  }

  draw() {
    this.x = d3.zoomTransform(this.canvas.node()).rescaleX(d3.scaleLinear([0, this.data.end], [0, this.width]));
    this.y = d3.zoomTransform(this.labels.node()).rescaleY(d3.scaleLinear([0, this.lanes.length], [0, this.height]));
    const context = this.canvas.node().getContext("2d");
    this.drawLanes(context);
    if (document.getElementById("show-path").checked) this.drawPath(context);
    this.drawAxes();
  }

  drawLanes(context) {
    const {width, height} = context.canvas;
    const image = context.createImageData(width, height);
    const strip = new Strip(width, this.colours.length, ...this.x.domain());
    const [first, last] = this.y.domain();
    const edge = row => Math.round(this.y(row) * height / this.height);
    const gap = height / (last - first) >= 8 * devicePixelRatio ? Math.round(devicePixelRatio) : 0;
    let merged = 0;
    for (let row = Math.max(0, Math.floor(first)); row < Math.min(this.lanes.length, last); row++) {
      this.lanes[row].spread(strip);
      merged++;
      // Rows that share a line of pixels are averaged.
      if (edge(row + 1) === edge(row)) continue;
      this.paint(image, strip, merged, edge(row), edge(row + 1) - gap);
      strip.shares.fill(0);
      merged = 0;
    }
    context.putImageData(image, 0, 0);
  }

  // paint stacks the classes of each pixel from bottom to top, by their shares.
  paint(image, {shares, classes}, merged, top, bottom) {
    const scale = (bottom - top) / merged;
    for (let y = Math.max(0, top); y < Math.min(image.height, bottom); y++) {
      const low = bottom - 1 - y;
      for (let x = 0, at = 4 * y * image.width; x < image.width; x++, at += 4) {
        let r = 255, g = 255, b = 255;
        for (let kind = 0, level = 0; kind < classes && level < low + 1; kind++) {
          const next = level + shares[x * classes + kind] * scale;
          const cover = Math.min(next, low + 1) - Math.max(level, low);
          if (cover > 0) {
            const colour = this.colours[kind];
            r += cover * (colour.r - 255);
            g += cover * (colour.g - 255);
            b += cover * (colour.b - 255);
          }
          level = next;
        }
        image.data[at] = r;
        image.data[at + 1] = g;
        image.data[at + 2] = b;
        image.data[at + 3] = 255;
      }
    }
  }

  drawPath(context) {
    const {times, rows} = this.data.timeline.path;
    const [from, to] = this.x.domain();
    const first = Math.max(0, d3.bisectRight(times, from) - 1), last = Math.min(times.length - 1, d3.bisectLeft(times, to));
    // A canvas loses precision far outside itself, so the ends are cut at the window.
    const point = (i, time) => [this.x(time), this.y(rows[i] + 0.5 + (rows[i + 1] - rows[i]) * (time - times[i]) / (times[i + 1] - times[i]))];
    const outline = stretches => {
      const path = new Path2D();
      for (const i of stretches) {
        path.moveTo(...point(i, Math.max(from, times[i])));
        path.lineTo(...point(i, Math.min(to, times[i + 1])));
      }
      return path;
    };
    const stroke = (path, colour, lineWidth, globalAlpha) => Object.assign(context, {strokeStyle: colour, lineWidth, globalAlpha}).stroke(path);
    const along = [], slanted = [], steep = [];
    for (let i = first; i < last; i++) {
      (rows[i] === rows[i + 1] ? along : this.x(times[i + 1]) - this.x(times[i]) > 5 ? slanted : steep).push(i);
    }
    context.save();
    context.scale(context.canvas.width / this.width, context.canvas.height / this.height);
    // Many short messages would hide the rows, so they fade, and only some are drawn.
    const ink = colourOf("ink"), stride = Math.ceil(steep.length / 500), work = outline(along);
    stroke(outline(steep.filter((_, n) => n % stride === 0)), ink, 1.25, Math.max(0.15, Math.min(1, 50 / steep.length)));
    stroke(outline(slanted), ink, 1.5, 1);
    stroke(work, "white", 5, 0.8);
    stroke(work, ink, 2.5, 1);
    context.restore();
  }

  drawAxes() {
    const [from, to] = this.x.domain(), [first, last] = this.y.domain();
    const digits = Math.min(15, 3 + Math.ceil(Math.log10(to / (to - from))));
    this.timeAxis.call(d3.axisBottom(this.x).ticks(this.width / (70 + 8 * digits)).tickSizeOuter(0).tickFormat(t => seconds(t, digits)));
    const rows = this.numbering.ticks(first - 0.5, last - 0.5, this.height / 18).filter(row => row < this.lanes.length);
    const prefix = this.numbering.count > 999 || this.data.jobs.length > 1 ? "" : "rank ";
    this.rankAxis.call(d3.axisLeft(this.y).tickValues(rows.map(row => row + 0.5)).tickSize(0).tickPadding(8)
      .tickFormat(y => prefix + this.numbering.tick(Math.floor(y) * this.group))).select(".domain").remove();
    d3.select("#window").text(`${seconds(Math.max(0, from), digits)} to ${seconds(to, digits)}`);
  }

  hover(event) {
    const [x, y] = d3.pointer(event);
    const time = Math.max(0, this.x.invert(x)), row = Math.floor(this.y.invert(y));
    if (event.buttons || !this.lanes[row]) return hideTip();
    const {times, rows} = this.data.timeline.path;
    const first = row * this.group;
    showTip(event, [
      ...this.lanes[row].describe(time, this.numbering.name(first, this.group), this.numbering.name(first)),
      rows[d3.bisectRight(times, time)] === row && "on the critical path",
    ]);
  }
}
