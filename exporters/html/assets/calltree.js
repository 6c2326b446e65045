// The call tree: a table of the nodes that are open, from the frame that the flame graph starts from.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

class CallTree {
  /** @param {Calls} calls */
  constructor(calls) {
    this.calls = calls;
    this.table = /** @type {HTMLTableElement} */ (element("tree"));
    /** @type {Map<number, number>} how many callees each open node shows */
    this.shown = new Map();
    /** @type {TreeRow[]} */
    this.rows = [];
    /** The row that the keys go on from. */
    this.cursor = 0;

    const body = this.table.tBodies[0];
    const under = (/** @type {MouseEvent} */ {target}) => (target instanceof Element ? target.closest("tr")?.sectionRowIndex : -1) ?? -1;
    body.onpointermove = event => {
      const row = this.rows[under(event)], onBar = event.target instanceof Element && event.target.closest(".classes");
      tip.show(this.table, event, onBar && row && !row.rest ? calls.describe(row.node) : []);
    };
    body.onpointerleave = () => tip.hide(this.table);
    body.onclick = event => {
      if (!this.rows[under(event)]) return;
      this.cursor = under(event);
      this.toggle();
    };
    this.table.onkeydown = event => this.key(event);
  }

  /** draw opens what weighs a fifth of the top, as far as the callees that weigh a hundredth. */
  draw() {
    const top = this.calls.top(), weights = this.calls.weights();
    this.shown.clear();
    for (const pending = [top]; pending.length > 0;) {
      const node = pending.pop() ?? top, callees = this.calls.callees(node);
      const heavy = callees.filter(callee => weights[callee] >= weights[top] / 100);
      if (heavy.length > 0 || node === top) this.shown.set(node, heavy.length || 20);
      pending.push(...heavy.filter(callee => weights[callee] >= weights[top] / 5));
    }
    this.cursor = 0;
    this.fill();
    this.table.parentElement?.scrollTo(0, 0);
  }

  fill() {
    this.rows = [];
    /** @type {(node: number, level: number) => void} */
    const add = (node, level) => {
      const callees = this.calls.callees(node), shown = this.shown.get(node) ?? 0;
      // A row for the rest is no gain if it stands for one.
      const count = shown > 0 && shown === callees.length - 1 ? callees.length : shown;
      this.rows.push({node, level, open: callees.length > 0 ? shown > 0 : null});
      for (const callee of callees.slice(0, count)) add(callee, level + 1);
      if (count > 0 && count < callees.length) this.rows.push({node, level: level + 1, open: false, rest: callees.slice(count)});
    };
    add(this.calls.top(), 0);
    const isFound = this.calls.finder();
    this.table.tBodies[0].replaceChildren(...this.rows.map((row, i) => {
      const made = make("tr", !row.rest && isFound?.(row.node) ? "found" : "", ...this.cells(row));
      Object.assign(made, {id: "call-" + i, ariaLevel: row.level + 1, ariaExpanded: row.open});
      made.style.setProperty("--level", String(row.level));
      return made;
    }));
    tip.hide(this.table);
    this.select(this.cursor);
  }

  /** @param {TreeRow} row */
  cells({node, rest}) {
    const {calls} = this, sum = (/** @type {ArrayLike<number>} */ values) => d3.sum(rest ?? [node], member => values[member]);
    /** @type {(className: string, share: number) => HTMLElement} */
    const stretch = (className, share) => {
      const span = make("span", className);
      span.style.width = 100 * share + "%";
      return span;
    };
    const meter = (/** @type {number} */ share) => make("td", "number", make("span", "meter", stretch("", share)), make("span", "figure", percent(share)));
    return [
      rest ? make("td", "name muted", rest.length.toLocaleString("en") + " more")
        : make("td", "name", make("code", "", calls.name(node)), " ", make("span", "muted", calls.place(node))),
      make("td", "number", calls.seconds(sum(calls.time))),
      make("td", "number", rest ? "" : calls.ownTime[node] ? calls.seconds(calls.ownTime[node]) : "–"),
      meter(calls.share(sum(calls.time))),
      make("td", "number classes", rest ? "" : make("div", "bar", ...calls.parts(node).map(({key, share}) => stretch(key, share)))),
      meter(calls.criticalShare(sum(calls.critical))),
    ];
  }

  /** toggle opens or closes the cursor's row. Callees come in batches, since a function may have thousands. */
  toggle() {
    const {node, open, rest} = this.rows[this.cursor];
    if (open) this.shown.delete(node);
    else this.shown.set(node, rest ? (this.shown.get(node) ?? 0) + 100 : 20);
    this.fill();
  }

  /** @param {number} cursor */
  select(cursor) {
    const {rows} = this.table.tBodies[0];
    rows[this.cursor]?.removeAttribute("aria-selected");
    this.cursor = clamp(cursor, 0, rows.length - 1);
    rows[this.cursor].ariaSelected = "true";
    this.table.setAttribute("aria-activedescendant", rows[this.cursor].id);
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const arrow = arrowOf(event), [right, down] = arrow ?? [0, 0], key = plainKeyOf(event), {node, level, open} = this.rows[this.cursor];
    if (down) this.select(this.cursor + down);
    else if (right > 0 && open === false || right < 0 && open) this.toggle();
    else if (right > 0) this.select(this.cursor + Number(open));
    else if (right < 0) this.select(this.rows.slice(0, this.cursor).findLastIndex(row => row.level < level));
    else if (key === "Enter") this.calls.zoom(node);
    else if (key === "Home" || key === "Escape") this.calls.zoom(0);
    else return;
    event.preventDefault();
    if (key === "Home") this.select(0);
    this.table.tBodies[0].rows[this.cursor].scrollIntoView({block: "nearest"});
  }
}
