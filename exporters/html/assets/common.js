// What all charts share: wording, colours and keys. Names from the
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

/**
 * date spells a date to as many digits as tell it from another that is step away.
 * @type {(value: number, step: number) => string}
 */
const date = (value, step) => seconds(value, clamp(1 + Math.ceil(Math.log10(Math.max(value, step) / step)) || 0, 3, 12));

/** @type {(value: number) => string} */
const bytes = value => scaled(value, "B");

/** @type {(fraction: number) => string} */
const percent = fraction => fraction === 0 ? "0%" : fraction < 5e-4 ? "<0.1%" : (100 * fraction).toFixed(fraction < 0.0995 ? 1 : 0) + "%";

/** @type {(count: number, thing: string) => string} */
const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

/** @type {(ranks: RankData[]) => RankData | undefined} */
const busiest = ranks => d3.greatest(ranks, rank => rank.times[0]);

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
   * span is as short, for a group of ranks from first on.
   * @type {(first: number, group: number) => string}
   */
  span(first, group) {
    const last = Math.min(first + group, this.count) - 1, {job, rank} = this.locate(last);
    return last <= first ? this.tick(first) : `${this.tick(first)}–${job === this.locate(first).job ? rank : this.tick(last)}`;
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
   * ticks returns about count ranks between from and to, whose numbers within their jobs are round.
   * @type {(from: number, to: number, count: number) => number[]}
   */
  ticks(from, to, count) {
    const step = Math.max(1, d3.tickStep(from, to, count) || 1), ticks = [];
    for (let n = Math.max(0, Math.ceil(from)); n <= to && n < this.count;) {
      const {job, rank} = this.locate(n), round = n + Math.ceil(rank / step) * step - rank;
      // A job's rank 0 comes before the last tick of the job before it.
      if (rank > 0 && round + step > this.ends[job] && job + 1 < this.jobs.length) {
        n = this.ends[job];
        continue;
      }
      if (round <= to && round < this.count) ticks.push(round);
      n = round + step;
    }
    return ticks;
  }

  /**
   * labels names each job, if there are several, in at most so many letters. The end of a path says most.
   * @param {(ranks: number) => number} room gives the letters for a job of so many ranks
   */
  labels(room) {
    return this.jobs.length < 2 ? [] : this.jobs.map(({name, ranks}, job) => {
      const number = `job ${job + 1}`, left = Math.floor(room(ranks)) - number.length - 2;
      const text = left < 4 ? number : `${number}, ${name.length > left ? "…" + name.slice(1 - left) : name}`;
      return {first: this.first(job), end: this.ends[job], text};
    }).filter(({first, end, text}) => text.length <= room(end - first));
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
 * make returns a new element. Strings among its children are text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * onLink handles the links that have a key in their data, those that come later too.
 * @type {(key: string, handle: (value: string) => void) => void}
 */
function onLink(key, handle) {
  addEventListener("click", event => {
    const link = event.target instanceof Element && event.target.closest(`a[data-${key}]`);
    if (!link) return;
    event.preventDefault();
    handle(String(link.getAttribute("data-" + key)));
  });
}

/**
 * plainKeyOf returns a key, unless it is meant for the browser. Some keyboards need AltGr for a bracket.
 * @param {KeyboardEvent} event
 */
function plainKeyOf(event) {
  return (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph") ? "" : event.key;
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
