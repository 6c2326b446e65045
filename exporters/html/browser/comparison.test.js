// The page that sets two runs side by side.
"use strict";

const assert = require("node:assert/strict");
const {test} = require("node:test");
const {open, oddName} = require("./tab");

test("a comparison says which side is faster, why and where, and tells close times apart", async t => {
  const tab = await open(t, "versions");
  await tab.expect("h1", "B is faster than A");
  await tab.expect(".sides > :first-child", "/before", "1.194 s", "the mean of 2 runs", "3 hosts");
  await tab.expect(".sides > :last-child", "/after", "1.191 s", "4 hosts");
  await tab.expect("#by-rank", "rank 0\t1.194 s\t1.191 s");
  await tab.expect("#cause", "Foam_", "-3.2 ms");
});

test("neither an absent rank nor noise is a gain or a loss", async t => {
  const tab = await open(t, "versions");
  const rows = await tab.page.$$eval("#by-rank tbody tr", rows => rows.map(row => [row.cells[0].textContent, row.cells[3].classList[2]]));
  assert.deepEqual(rows.sort(), [["rank 0", "better"], ["rank 1", "muted"]]);
  await tab.expect(".absent", "1 rank that only A has");
});

test("the error of a prediction is no gain", async t => {
  const tab = await open(t, "comparison");
  await tab.expect("main", "The prediction is 30% shorter than the measured time", "barrier at output (io.c:9)", oddName);
  assert.equal((await tab.page.$$(".better, .worse")).length, 0);
});
