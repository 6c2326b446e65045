// What the timeline says of groups, jobs, messages and dates, and how the keys move in it.
"use strict";

const assert = require("node:assert/strict");
const {test} = require("node:test");
const {open, oddName} = require("./tab");

test("one rank's partners can be read among many ranks", async t => {
  const tab = await open(t, "ring");
  await tab.expect(".chart:has(#traffic) h2", "groups of 2");
  await tab.page.type(".chart input[name=rank]", "150\n");
  await tab.expect("#partners > :first-child", "Sends to 1 rank", "rank 151: 200 kB in 2 messages");
  await tab.expect("#partners > :last-child", "Receives from 1 rank", "rank 149: 200 kB");
  await tab.click("#partners a");
  await tab.expect("#alone", "rank 151 on");
});

test("a row of several ranks names and opens the one that matters", async t => {
  const tab = await open(t, "large");
  await tab.click("#lines a");
  assert.equal(await tab.content("#mark"), "rank 4321");
  assert.match(await tab.content("#rank-axis"), /\d+0–\d+9/);
  await tab.press("ArrowRight");
  await tab.expect("#tip", "ranks 4320–4359", "marked: rank 4321", "rank 4321 is on the critical path");
  assert.doesNotMatch(await tab.text("#tip"), /rank 4320/);
  await tab.press("Enter");
  await tab.expect("#alone", "rank 4321 on");
  await tab.press("Home");
  await tab.page.mouse.click(...await tab.point("#lanes", 0.9, 108.5 / 128), {count: 2});
  await tab.expect("#alone", "rank 4321 on");
});

test("the keys pan and zoom the rows", async t => {
  const tab = await open(t, "ring");
  const rows = async () => (await tab.content("#rank-axis")).match(/\d+/g);
  const firstAndLast = () => tab.page.$$eval("#rank-axis text", ticks => [ticks[0], ticks.at(-1)].map(tick => +tick.textContent.slice(5)));
  const all = await rows();
  await tab.page.focus("#lanes");
  await tab.press("]", "]", "]");
  assert.deepEqual(await firstAndLast(), [0, 24]);
  await tab.page.keyboard.down("Shift");
  await tab.press("ArrowDown", "ArrowDown");
  await tab.page.keyboard.up("Shift");
  assert.deepEqual(await firstAndLast(), [14, 38]);
  await tab.expect("#tip", "rank 14 on");
  await tab.press("[", "[", "[", "[");
  assert.deepEqual(await rows(), all);
});

test("the keys go on from a click, and forget a finding", async t => {
  const tab = await open(t, "stencil");
  for (const [leave, next] of [
    [async () => tab.page.mouse.click(...await tab.point("#lanes", 0.5, 11.5 / 16)), "rank 12 on"],
    [() => tab.click("#zoom-reset"), "rank 1 on"],
    [() => tab.page.evaluate(() => history.back()), "rank 1 on"],
  ]) {
    await tab.click("#lines a");
    await tab.press("ArrowDown");
    await tab.expect("#tip", "rank 6 on");
    await leave();
    await tab.drawn();
    await tab.page.focus("#lanes");
    await tab.press("ArrowDown");
    await tab.expect("#tip", next);
  }
});

test("a message that the view cuts keeps its slope, and does not arrive", async t => {
  const tab = await open(t, "hand-over", "#dates=3_5");
  const arrow = () => tab.page.$eval("#arrow", line => ({head: line.hasAttribute("marker-end"), from: line.y1.baseVal.value, to: line.y2.baseVal.value}));
  await tab.point("#lanes", 0.25, 0.5);
  // Rows are 56 pixels high. The message is halfway from row 0 to row 1 at 5 s.
  assert.deepEqual(await arrow(), {head: false, from: 28, to: 56});
  await tab.go("#dates=5_7");
  await tab.point("#lanes", 0.2, 0.5);
  assert.deepEqual(await arrow(), {head: true, from: 56, to: 84});
});

test("dates have the digits that the zoom calls for", async t => {
  const tab = await open(t, "sites");
  await tab.point("#lanes", 0.1, 0.2);
  await tab.expect("#tip", "from 0 s to 1,235 s");
  await tab.go("#dates=1234.56788_1234.56792");
  await tab.point("#lanes", 0.4, 0.2);
  await tab.expect("#tip", "from 1,234.56789 s to 1,234.5679 s");
});

test("a mark stands out from every class", async t => {
  const tab = await open(t, "hand-over", "#mark=5_6_2");
  const strokes = await tab.page.$$eval("#mark rect", boxes => boxes.map(box => [getComputedStyle(box).stroke, getComputedStyle(box).strokeWidth]));
  assert.deepEqual(strokes, [["rgb(255, 255, 255)", "6px"], ["rgb(24, 34, 47)", "2px"]]);
});

test("a tooltip goes with its chart", async t => {
  const tab = await open(t, "stencil");
  for (const [chart, leave] of [
    ["#lanes", () => tab.page.evaluate(() => scrollBy(0, 150))],
    ["#traffic", () => tab.page.evaluate(() => scrollTo(0, 0))],
    ["#traffic", () => tab.page.setViewport({width: 1200, height: 800})],
    ["#traffic", () => tab.go("#rank=3")],
    ["#traffic", () => tab.press("Escape")],
    ["#lanes", () => tab.press("Tab")],
  ]) {
    await tab.page.focus(chart);
    await tab.press("ArrowDown");
    assert.match(await tab.text("#tip"), /rank/, "before " + leave);
    await leave();
    await tab.drawn();
    assert.equal(await tab.text("#tip"), "", String(leave));
  }
  await tab.page.mouse.click(...await tab.point("#ranks [aria-label=rect]", 0.5, 0.5));
  await tab.drawn();
  assert(!(await tab.text("#tip")).includes("ends at"));
});

test("findings and axes name the job", async t => {
  const tab = await open(t, "jobs");
  await tab.expect("#findings", `The critical path, all in job 1, ${oddName}`);
  await tab.expect("#lines", "rank 1 of job 1".replaceAll(/ (?=\d)|(?<=of) /g, "\u00a0"));
  for (const chart of ["#axes", "#ranks", "#traffic"]) assert.match(await tab.content(chart), /job 1, .*job 2, /, chart);
});

test("a wait for a lock names its holder, and files have a class", async t => {
  const tab = await open(t, "lock-and-file");
  await tab.point("#lanes", 0.3, 0.4);
  await tab.expect("#tip", "win_lock · rank 1", "1.5 s late sender, for rank 0");
  await tab.point("#lanes", 0.7, 0.4);
  await tab.expect("#tip", "file_write · rank 1", "2 s io");
  await tab.expect("#findings .legend", "io 50%");
  await tab.expect(".factors", "files");
  assert.equal(await tab.page.$eval("#sites", table => [...table.rows].find(row => row.cells[0].textContent === "file_write").cells[5].textContent), "–");
});
