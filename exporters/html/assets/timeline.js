// The timeline. It shows the part of the run that the address names:
//   dates=FROM_TO, rows=FIRST_LAST, rank=RANK (alone), mark=FROM_TO_RANK, path=0.
// D3 turns gestures into such changes, and draws the axes.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

class Timeline {
  static left = 58;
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
    /** @type {{time: number, row: number} | null} what the keyboard points at */
    this.cursor = null;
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
    this.canvas.onpointermove = event => event.buttons ? this.unpoint() : this.point(this.under(event));
    this.canvas.onpointerleave = this.canvas.onblur = () => this.unpoint();
    this.canvas.ondblclick = event => this.choose(this.under(event).row);
    this.canvas.onkeydown = event => this.key(event);
    const showPath = /** @type {HTMLInputElement} */ (element("show-path"));
    showPath.onchange = () => address.go({path: showPath.checked ? null : 0});
    element("zoom-in").onclick = () => this.zoom(2);
    element("zoom-out").onclick = () => this.zoom(0.5);
    element("zoom-reset").onclick = () => this.reset();
    for (const link of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("a[data-mark]"))) {
      link.onclick = event => {
        event.preventDefault();
        this.visit(String(link.dataset.mark).split("_").map(Number));
      };
    }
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
    this.cursor = {time: (start + end) / 2, row: Math.floor(row)};
    element("timeline").scrollIntoView();
    this.canvas.focus({preventScroll: true});
  }

  /** @param {number} row */
  choose(row) {
    if (this.lanes[row]) address.go({rank: this.numbering.tick(this.lanes[row].first)});
  }

  /** @param {number} factor */
  zoom(factor) {
    const [from, to] = this.x.domain(), time = this.cursor?.time ?? NaN;
    const centre = time >= from && time <= to ? time : (from + to) / 2;
    address.go({dates: [centre - (centre - from) / factor, centre + (to - centre) / factor]});
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const [from, to] = this.x.domain(), [first, last] = this.y.domain(), arrow = arrowOf(event);
    const cursor = this.cursor ??= {time: (from + to) / 2, row: Math.floor(first)};
    cursor.row = clamp(cursor.row, 0, this.lanes.length - 1);
    if (arrow && event.shiftKey) {
      const shift = arrow[0] * (to - from) / 4;
      cursor.time = clamp(cursor.time + shift, 0, this.data.end);
      address.drift({dates: [from + shift, to + shift]});
    } else if (arrow) {
      cursor.row = clamp(cursor.row + arrow[1], 0, this.lanes.length - 1);
      if (arrow[0]) cursor.time = this.lanes[cursor.row].step(cursor.time, arrow[0]);
      if (cursor.time < from || cursor.time > to) address.drift({dates: [cursor.time - (to - from) / 2, cursor.time + (to - from) / 2]});
      if (cursor.row < first || cursor.row + 1 > last) address.drift({rows: [first + arrow[1], last + arrow[1]]});
    } else if (event.ctrlKey || event.metaKey) return;
    else if (event.key === "+" || event.key === "=") this.zoom(2);
    else if (event.key === "-") this.zoom(0.5);
    else if (event.key === "Enter") this.choose(cursor.row);
    else if (event.key === "Home" || event.key === "Escape") this.reset();
    else return;
    event.preventDefault();
    this.draw();
    this.point({time: cursor.time, row: Math.min(cursor.row, this.lanes.length - 1)});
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
    const rank = this.numbering.parse(address.get("rank"));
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
    this.unpoint();
    const painter = new Painter(/** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d")), this.x, this.y);
    painter.lanes(this.lanes, this.data.classes.map(({key}) => key));
    const showPath = address.get("path") !== "0";
    /** @type {HTMLInputElement} */ (element("show-path")).checked = showPath;
    if (showPath) painter.path(this.pathTimes, (this.data.timeline.path.rows ?? []).map(rank => rank < 0 ? NaN : this.rowOf(rank)), this.lanes === this.all);
    this.drawAxes();
    this.drawMark();
  }

  drawAxes() {
    const [from, to] = this.x.domain(), [first, last] = this.y.domain(), width = this.x.range()[1], height = this.y.range()[1];
    const digits = Math.min(15, 3 + Math.ceil(Math.log10(to / (to - from))));
    /** @type {(id: string) => import("d3").Selection<SVGGElement, unknown, HTMLElement, unknown>} */
    const group = id => d3.select("#" + id);
    group("time-axis").attr("transform", `translate(0,${height})`)
      .call(d3.axisBottom(this.x).ticks(width / (70 + 8 * digits)).tickSizeOuter(0).tickFormat(t => seconds(+t, digits)));
    const rows = this.lanes.length === 1 ? [0] : this.numbering.ticks(first - 0.5, last - 0.5, height / 18).filter(row => row < this.lanes.length);
    const prefix = this.numbering.count > 999 || this.numbering.jobs.length > 1 ? "" : "rank ";
    group("rank-axis").call(d3.axisLeft(this.y).tickValues(rows.map(row => row + 0.5)).tickSize(0).tickPadding(8)
      .tickFormat(y => prefix + this.numbering.tick(this.lanes[Math.floor(+y)].first))).select(".domain").remove();
    const borders = this.lanes === this.all ? this.numbering.borders().map(n => this.y(n / this.lanes[0].group)) : [];
    group("job-borders").selectAll("line").data(borders.filter(y => y > 0 && y < height)).join("line")
      .attr("x1", -Timeline.left).attr("x2", width).attr("y1", y => y).attr("y2", y => y);
    element("window").textContent = `${seconds(from, digits)} to ${seconds(to, digits)}`;
    const {width: column, group: ranks} = this.lanes[0];
    element("grain").textContent = column ? "This run is too large to show each action. A cell is the mean " +
      `${ranks > 1 ? `of ${ranks} ranks ` : ""}over ${seconds(column)}.` : "";
  }

  drawMark() {
    const [start, end, rank] = address.numbers("mark", 3) ?? [0, 0, NaN];
    const [left, right] = [start, end].map(date => clamp(this.x(date), 0, this.x.range()[1]));
    const [top, bottom] = [0, 1].map(below => clamp(this.y(this.rowOf(rank) + below), 0, this.y.range()[1]));
    const boxes = bottom > top && this.x(end) >= 0 && left < this.x.range()[1] ? [0] : [];
    d3.select("#mark").selectAll("rect").data(boxes).join("rect")
      .attr("x", left).attr("y", top).attr("width", Math.max(2, right - left)).attr("height", bottom - top);
  }

  /** @param {MouseEvent} event */
  under(event) {
    const [x, y] = d3.pointer(event, element("mark"));
    return {time: Math.max(0, this.x.invert(x)), row: Math.floor(this.y.invert(y))};
  }

  /**
   * point describes an instant of a row, and draws the message that it waits for.
   * @param {{time: number, row: number}} at
   */
  point({time, row}) {
    const lane = this.lanes[row];
    if (!lane) return this.unpoint();
    const next = d3.bisectRight(this.pathTimes, time), box = this.canvas.getBoundingClientRect();
    const onPath = this.data.timeline.path.rows?.[next] ?? -1;
    const [x, y] = [this.x(time), this.y(row + 0.5)];
    showTip({clientX: box.left + x, clientY: box.top + y},
      [...lane.describe(time), onPath >= 0 && next > 0 && this.rowOf(onPath) === row && "on the critical path"]);
    d3.select("#cursor").attr("display", null).attr("cx", x).attr("cy", y);
    const m = lane.message(time), arrow = d3.select("#arrow").attr("display", m ? null : "none");
    if (!m) return;
    const xOf = (/** @type {number} */ date) => clamp(this.x(date), 0, this.x.range()[1]);
    const yOf = (/** @type {number} */ rank) => clamp(this.y(this.rowOf(rank) + 0.5), 0, this.y.range()[1]);
    arrow.attr("x1", xOf(m.sent)).attr("y1", yOf(m.src)).attr("x2", xOf(m.arrived)).attr("y2", yOf(m.dst));
  }

  unpoint() {
    hideTip();
    d3.selectAll("#cursor, #arrow").attr("display", "none");
  }
}
