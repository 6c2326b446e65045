// What all charts share: wording, colours and the tooltip. Names from the
// trace or the platform reach the page only as text nodes.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

/** @type {(value: number, unit: string, digits?: number) => string} */
const scaled = (value, unit, digits = 3) => d3.format(`.${digits}~s`)(value).replace(/([^\d.]?)$/, " $1") + unit;

/**
 * seconds spells a time. What is left of a rounding is no time.
 * @type {(value: number, digits?: number) => string}
 */
const seconds = (value, digits = 3) =>
  value >= 1 ? d3.format(`,.${digits}~r`)(value) + " s" : scaled(Math.abs(value) < 1e-13 ? 0 : value, "s", digits);

/** @type {(value: number) => string} */
const bytes = value => scaled(value, "B");

/** @type {(key: string) => string} */
const colourOf = key => getComputedStyle(document.documentElement).getPropertyValue("--" + key).trim();

/** @type {(id: string) => HTMLElement} */
const element = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const chartStyle = {fontSize: "11px", color: "var(--muted)", overflow: "visible"};

// Numbering names ranks, which the data numbers through all jobs.
class Numbering {
  /** @param {Job[]} jobs */
  constructor(jobs) {
    this.jobs = jobs;
    this.ends = d3.cumsum(jobs, job => job.ranks);
    this.count = this.ends.at(-1) ?? 0;
  }

  /** @param {number} n */
  locate(n) {
    const job = d3.bisectRight(this.ends, n);
    return {job, rank: n - this.first(job)};
  }

  /** @param {number} job */
  first(job) {
    return this.ends[job - 1] ?? 0;
  }

  /**
   * tick is short: with several jobs, "2:7" is rank 7 of the second.
   * @param {number} n
   */
  tick(n) {
    if (n >= this.count) return "";
    const {job, rank} = this.locate(n);
    return this.jobs.length > 1 ? `${job + 1}:${rank}` : String(rank);
  }

  /**
   * parse undoes tick. It returns null for a rank that there is not.
   * @param {string | null} text
   */
  parse(text) {
    const match = /^\s*(?:(\d+)\s*:\s*)?(\d+)\s*$/.exec(text ?? "");
    const job = Number(match?.[1] ?? 1) - 1, rank = Number(match?.[2]);
    return rank < this.jobs[job]?.ranks ? this.first(job) + rank : null;
  }

  /**
   * name names a group of ranks from first on.
   * @param {number} first
   */
  name(first, group = 1) {
    const a = this.locate(first), b = this.locate(Math.min(first + group, this.count) - 1);
    const of = (/** @type {number} */ job) => this.jobs.length > 1 ? ` of job ${job + 1}, ${this.jobs[job].name}` : "";
    if (a.job !== b.job) return `rank ${a.rank}${of(a.job)} to rank ${b.rank}${of(b.job)}`;
    return (a.rank === b.rank ? `rank ${a.rank}` : `ranks ${a.rank}–${b.rank}`) + of(a.job);
  }

  /**
   * ticks returns about count whole numbers between from and to.
   * @type {(from: number, to: number, count: number) => number[]}
   */
  ticks(from, to, count) {
    return d3.ticks(from, to, Math.min(count, to - from)).filter(n => Number.isInteger(n) && n >= 0 && n < this.count);
  }

  /** borders returns where each job but the first begins. */
  borders() {
    return Array.from(this.ends.subarray(0, -1));
  }
}

/**
 * fill replaces what a box holds with lines of text.
 * @param {HTMLElement} box
 * @param {Line[]} lines
 */
function fill(box, lines) {
  box.replaceChildren(...lines.flatMap(line => {
    if (!line) return [];
    const row = document.createElement("div");
    if (typeof line !== "string") row.appendChild(document.createElement("i")).className = line.key;
    row.append(typeof line === "string" ? line : line.text);
    return row;
  }));
}

/**
 * showTip shows lines near a point of the window.
 * @param {{clientX: number, clientY: number}} point
 * @param {Line[]} lines
 */
function showTip(point, lines) {
  const tip = element("tip");
  fill(tip, lines);
  tip.hidden = !tip.firstChild;
  tip.style.left = tip.style.top = "0";
  /** @type {(at: number, size: number, room: number) => string} */
  const beside = (at, size, room) => Math.max(0, at + 14 + size > room ? at - 14 - size : at + 14) + "px";
  const {offsetWidth, offsetHeight} = tip;
  tip.style.left = beside(point.clientX, offsetWidth, document.documentElement.clientWidth);
  tip.style.top = beside(point.clientY, offsetHeight, innerHeight);
}

function hideTip() {
  element("tip").hidden = true;
}

/**
 * arrowOf returns the step of an arrow key, to the right and down.
 * @param {KeyboardEvent} event
 * @returns {Range2 | undefined}
 */
function arrowOf(event) {
  /** @type {Record<string, Range2>} */
  const steps = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};
  return event.altKey || event.ctrlKey || event.metaKey ? undefined : steps[event.key];
}
