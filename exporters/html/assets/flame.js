// The flame graph, with callers above their callees. A frame is as wide as its time with callees.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

class Flame {
  static rowHeight = 21;
  static mostFrames = 3000;

  /** @param {Calls} calls */
  constructor(calls) {
    this.calls = calls;
    this.box = element("flame");
    /** @type {Map<number, HTMLElement>} the frames that are drawn, depth first, by node */
    this.frames = new Map();
    /** The node that the keys go on from. */
    this.cursor = 0;

    const under = (/** @type {MouseEvent} */ {target}) => Number(target instanceof HTMLElement && target.dataset.node || NaN);
    this.box.onpointermove = event => this.frames.has(under(event)) ? tip.show(this.box, event, calls.describe(under(event))) : tip.hide();
    this.box.onpointerleave = this.box.onblur = this.box.onwheel = () => tip.hide(this.box);
    this.box.onclick = event => this.frames.has(under(event)) && calls.zoom(under(event));
    this.box.onkeydown = event => this.key(event);
  }

  /**
   * layOut places the nodes from top down that have at least some share of its width.
   * It gives up if there are too many.
   * @type {(top: number, least: number) => {node: number, left: number, width: number}[] | null}
   */
  layOut(top, least) {
    const weights = this.calls.weights(), placed = [], pending = [{node: top, left: 0, width: 1}];
    for (let frame; (frame = pending.pop());) {
      if (placed.push(frame) > Flame.mostFrames) return null;
      const below = [];
      let left = frame.left;
      for (const node of this.calls.callees(frame.node)) {
        const width = weights[node] / weights[top];
        if (width < least) break;
        below.push({node, left, width});
        left += width;
      }
      pending.push(...below.reverse());
    }
    return placed;
  }

  draw() {
    const {calls} = this, top = calls.top(), isFound = calls.finder();
    let placed = null;
    for (let least = 1 / 1000; !placed; least *= 2) placed = this.layOut(top, least);
    for (let node = calls.parents[top]; node >= 0; node = calls.parents[node]) placed.unshift({node, left: 0, width: 1});

    this.frames.clear();
    const pixels = this.box.clientWidth;
    for (const {node, left, width} of placed) {
      const frame = make("div", "", Flame.label(calls.name(node), width * pixels));
      frame.dataset.node = String(node);
      frame.classList.toggle("faint", isFound ? !isFound(node) : node < top);
      Object.assign(frame.style, {left: 100 * left + "%", width: 100 * width + "%", top: calls.data.depths[node] * Flame.rowHeight + "px"});
      frame.style.setProperty("--parts", this.gradient(node));
      this.frames.set(node, frame);
    }
    const sheet = make("div", "", ...this.frames.values());
    sheet.style.height = (1 + (d3.max(placed, ({node}) => calls.data.depths[node]) ?? 0)) * Flame.rowHeight + "px";
    this.box.replaceChildren(sheet);
    // Under a long chain of callers, the frame of the zoom would be out of sight.
    this.box.scrollTop = (calls.data.depths[top] - 4) * Flame.rowHeight;
    this.cursor = top;
  }

  /**
   * label drops as many namespaces and classes from the start of a name as it takes to fit.
   * @type {(name: string, pixels: number) => string}
   */
  static label(name, pixels) {
    const letters = pixels / 6.5, qualifier = /^\w+::/;
    while (name.length > letters && qualifier.test(name)) name = name.replace(qualifier, "");
    return letters < 3 ? "" : name;
  }

  /**
   * gradient divides a frame among the classes or, on the critical path, between its callees and itself.
   * @param {number} node
   */
  gradient(node) {
    const own = this.calls.data.critical[node] / this.calls.critical[node] || 0;
    const parts = this.calls.byCritical() ? [{key: "callees", share: 1 - own}, {key: "own", share: own}] : this.calls.parts(node);
    const ends = d3.cumsum(parts, part => 100 * part.share);
    return `linear-gradient(to right, ${parts.map(({key}, i) => `var(--${key}) 0 ${ends[i]}%`).join(", ")})`;
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const arrow = arrowOf(event), key = plainKeyOf(event);
    if (arrow) this.cursor = this.neighbour(arrow) ?? this.cursor;
    else if (key === "Enter") this.calls.zoom(this.cursor);
    else if (key === "Backspace") this.calls.zoom(Math.max(0, this.calls.parents[this.calls.top()]));
    else if (key === "Home" || key === "Escape") this.calls.zoom(0);
    else return;
    event.preventDefault();
    if (key !== "Escape") this.point();
  }

  /** @param {Range2} arrow */
  neighbour([right, down]) {
    const {parents, data: {depths}} = this.calls, nodes = [...this.frames.keys()];
    if (down) return nodes.find(node => down < 0 ? node === parents[this.cursor] : parents[node] === this.cursor);
    const row = nodes.filter(node => depths[node] === depths[this.cursor]);
    return row[row.indexOf(this.cursor) + right];
  }

  point() {
    const frame = this.frames.get(this.cursor);
    if (!frame) return;
    tip.hide();
    frame.scrollIntoView({block: "nearest"});
    frame.classList.add("pointed");
    const {left, bottom} = frame.getBoundingClientRect();
    tip.show(this.box, {clientX: left, clientY: bottom - 8}, this.calls.describe(this.cursor), () => frame.classList.remove("pointed"));
  }
}
