// The flame graph, the call tree, and the profile by function and by line.
"use strict";

const assert = require("node:assert/strict");
const {test} = require("node:test");
const {open, oddName} = require("./tab");

// widths gives the percent of the graph that each frame with a name takes.
const widths = tab => tab.page.$$eval("#flame [data-node]:not(:empty)",
  frames => Object.fromEntries(frames.map(frame => [frame.textContent, Math.round(parseFloat(frame.style.width))])));

test("the flame graph weighs all time or the critical path, and zooms", async t => {
  const tab = await open(t, "paths");
  assert.deepEqual(await widths(tab), {"all ranks": 100, main: 100, step: 100, [oddName]: 45, flux: 15, mp_sum: 40, MPI_Barrier: 40});
  await tab.point("#flame", 0.8, 4.5 / 5);
  await tab.expect("#tip", "MPI_Barrier", "4 s with callees, 40% of all time", "100% wait in collective");
  await tab.click("input[value=critical]");
  assert.deepEqual(await widths(tab), {"all ranks": 100, main: 100, step: 100, [oddName]: 75, flux: 25});
  await tab.page.mouse.click(...await tab.point("#flame", 0.9, 3.5 / 4));
  await tab.page.reload();
  await tab.ready();
  assert.deepEqual(await widths(tab), {"all ranks": 100, main: 100, step: 100, flux: 100});
  await tab.expect("#tree tbody tr", "flux");
  assert.equal(await tab.page.evaluate(() => document.images.length), 0);
});

test("the keys walk the flame graph and the tree", async t => {
  const tab = await open(t, "paths");
  await tab.page.focus("#flame");
  await tab.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight");
  await tab.expect("#tip", "mp_sum");
  await tab.press("Enter");
  assert.equal((await widths(tab)).MPI_Barrier, 100);
  await tab.press("Home");
  await tab.page.focus("#tree");
  await tab.press("ArrowRight", "ArrowRight");
  await tab.expect("#tree [aria-selected]", "step", "10 s", "100%");
  await tab.press("ArrowLeft");
  assert(!(await tab.text("#tree")).includes("flux"));
  await tab.press("ArrowRight", "ArrowDown");
  await tab.expect("#tree [aria-selected]", oddName, "4.5 s\t4.5 s", "45%", "75%");
});

test("the profile is summed by function or by line, and finds a function", async t => {
  const tab = await open(t, "paths");
  await tab.expect("#functions tbody tr", oddName, "4.5 s\t75%\t4.5 s");
  await tab.sort("#functions", "with callees");
  await tab.expect("#functions tbody tr", "–\t–\t10 s");
  await tab.click("input[value=line]");
  await tab.expect("#source-lines", "chem.c:21\t3 s", "chem.c:22\t1.5 s");
  await tab.click("#source-lines a[data-function=flux]");
  await tab.expect("#found", "1 path: 15% of all time, 25% of the critical path");
  assert.equal(await tab.content("#flame [data-node]:not(.faint)"), "flux");
  await tab.resize(900);
  assert.deepEqual(await tab.overflowing(), []);
  assert.match(await tab.printedText(), /Call paths.*MPI_Barrier.*with callees.*MPI_Barrier.*Profile/);
});

test("of a large tree only a part is drawn, and all can be found", async t => {
  const tab = await open(t, "large-tree");
  assert(await tab.page.$eval("#calls", section => section.querySelectorAll("*").length) < 5000);
  await tab.page.type("#function", "small callees");
  await tab.expect("#found", "Found on");
  await tab.click("#all-calls");
  await tab.click("#tree tbody tr:last-child");
  await tab.expect("#tree tbody tr", "all ranks", "100%");
});

test("a narrow frame keeps the end of a qualified name", async t => {
  const tab = await open(t, "paths");
  const labels = await tab.page.evaluate(() => [400, 140, 60, 10].map(pixels => Flame.label("LAMMPS_NS::PPPM::compute", pixels)));
  assert.deepEqual(labels, ["LAMMPS_NS::PPPM::compute", "PPPM::compute", "compute", ""]);
});

test("a trace without paths has no empty charts", async t => {
  assert.equal(await (await open(t, "measured")).page.$("#calls"), null);
});
