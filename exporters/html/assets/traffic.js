// The matrix of who sends how much to whom.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

/** @type {(data: Data, numbering: Numbering, side: number) => void} */
function drawTraffic(data, numbering, side) {
  const cells = data.traffic.cells ?? [], group = data.traffic.ranks_per_group, box = element("traffic");
  const end = (/** @type {number} */ n) => Math.min(n + group, numbering.count) - 0.5;
  const axis = {
    domain: [-0.5, numbering.count - 0.5], labelArrow: false, labelAnchor: /** @type {const} */ ("center"),
    ticks: numbering.ticks(0, numbering.count, numbering.count > 999 ? 4 : 8), tickFormat: (/** @type {number} */ n) => numbering.tick(n),
  };
  const borders = numbering.borders().map(n => n - 0.5), unit = borders.length ? " (job:rank)" : "";
  const plot = Plot.plot({
    width: side + 16, height: side, marginLeft: 52, marginRight: 4, marginTop: borders.length ? 20 : 4, marginBottom: 36, style: chartStyle,
    x: {...axis, label: "receiver" + unit},
    y: {...axis, label: "sender" + unit, reverse: true},
    color: {type: "sqrt", domain: [0, Math.max(10, d3.max(cells, d => d.bytes) ?? 0)], range: [colourOf("little"), colourOf("much")]},
    marks: [
      Plot.rect(cells, {x1: d => d.dst - 0.5, x2: d => end(d.dst), y1: d => d.src - 0.5, y2: d => end(d.src), fill: "bytes", shapeRendering: "crispEdges"}),
      Plot.frame({stroke: "var(--edge)"}),
      Plot.ruleX(borders, {stroke: "var(--ink)"}),
      Plot.ruleY(borders, {stroke: "var(--ink)"}),
      jobNames(numbering, side - 40),
    ],
  });
  const legend = plot.legend("color", {label: "bytes sent", width: side + 16, marginLeft: 52, marginRight: 4, ticks: 3, tickFormat: bytes, style: chartStyle});
  box.replaceChildren(plot, legend ?? "");

  const [x, y] = /** @type {import("@observablehq/plot").Scale[]} */ ([plot.scale("x"), plot.scale("y")]);
  // The first is the halo.
  const outline = d3.select(plot).append("g").attr("class", "outline").selectAll("rect").data([0, 1]).enter().append("rect");
  const leave = () => tip.hide(box);
  /** @type {(src: number, dst: number) => void} */
  const point = (src, dst) => {
    if (Math.min(src, dst) < 0 || Math.max(src, dst) >= numbering.count) return leave();
    const [left, top] = [x.apply(dst - 0.5), y.apply(src - 0.5)];
    outline.attr("x", left).attr("y", top).attr("width", x.apply(end(dst)) - left).attr("height", y.apply(end(src)) - top);
    const cell = cells.find(d => d.src === src && d.dst === dst), {right = 0, bottom = 0} = outline.node()?.getBoundingClientRect() ?? {};
    tip.show(box, {clientX: right, clientY: bottom}, [
      `${numbering.name(src, group)} → ${numbering.name(dst, group)}`,
      cell ? `${bytes(cell.bytes)} in ${counted(cell.messages, "message")}` : "no message",
    ], () => outline.attr("width", 0));
  };
  const groupOf = (/** @type {number} */ n) => n > numbering.count - 0.5 ? Infinity : Math.floor((n + 0.5) / group) * group;
  const under = (/** @type {MouseEvent} */ event) => {
    const [across, down] = d3.pointer(event, plot);
    return /** @type {Range2} */ ([groupOf(y.invert?.(down)), groupOf(x.invert?.(across))]);
  };
  box.onpointermove = event => point(...under(event));
  box.onpointerleave = box.onblur = leave;
  // The keys go on from the latest click.
  let [src, dst] = [0, 0];
  box.onclick = event => [src, dst] = under(event);
  box.onkeydown = event => {
    const arrow = arrowOf(event), last = groupOf(numbering.count - 1);
    if (!arrow) return;
    event.preventDefault();
    dst = clamp(dst + arrow[0] * group, 0, last);
    src = clamp(src + arrow[1] * group, 0, last);
    box.scrollIntoView({block: "nearest"});
    point(src, dst);
  };
}
