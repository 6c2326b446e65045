// Tables and warnings: all can be sorted, and nothing is cut off.
"use strict";

const assert = require("node:assert/strict");
const {test} = require("node:test");
const {open} = require("./tab");

test("a profile is sorted before it is cut, by time lost too, and from its top", async t => {
  const tab = await open(t, "sites");
  assert(!(await tab.text("#sites")).includes("waiter"));
  await tab.page.$eval(".scroll:has(#sites)", box => box.scrollTop = 2000);
  await tab.sort("#sites", "lost");
  await tab.expect("#sites tbody tr", "waiter", "barrier", "250 ms");
  assert.deepEqual(await tab.page.$eval("#sites", table => [table.parentElement.scrollTop, table.tBodies[0].rows.length]), [0, 400]);
  await tab.sort("#sites", "site");
  await tab.expect("#sites tbody tr:nth-child(10)", "f10 ");
  await tab.sort("#sites", "site");
  await tab.expect("#sites tbody tr:nth-child(2)", "f1000 ");
});

test("every table sorts all of its list", async t => {
  const ring = await open(t, "ring");
  await ring.sort("#links", "link", "link");
  await ring.expect("#links tbody tr", "199");
  await ring.sort("#awaited", "rank", "rank");
  await ring.drawn();
  const ranks = await ring.page.$$eval("#awaited a", links => links.map(link => +link.textContent));
  assert(ranks.length === 8 && ranks.every((rank, i) => rank > 170 && !(rank <= ranks[i + 1])), String(ranks));
  const jobs = await open(t, "jobs");
  await jobs.sort("#jobs", "slowdown");
  await jobs.expect("#jobs tbody tr", "1.25 ×");
  assert.deepEqual(await jobs.page.$$eval("table:has(th):not(:has(th button))", tables => tables.map(table => table.id)), []);
});

test("every warning shows, on paper too", async t => {
  const tab = await open(t, "sites");
  assert(await tab.page.$eval("#caveats ul", list => list.scrollHeight <= list.clientHeight));
  await tab.page.addStyleTag({content: "main > :not(#caveats) { display: none }"});
  assert.match(await tab.printedText(), /warning 12 of 12/);
});

test("no column is cut off", async t => {
  for (const name of ["sites", "jobs", "versions"]) {
    const tab = await open(t, name);
    for (const width of [900, 1000]) {
      await tab.resize(width);
      assert.deepEqual(await tab.overflowing(), [], `${name} at ${width}`);
    }
  }
});
