// What all charts share: wording, colours and the tooltip. Names from the
// trace or the platform reach the page only as text nodes.
"use strict";

const scaled = (value, unit, digits = 3) => d3.format(`.${digits}~s`)(value).replace(/([^\d.]?)$/, " $1") + unit;
const seconds = (value, digits = 3) => value >= 1 ? d3.format(`,.${digits}~r`)(value) + " s" : scaled(value, "s", digits);
const bytes = value => scaled(value, "B");
const colourOf = key => getComputedStyle(document.documentElement).getPropertyValue("--" + key).trim();

async function unpack(base64) {
  const text = atob(base64);
  const compressed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) compressed[i] = text.charCodeAt(i);
  return new Response(new Blob([compressed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Numbering names ranks, which the data numbers through all jobs.
class Numbering {
  constructor(jobs) {
    this.jobs = jobs;
    this.ends = d3.cumsum(jobs, job => job.ranks);
    this.count = this.ends.at(-1) ?? 0;
  }

  locate(n) {
    const job = d3.bisectRight(this.ends, n);
    return {job, rank: n - (this.ends[job - 1] ?? 0)};
  }

  // tick is short: with several jobs, "2:7" is rank 7 of the second.
  tick(n) {
    if (n >= this.count) return "";
    const {job, rank} = this.locate(n);
    return this.jobs.length > 1 ? `${job + 1}:${rank}` : String(rank);
  }

  // name names a group of ranks from first on.
  name(first, group = 1) {
    const a = this.locate(first), b = this.locate(Math.min(first + group, this.count) - 1);
    const of = ({job}) => this.jobs.length > 1 ? ` of ${this.jobs[job].name}` : "";
    if (a.job !== b.job) return `rank ${a.rank}${of(a)} to rank ${b.rank}${of(b)}`;
    return a.rank === b.rank ? `rank ${a.rank}${of(a)}` : `ranks ${a.rank}–${b.rank}${of(a)}`;
  }

  // ticks returns about count whole numbers between from and to.
  ticks(from, to, count) {
    return d3.ticks(from, to, Math.min(count, to - from)).filter(n => Number.isInteger(n) && n < this.count);
  }
}

// showTip shows lines near the pointer. A line is a text, or {key, text} to give it the colour of a class.
function showTip(event, lines) {
  const tip = document.getElementById("tip");
  tip.replaceChildren(...lines.filter(Boolean).map(line => {
    const row = document.createElement("div");
    if (line.key) row.appendChild(document.createElement("i")).className = line.key;
    row.append(line.text ?? line);
    return row;
  }));
  tip.hidden = !tip.firstChild;
  tip.style.left = tip.style.top = 0;
  const beside = (at, size, room) => Math.max(0, at + 14 + size > room ? at - 14 - size : at + 14) + "px";
  const {offsetWidth, offsetHeight} = tip;
  tip.style.left = beside(event.clientX, offsetWidth, document.documentElement.clientWidth);
  tip.style.top = beside(event.clientY, offsetHeight, innerHeight);
}

function hideTip() {
  document.getElementById("tip").hidden = true;
}
