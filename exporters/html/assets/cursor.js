// What the mouse and the keys point at in the timeline, and how the keys move its view.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

class Cursor {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    /** @type {Spot | null} where the keys go on from. It lasts until something else changes the view. */
    this.at = null;
    address.follow(() => this.at = null);

    const {canvas} = timeline;
    canvas.onpointermove = event => event.buttons ? tip.hide() : this.point(this.under(event));
    canvas.onpointerleave = canvas.onblur = () => tip.hide(canvas);
    canvas.onclick = event => this.at = this.under(event);
    canvas.ondblclick = event => this.open(this.under(event));
    canvas.onkeydown = event => this.key(event);
  }

  /** @param {MouseEvent} event */
  under(event) {
    const [x, y] = d3.pointer(event, element("mark"));
    return {time: Math.max(0, this.timeline.x.invert(x)), row: Math.floor(this.timeline.y.invert(y))};
  }

  /**
   * inView returns the nearest spot that the timeline shows.
   * @param {Spot} spot
   */
  inView({time, row}) {
    const [from, to] = this.timeline.x.domain(), [first, last] = this.timeline.y.domain();
    return {time: clamp(time, from, to), row: clamp(row, Math.round(first), Math.round(last) - 1)};
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const {timeline} = this, [from, to] = timeline.x.domain();
    let at = this.inView(this.at ?? {time: (from + to) / 2, row: 0});
    const arrow = arrowOf(event), key = plainKeyOf(event);
    if (arrow && event.shiftKey) at = this.pan(at, arrow);
    else if (arrow) at = this.step(at, arrow);
    else if (key === "+" || key === "=") address.drift(timeline.zoomedDates(2, at.time));
    else if (key === "-") address.drift(timeline.zoomedDates(0.5, at.time));
    else if (key === "]") address.drift(timeline.zoomedRows(2, at.row + 0.5));
    else if (key === "[") address.drift(timeline.zoomedRows(0.5, at.row + 0.5));
    else if (key === "Enter") this.open(at);
    else if (key === "Home" || key === "Escape") timeline.reset();
    else return;
    event.preventDefault();
    timeline.draw();
    if (key === "Home" || key === "Escape") return;
    this.at = this.inView(at);
    timeline.canvas.scrollIntoView({block: "nearest"});
    this.point(this.at);
  }

  /**
   * pan moves the view, and the spot with it, by a quarter.
   * @type {(at: Spot, arrow: Range2) => Spot}
   */
  pan({time, row}, [right, down]) {
    const [from, to] = this.timeline.x.domain(), [first, last] = this.timeline.y.domain();
    const later = right * (to - from) / 4, lower = down * Math.ceil((last - first) / 4);
    address.drift(right ? {dates: [from + later, to + later]} : {rows: [first + lower, last + lower]});
    return {time: time + later, row: row + lower};
  }

  /**
   * step goes to the next row or the next thing in a row. The view follows.
   * @type {(at: Spot, arrow: Range2) => Spot}
   */
  step(at, [right, down]) {
    const {x, y, lanes} = this.timeline, [from, to] = x.domain(), [first, last] = y.domain();
    const row = clamp(at.row + down, 0, lanes.length - 1), time = right ? lanes[row].step(at.time, right) : at.time;
    if (time < from || time > to) address.drift({dates: [time - (to - from) / 2, time + (to - from) / 2]});
    if (down && (row < first || row + 1 > last)) address.drift({rows: [first + down, last + down]});
    return {time, row};
  }

  /** @param {Spot} spot */
  open(spot) {
    if (this.timeline.lanes[spot.row]) address.go({rank: this.timeline.numbering.tick(this.subject(spot))});
  }

  /**
   * marked returns the rank of the mark, if that lies at a spot.
   * @param {Spot} spot
   */
  marked({time, row}) {
    const mark = this.timeline.mark(), slack = this.timeline.lanes[row].width;
    return mark && this.timeline.rowOf(mark.rank) === row && time >= mark.start - slack && time <= mark.end + slack ? mark.rank : null;
  }

  /**
   * critical returns the rank that the critical path is on, if that lies at a spot.
   * @param {Spot} spot
   */
  critical({time, row}) {
    const next = d3.bisectRight(this.timeline.pathTimes, time), rank = this.timeline.data.timeline.path.rows?.[next] ?? -1;
    return next > 0 && rank >= 0 && this.timeline.rowOf(rank) === row ? rank : null;
  }

  /**
   * subject returns the rank of a row that matters most at a date: the marked one, the critical one, or that which computes most.
   * @param {Spot} spot
   */
  subject(spot) {
    const {first, group} = this.timeline.lanes[spot.row];
    const members = (this.timeline.data.ranks ?? []).filter(({n}) => n >= first && n < first + group);
    return this.timeline.alone() ?? this.marked(spot) ?? this.critical(spot) ?? busiest(members)?.n ?? first;
  }

  /**
   * point describes a spot, and draws the message that its rank waits for.
   * @param {Spot} spot
   */
  point(spot) {
    const {canvas, lanes, numbering, x, y} = this.timeline, lane = lanes[spot.row];
    if (!lane) return tip.hide(canvas);
    const marked = this.marked(spot), critical = this.critical(spot), isGroup = lane.group > 1;
    const lines = [
      ...lane.describe(spot.time, x.invert(1) - x.invert(0), marked === null && critical === null),
      isGroup && marked !== null && `marked: ${numbering.name(marked)}`,
      critical !== null && (isGroup ? `${numbering.name(critical)} is on the critical path` : "on the critical path"),
      isGroup && this.timeline.alone() === null && `Enter or a double click shows ${numbering.name(this.subject(spot))}`,
    ];
    const box = canvas.getBoundingClientRect(), [across, down] = [x(spot.time), y(spot.row + 0.5)];
    tip.show(canvas, {clientX: box.left + across, clientY: box.top + down}, lines, () => d3.selectAll("#cursor, #arrow").attr("display", "none"));
    d3.select("#cursor").attr("display", null).attr("cx", across).attr("cy", down);
    this.drawArrow(lane.message(spot.time));
  }

  /**
   * drawArrow draws the part of a message that is in view. It has a head only if its arrival is.
   * @param {Message | null} message
   */
  drawArrow(message) {
    const {x, y} = this.timeline, arrow = d3.select("#arrow").attr("display", "none");
    if (!message) return;
    const xs = [x(message.sent), x(message.arrived)];
    const ys = [message.src, message.dst].map(rank => y(this.timeline.rowOf(rank) + 0.5));
    // The message is at 0 when it leaves and at 1 when it arrives. Each direction keeps a stretch of that in view.
    /** @type {(ends: number[], size: number) => number[]} */
    const within = ([a, b], size) => a !== b ? d3.sort([a / (a - b), (size - a) / (b - a)]) : a >= 0 && a <= size ? [0, 1] : [1, 0];
    const [across, down] = [within(xs, x.range()[1]), within(ys, y.range()[1])];
    const enters = Math.max(0, across[0], down[0]), leaves = Math.min(1, across[1], down[1]);
    if (enters > leaves) return;
    const [xAt, yAt] = [xs, ys].map(([a, b]) => d3.interpolateNumber(a, b));
    arrow.attr("display", null).attr("marker-end", leaves === 1 ? "url(#arrowhead)" : null)
      .attr("x1", xAt(enters)).attr("y1", yAt(enters)).attr("x2", xAt(leaves)).attr("y2", yAt(leaves));
  }
}
