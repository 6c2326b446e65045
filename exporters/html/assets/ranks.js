// The time of each rank: a bar for each, and the one that the address names by itself.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

/**
 * @param {Data} data
 * @param {Numbering} numbering
 * @param {RankData} rank
 * @returns {Line[]}
 */
function describeRank(data, numbering, {n, host, times, end, critical, caused, measured, culprit, link}) {
  return [
    `${numbering.name(n)} on ${host}`,
    ...data.classes.map(({key, name}, kind) => times[kind] > 0 && {key, text: `${seconds(times[kind])} ${name}`}),
    `ends at ${seconds(end)}` + (measured ? `, measured ${seconds(measured)}` : ""),
    !!critical && `on the critical path for ${seconds(critical)}`,
    !!caused && `others wait for it for ${seconds(caused)}`,
    culprit && `waits most for rank ${culprit.rank}: ${seconds(culprit.time)}`,
    link && `loses most on link ${link.label ?? link.name}: ${seconds(link.time)}`,
  ];
}

/**
 * drawRanks draws a bar for each rank. Where they are too many, a bar stands for a group, and is
 * that of its rank which computes most: a mean would hide the very rank that the reader looks for.
 * @type {(data: Data, numbering: Numbering, height: number) => void}
 */
function drawRanks(data, numbering, height) {
  const box = element("ranks"), width = Math.max(200, box.clientWidth), ranks = data.ranks ?? [];
  const group = Math.ceil(numbering.count / Math.min(ranks.length, width / 3));
  const bars = d3.groups(ranks, rank => Math.floor(rank.n / group)).map(([i, members]) => ({
    first: i * group, last: Math.min((i + 1) * group, numbering.count) - 1,
    rank: busiest(members) ?? members[0],
  }));
  element("bar-grain").textContent = group > 1 ? `A bar stands for ${group} ranks, and shows the one of them that computes most.` : "";
  const inset = bars.length <= width / 10 ? 1 : 0;
  const plot = Plot.plot({
    width, height, marginLeft: 58, marginTop: 20, marginBottom: 36, style: chartStyle,
    x: {label: numbering.jobs.length > 1 ? "job:rank" : "rank", labelArrow: false, ticks: numbering.ticks(0, numbering.count, width / 70), tickFormat: n => numbering.tick(n)},
    y: {label: null, grid: true, tickFormat: t => seconds(t)},
    marks: [
      Plot.rectY(bars.flatMap(bar => data.classes.map(({key}, kind) => ({bar, key, time: bar.rank.times[kind]}))), {
        x1: d => d.bar.first - 0.5, x2: d => d.bar.last + 0.5, y: "time", fill: d => `var(--${d.key})`,
        insetLeft: inset, insetRight: inset, shapeRendering: "crispEdges",
      }),
      Plot.ruleX(numbering.borders(), {x: n => n - 0.5, stroke: "var(--ink)", strokeWidth: 2}),
      jobNames(numbering, width - 78),
    ],
  });
  const under = (/** @type {MouseEvent} */ event) => bars[Math.floor((plot.scale("x")?.invert?.(d3.pointer(event, plot)[0]) + 0.5) / group)];
  box.onpointermove = event => {
    const bar = under(event);
    tip.show(box, event, bar ? [...describeRank(data, numbering, bar.rank), group > 1 && `computes most of ${numbering.name(bar.first, group)}`] : []);
  };
  box.onpointerleave = () => tip.hide(box);
  box.onclick = event => under(event) && showAlone(numbering.tick(under(event).rank.n));
  box.replaceChildren(plot);
}

/**
 * jobNames writes them above a chart whose ranks run across so many pixels.
 * @param {Numbering} numbering
 * @param {number} width
 */
function jobNames(numbering, width) {
  return Plot.text(numbering.labels(ranks => ranks / numbering.count * width / 7),
    {x: job => (job.first + job.end - 1) / 2, text: "text", frameAnchor: "top", dy: -15, fill: "var(--ink)"});
}

/** @param {string | null} rank */
function showAlone(rank) {
  address.go({rank});
  element("timeline").scrollIntoView({block: "nearest"});
}

/**
 * followRank makes the forms find a rank, and describes the one that the address names.
 * @type {(data: Data, numbering: Numbering) => void}
 */
function followRank(data, numbering) {
  const inputs = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("input[name=rank]"));
  for (const input of inputs) {
    input.form?.addEventListener("submit", event => {
      event.preventDefault();
      showAlone(input.value.trim() || null);
    });
  }
  onLink("rank", showAlone);
  address.watch(["rank"], () => {
    const shown = address.get("rank");
    for (const input of inputs) input.value = shown ?? "";
    const n = numbering.parse(shown), rank = data.ranks?.find(rank => rank.n === n);
    const missing = n === null ? `There is no rank ${shown}: they run from ${numbering.tick(0)} to ${numbering.tick(numbering.count - 1)}.`
      : `The run has too many ranks for this page to hold them all; ranks.parquet has ${numbering.name(n)}.`;
    fill(element("alone"), shown === null ? [] : rank ? describeRank(data, numbering, rank) : [missing]);
    element("partners").replaceChildren(...n !== null && data.partners ? describePartners(data.partners, numbering, n) : []);
  });
}
