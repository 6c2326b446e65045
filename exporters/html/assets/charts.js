// The charts below the timeline, and the start of the page.
"use strict";

const chartStyle = {fontSize: "11px", color: "var(--muted)", overflow: "visible"};

// explain shows the tooltip for the datum that a pointer mark of the plot has found.
function explain(plot, describe) {
  return d3.select(plot)
    .on("pointermove.tip", event => plot.value ? showTip(event, describe(plot.value)) : hideTip())
    .on("pointerleave.tip", hideTip).node();
}

function rankChart(data, numbering, width, height) {
  const stacked = data.bars.flatMap(bar => data.classes.map(({key}, kind) => ({bar, key, time: bar.times[kind]})));
  const inset = data.bars.length <= 64 ? 1 : 0;
  const plot = Plot.plot({
    width, height, marginLeft: 58, marginBottom: 36, style: chartStyle,
    x: {label: "rank", labelArrow: false, ticks: numbering.ticks(0, numbering.count, width / (numbering.count > 99 || numbering.jobs.length > 1 ? 70 : 40)), tickFormat: n => numbering.tick(n)},
    y: {label: null, grid: true, tickFormat: t => seconds(t)},
    color: {domain: data.classes.map(c => c.key), range: data.classes.map(c => colourOf(c.key))},
    marks: [
      Plot.rectY(stacked, {
        x1: d => d.bar.first - 0.5, x2: d => d.bar.first + d.bar.count - 0.5, y: "time", fill: "key",
        insetLeft: inset, insetRight: inset, shapeRendering: "crispEdges",
      }),
      Plot.rectY(data.bars, Plot.pointerX({
        x1: d => d.first - 0.5, x2: d => d.first + d.count - 0.5, y1: 0, y2: d => d3.sum(d.times), stroke: "var(--ink)", maxRadius: width,
      })),
    ],
  });
  return explain(plot, ({first, count, times, host, culprit, link}) => [
    numbering.name(first, count) + (count > 1 ? ", on average" : ` on ${host}`),
    ...data.classes.map(({key, name}, kind) => times[kind] > 0 && {key, text: `${seconds(times[kind])} ${name}`}),
    culprit && `waits most for rank ${culprit.rank}: ${seconds(culprit.time)}`,
    link && `loses most on link ${link.name}: ${seconds(link.time)}`,
  ]);
}

function trafficChart(data, numbering, side) {
  const {cells, ranks_per_group: group} = data.traffic;
  const end = n => Math.min(n + group, numbering.count) - 0.5;
  const box = {x1: d => d.dst - 0.5, x2: d => end(d.dst), y1: d => d.src - 0.5, y2: d => end(d.src)};
  const axis = {
    domain: [-0.5, numbering.count - 0.5], labelArrow: false, labelAnchor: "center",
    ticks: numbering.ticks(0, numbering.count, numbering.count > 9999 ? 4 : 8), tickFormat: n => numbering.tick(n),
  };
  const most = Math.max(1, d3.max(cells, d => d.bytes));
  const plot = Plot.plot({
    width: side + 16, height: side, marginLeft: 52, marginRight: 4, marginTop: 4, marginBottom: 36, style: chartStyle,
    x: {...axis, label: "receiver"},
    y: {...axis, label: "sender", reverse: true},
    color: {type: "sqrt", domain: [0, most], interpolate: t => d3.interpolateBlues(0.12 + 0.88 * t)},
    marks: [
      Plot.rect(cells, {...box, fill: "bytes", shapeRendering: "crispEdges"}),
      Plot.frame({stroke: "var(--rule)"}),
      Plot.rect(cells, Plot.pointer({...box, stroke: "var(--late_sender)", strokeWidth: 2})),
    ],
  });
  const legend = plot.legend("color", {label: "bytes sent", width: side + 16, marginLeft: 52, marginRight: 4, ticks: 3, tickFormat: bytes, style: chartStyle});
  return [explain(plot, d => [
    `${numbering.name(d.src, group)} → ${numbering.name(d.dst, group)}`,
    `${bytes(d.bytes)} in ${d.messages.toLocaleString("en")} message${d.messages === 1 ? "" : "s"}`,
  ]), legend];
}

unpack(packed).then(data => {
  const numbering = new Numbering(data.jobs ?? []);
  const timeline = data.timeline && data.end > 0 ? new Timeline(data, numbering) : null;
  const ranks = document.getElementById("ranks"), traffic = document.getElementById("traffic");
  let drawnAt;
  const draw = () => {
    if (drawnAt === document.body.clientWidth) return;
    drawnAt = document.body.clientWidth;
    timeline?.resize();
    const side = Math.min(400, (traffic?.clientWidth ?? 300) - 16);
    if (data.end > 0) ranks.replaceChildren(rankChart(data, numbering, ranks.clientWidth, side + 28));
    traffic?.replaceChildren(...trafficChart(data, numbering, side));
  };
  draw();
  // Drawing may have brought a scroll bar.
  draw();
  addEventListener("resize", draw);
  document.body.dataset.ready = "";
});
