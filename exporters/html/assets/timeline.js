// The timeline. It shows the part of the run that the address names:
//   dates=FROM_TO, rows=FIRST_LAST, rank=RANK (alone), mark=FROM_TO_RANK, path=0.
// D3 turns gestures into such changes, and draws the axes.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

class Timeline {
  static left = 76;
  static right = 16;
  static bottom = 22;

  /**
   * @param {Data & {timeline: TimelineData}} data
   * @param {Numbering} numbering
   */
  constructor(data, numbering) {
    this.data = data;
    this.numbering = numbering;
    this.all = data.timeline.rows.lanes.map((_, row) => this.newLane(data.timeline.rows, row));
    this.lanes = this.all;
    this.pathTimes = d3.cumsum(data.timeline.path.times ?? []).map(ticks => ticks * data.timeline.tick);
    this.canvas = /** @type {HTMLCanvasElement} */ (element("lanes"));
    this.labels = element("labels");
    this.x = d3.scaleLinear();
    this.y = d3.scaleLinear();
    this.frame = 0;
    this.cursor = new Cursor(this);
    /** @type {Zoom<HTMLElement>} */
    this.timeZoom = d3.zoom();
    /** @type {Zoom<HTMLElement>} */
    this.rankZoom = d3.zoom();
    this.listen();
  }

  /** @type {(rows: Rows, row: number) => ExactLane | GridLane} */
  newLane(rows, row) {
    return new (rows.width ? GridLane : ExactLane)(this.data, this.numbering, rows, row);
  }

  listen() {
    // Only a user's gesture has a source; the others come from draw.
    this.timeZoom.on("zoom", ({sourceEvent, transform}) => sourceEvent &&
      address.drift({dates: transform.rescaleX(this.x.copy().domain([0, this.data.end])).domain()}));
    this.rankZoom.on("zoom", ({sourceEvent, transform}) => sourceEvent &&
      address.drift({rows: transform.rescaleY(this.y.copy().domain([0, this.lanes.length])).domain()}));
    d3.select(element("lanes")).call(this.timeZoom).on("dblclick.zoom", null);
    d3.select(this.labels).call(this.rankZoom);
    const showPath = /** @type {HTMLInputElement} */ (element("show-path"));
    showPath.onchange = () => address.go({path: showPath.checked ? null : 0});
    for (const [way, factor] of Object.entries({in: 2, out: 0.5})) {
      element("zoom-" + way).onclick = () => address.go(this.zoomedDates(factor, this.cursor.at?.time));
    }
    element("zoom-reset").onclick = () => this.reset();
    onLink("mark", mark => this.visit(mark.split("_").map(Number)));
    address.watch(["dates", "rows", "rank", "mark", "path"], () => this.schedule());
  }

  reset() {
    address.go({dates: this.data.window ? [0, this.data.end] : null, rows: null, rank: null, mark: null});
  }

  /**
   * visit marks a moment of a rank, and brings it into view.
   * @param {number[]} mark
   */
  visit(mark) {
    const [start, end, rank] = mark, margin = (end - start) / 2, row = rank / this.data.timeline.rows.group;
    address.go({mark, dates: [start - margin, end + margin], rank: null, rows: this.all.length > 64 ? [row - 16, row + 16] : null});
    this.draw();
    this.cursor.at = {time: (start + end) / 2, row: Math.floor(row)};
    element("timeline").scrollIntoView();
    this.canvas.focus({preventScroll: true});
  }

  /** alone returns the rank that is shown by itself. */
  alone() {
    return this.numbering.parse(address.get("rank"));
  }

  mark() {
    const [start, end, rank] = address.numbers("mark", 3) ?? [0, 0, -1];
    return Number.isInteger(rank) && rank >= 0 && rank < this.numbering.count ? {start, end, rank} : null;
  }

  /**
   * zoomed returns the domain of a scale, enlarged around a point that keeps its place.
   * @type {(scale: Scale, factor: number, centre?: number) => number[]}
   */
  static zoomed(scale, factor, centre = d3.mean(scale.domain()) ?? 0) {
    return scale.domain().map(edge => centre + (edge - centre) / factor);
  }

  /** @type {(factor: number, time?: number) => {dates: number[]}} */
  zoomedDates(factor, time) {
    return {dates: Timeline.zoomed(this.x, factor, time)};
  }

  /** @type {(factor: number, row: number) => {rows: number[]}} */
  zoomedRows(factor, row) {
    return {rows: Timeline.zoomed(this.y, factor, row)};
  }

  schedule() {
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  /**
   * within returns the range that the address gives, moved and stretched to lie in [0, end] and be at least so long.
   * @type {(key: string, end: number, least: number, initial?: Range2) => Range2}
   */
  static within(key, end, least, initial) {
    const [from, to] = address.numbers(key, 2) ?? initial ?? [0, end];
    const length = to > from ? clamp(to - from, Math.min(least, end), end) : end;
    const start = clamp((from + to - length) / 2, 0, end - length);
    return [start, start + length];
  }

  /** layOut sets the lanes, the scales and the sizes from the address and the width of the page. */
  layOut() {
    const {rows, alone = rows} = this.data.timeline, {end} = this.data;
    const rank = this.alone();
    this.lanes = rank === null ? this.all : [this.newLane(alone, Math.floor(rank / alone.group))];
    const count = this.lanes.length, shortest = this.lanes[0].width * 16 || end * 1e-8;
    const height = Math.min(count * 56, Math.max(320, count * 20), 512);
    const width = Math.max(100, element("stage").clientWidth - Timeline.left - Timeline.right);
    const dates = Timeline.within("dates", end, shortest, this.data.window), shown = Timeline.within("rows", count, 8);
    this.x = d3.scaleLinear(dates, [0, width]);
    this.y = d3.scaleLinear(shown, [0, height]);

    // In percentages, so that paper of another width still has it all.
    const whole = [Timeline.left + width + Timeline.right, height + Timeline.bottom];
    element("axes").setAttribute("viewBox", `${-Timeline.left} 0 ${whole.join(" ")}`);
    const left = 100 * Timeline.left / whole[0] + "%", tall = 100 * height / whole[1] + "%";
    Object.assign(this.canvas.style, {left, width: 100 * width / whole[0] + "%", height: tall});
    Object.assign(this.labels.style, {width: left, height: tall});
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);

    /** @type {[Range2, Range2]} */
    const extent = [[0, 0], [width, height]];
    const [kx, ky] = [end / (dates[1] - dates[0]), count / (shown[1] - shown[0])];
    this.timeZoom.extent(extent).translateExtent(extent).scaleExtent([1, Math.max(1, end / shortest)]);
    this.rankZoom.extent(extent).translateExtent(extent).scaleExtent([1, Math.max(1, count / 8)]);
    // Not through zoom.transform, which would report a gesture under way once more.
    d3.select(this.canvas).property("__zoom", d3.zoomIdentity.scale(kx).translate(-dates[0] / end * width, 0));
    d3.select(this.labels).property("__zoom", d3.zoomIdentity.scale(ky).translate(0, -shown[0] / count * height));
  }

  /**
   * rowOf returns the row of a rank. With one lane, the others lie just above and below it.
   * @param {number} rank
   */
  rowOf(rank) {
    const {first, group} = this.lanes[0], row = Math.floor((rank - first) / group);
    return this.lanes === this.all ? row : Math.sign(row);
  }

  draw() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    this.layOut();
    tip.hide(this.canvas);
    const painter = new Painter(/** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d")), this.x, this.y);
    painter.lanes(this.lanes, this.data.classes.map(({key}) => key));
    const showPath = address.get("path") !== "0";
    /** @type {HTMLInputElement} */ (element("show-path")).checked = showPath;
    if (showPath) painter.path(this.pathTimes, (this.data.timeline.path.rows ?? []).map(rank => rank < 0 ? NaN : this.rowOf(rank)), this.lanes === this.all);
    this.drawAxes();
    this.drawJobs();
    this.drawMark();
  }

  drawAxes() {
    const [from, to] = this.x.domain(), [first, last] = this.y.domain(), width = this.x.range()[1], height = this.y.range()[1];
    const digits = Math.min(15, 3 + Math.ceil(Math.log10(to / (to - from))));
    /** @type {(id: string) => import("d3").Selection<SVGGElement, unknown, HTMLElement, unknown>} */
    const group = id => d3.select("#" + id);
    group("time-axis").attr("transform", `translate(0,${height})`)
      .call(d3.axisBottom(this.x).ticks(width / (70 + 8 * digits)).tickSizeOuter(0).tickFormat(t => seconds(+t, digits)));
    const {width: column, group: ranks} = this.lanes[0];
    const count = Math.min(last - first, height / 18);
    const ticks = this.lanes.length === 1 ? [0] : ranks > 1 ? d3.ticks(first, last, count) : this.numbering.ticks(first - 0.5, last - 0.5, count);
    const rows = ticks.filter(Number.isInteger).map(row => row + 0.5).filter(row => row >= first && row <= last);
    const prefix = this.numbering.count > 999 || this.numbering.jobs.length > 1 || ranks > 1 ? "" : "rank ";
    group("rank-axis").call(d3.axisLeft(this.y).tickValues(rows).tickSize(0).tickPadding(8)
      .tickFormat(y => prefix + this.numbering.span(this.lanes[Math.floor(+y)].first, ranks))).select(".domain").remove();
    element("window").textContent = `${seconds(from, digits)} to ${seconds(to, digits)}`;
    element("grain").textContent = column ? "This run is too large to show each action. A cell is the mean " +
      `${ranks > 1 ? `of ${ranks} ranks ` : ""}over ${seconds(column)}.` : "";
  }

  /** drawJobs parts the jobs by lines, and names each at the top right of its rows. */
  drawJobs() {
    const width = this.x.range()[1], height = this.y.range()[1], {first, group} = this.lanes[0];
    const yOf = (/** @type {number} */ n) => clamp(this.y((n - first) / group), 0, height);
    d3.select("#job-borders").selectAll("line").data(this.numbering.borders().map(yOf).filter(y => y > 0 && y < height)).join("line")
      .attr("x1", -Timeline.left).attr("x2", width).attr("y1", y => y).attr("y2", y => y);
    const labels = this.numbering.labels(() => width / 16).filter(job => yOf(job.end) - yOf(job.first) >= 14);
    d3.select("#job-names").selectAll("text").data(labels).join("text").attr("x", width - 4).attr("y", job => yOf(job.first) + 13).text(job => job.text);
  }

  /** drawMark draws a box, which stays open on a side where it goes on beyond the view. */
  drawMark() {
    const mark = this.mark(), width = this.x.range()[1], height = this.y.range()[1], beyond = 10;
    const boxes = (mark ? [mark] : []).map(({start, end, rank}) => {
      const [left, right] = [start, end].map(time => clamp(this.x(time), -beyond, width + beyond));
      const [top, bottom] = [0, 1].map(below => clamp(this.y(this.rowOf(rank) + below), -beyond, height + beyond));
      return {left, right, top, bottom, rank};
    }).filter(box => box.right >= 0 && box.left <= width && box.bottom > 0 && box.top < height);
    d3.select("#view rect").attr("x", -4).attr("y", -4).attr("width", width + 8).attr("height", height + 8);
    // The first is the halo, which sets the second off from any class.
    d3.select("#mark").selectAll("rect").data([...boxes, ...boxes]).join("rect").attr("x", box => box.left - 2).attr("y", box => box.top - 2)
      .attr("width", box => box.right - box.left + 4).attr("height", box => box.bottom - box.top + 4);
    // A row of several ranks does not say which one is marked.
    d3.select("#mark").selectAll("text").data(this.lanes[0].group > 1 ? boxes : []).join("text").text(box => "rank " + this.numbering.tick(box.rank))
      .attr("x", box => clamp(box.left, 2, width - 80)).attr("y", box => box.top > 20 ? box.top - 6 : box.bottom + 14);
  }
}
