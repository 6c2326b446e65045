// The report as a whole.
"use strict";

const assert = require("node:assert/strict");
const {writeFileSync} = require("node:fs");
const {createServer} = require("node:http");
const {test} = require("node:test");
const {launch, open, oddName, shared, Tab} = require("./tab");

const colours = {compute: "#a9c8e8", darkCompute: "#3f6790", lateSender: "#f2994a", contention: "#d94f5f", path: "#18222f"};

test("a tab notes every kind of fault", async () => {
  const server = createServer((_, response) => response.end());
  await new Promise(listening => server.listen(0, "127.0.0.1", listening));
  const tab = await Tab.blank(await shared()), path = process.env.PAGES + "/faulty.html";
  writeFileSync(path, `<img src="http://127.0.0.1:${server.address().port}/"><script>console.error("oh"); undefined.x</script>`);
  await tab.page.goto("file://" + path);
  await tab.drawn();
  await tab.page.close();
  server.close();
  for (const kind of ["request: ", "console: oh", "error: "]) assert(tab.faults.some(fault => fault.startsWith(kind)), kind);
});

test("the timeline shows classes, places and messages", async t => {
  const tab = await open(t, "hand-over");
  await tab.expect("#window", "0 s to 8 s");
  const got = await Promise.all([[0.25, 0.05], [0.25, 1 / 6], [0.25, 0.5], [0.9, 0.9]].map(at => tab.colour(...at)));
  assert.deepEqual(got, [colours.compute, colours.path, colours.lateSender, "clear"]);
  await tab.point("#lanes", 0.25, 0.1);
  await tab.expect("#tip", "compute · rank 0 on n0", "4 s compute", "n.txt:2", "n.c:42", "on the critical path");
  await tab.point("#lanes", 0.25, 0.5);
  await tab.expect("#tip", "recv · rank 1 on n1", "4 s late sender, for rank 0", "message of 1 MB from rank 0 to rank 1, sent at 4 s, done at 6 s");
  assert(!(await tab.text("#tip")).includes("critical"));
  const [x1, y1, x2, y2] = await tab.page.$eval("#arrow", line => ["x1", "y1", "x2", "y2"].map(end => +line.getAttribute(end)));
  assert(x1 < x2 && y1 < y2, "the arrow runs from the sender to the receiver");
  await tab.point("#lanes", 0.7, 0.9);
  await tab.expect("#tip", "1 s contention on link n0 uplink");
  await tab.click("#show-path");
  assert.equal(await tab.colour(0.25, 1 / 6), colours.compute);
});

test("the view survives back, reload, resize and a shared link", async t => {
  const tab = await open(t, "hand-over");
  await tab.click("#zoom-in");
  await tab.expect("#window", "2 s to 6 s");
  const [x, y] = await tab.point("#lanes", 0.75, 0.5);
  await tab.page.mouse.down();
  await tab.page.mouse.move(x / 20, y, {steps: 3});
  await tab.page.mouse.up();
  await tab.expect("#window", "4 s to 8 s");
  await tab.page.waitForFunction(() => location.hash.includes("_8"));
  const hash = await tab.page.evaluate(() => location.hash);
  await tab.page.setViewport({width: 700, height: 800});
  await tab.expect("#window", "4 s to 8 s");
  await tab.page.reload();
  await tab.ready();
  await tab.expect("#window", "4 s to 8 s");
  await tab.click("#zoom-reset");
  await tab.expect("#window", "0 s to 8 s");
  await tab.page.evaluate(() => history.back());
  await tab.expect("#window", "4 s to 8 s");
  await (await open(t, "hand-over", hash)).expect("#window", "4 s to 8 s");
  await (await open(t, "hand-over", "#dates=x_-1e99&rank=9&rows=5_1&mark=1&sort-sites=99_1")).expect("#alone", "no rank 9");
});

test("the wheel zooms", async t => {
  const tab = await open(t, "hand-over");
  await tab.point("#lanes", 0.5, 0.5);
  await tab.page.mouse.wheel({deltaY: -300});
  await tab.page.waitForFunction(() => location.hash.includes("dates"));
  assert(!(await tab.text("#window")).startsWith("0 s"));
});

test("a costly line is marked, and scrolled to", async t => {
  const tab = await open(t, "hand-over");
  await tab.page.setViewport({width: 1280, height: 400});
  await tab.click("#lines tr:nth-child(2) a");
  await tab.expect("#window", "4 s to 8 s");
  const [mark, lanes] = await Promise.all(["#mark rect", "#lanes"].map(s => tab.page.$eval(s, e => e.getBoundingClientRect().toJSON())));
  assert(mark.top >= 0 && mark.bottom <= 400, "it is in the window");
  assert(Math.abs((mark.x - lanes.x) / lanes.width - 0.5) < 0.02 && Math.abs((mark.y - lanes.y) / lanes.height - 1 / 3) < 0.03);
});

test("the keyboard reaches everything", async t => {
  const tab = await open(t, "stencil");
  const tabTo = async id => {
    for (let presses = 0; await tab.page.evaluate(() => document.activeElement.id) !== id; presses++) {
      assert(presses < 40, id + " takes no focus");
      await tab.page.keyboard.press("Tab");
    }
  };
  await tabTo("lanes");
  await tab.press("ArrowDown", "ArrowDown");
  await tab.expect("#tip", "rank 2 on node-2");
  const [tip, whole] = [await tab.text("#tip"), await tab.text("#window")];
  await tab.press("ArrowRight");
  assert.notEqual(await tab.text("#tip"), tip);
  await tab.press("+");
  assert.notEqual(await tab.text("#window"), whole);
  await tab.press("Enter");
  await tab.expect("#alone", "rank 2 on node-2");
  await tab.press("Home");
  await tab.expect("#window", whole);
  await tabTo("traffic");
  await tab.press("ArrowRight");
  await tab.expect("#tip", "rank 0 → rank 1", "messages");
});

test("the arrows stop at either end of a rank", {timeout: 60_000}, async t => {
  const tab = await open(t, "hand-over");
  await tab.page.focus("#lanes");
  await tab.press("ArrowDown", ...Array(8).fill("ArrowRight"));
  await tab.expect("#tip", "compute · rank 1", "2 s compute");
  await tab.press(...Array(8).fill("ArrowLeft"));
  await tab.expect("#tip", "recv · rank 1", "4 s late sender");
});

test("the profile sorts, and has measured beside predicted", async t => {
  const tab = await open(t, "measured");
  await tab.expect("#lines tr", `compute before ${oddName} force (md.c:7) in ${oddName} loop`);
  await tab.expect("#sites tbody tr", "force (md.c:7)", "compute", "2 s");
  await tab.click("input[value=region]");
  await tab.expect("#regions", oddName + " loop", "3 s");
  assert.equal(await tab.text("[data-by=site]"), "");
  await tab.click("input[value=site]");
  await tab.expect("#by-site tbody tr", "barrier at output (io.c:9)", "1.5 s");
  await tab.page.focus("#sites th:nth-child(6) button");
  await tab.press("Enter", "Enter");
  await tab.expect("#sites tbody tr", "output (io.c:9)", "compute", "500 ms");
  await tab.page.reload();
  await tab.ready();
  await tab.expect("#sites tbody tr", "output (io.c:9)", "compute", "500 ms");
});

test("one rank of thousands is found, and no mean hides it", async t => {
  const tab = await open(t, "large");
  await tab.expect("#grain", "the mean of 40 ranks");
  await tab.expect("#bar-grain", "the one of them that computes most");
  const heights = await tab.page.$$eval("#ranks [aria-label=rect] rect", bars => bars.map(bar => +bar.getAttribute("height")).filter(Boolean));
  assert(Math.abs(Math.max(...heights) / Math.min(...heights) - 3) < 0.01);
  await tab.page.type("#find", "4321\n");
  await tab.expect("#alone", "rank 4321 on n4321", "15 ms compute");
  assert.equal(await tab.colour(0.9, 0.9), colours.compute);
  await tab.page.evaluate(() => location.hash = "rank=4322");
  await tab.expect("#alone", "rank 4322 on n4322", "5 ms compute");
  await tab.drawn();
  assert.deepEqual([await tab.colour(0.2, 0.9), await tab.colour(0.9, 0.9)], [colours.compute, "clear"]);
});

test("the charts describe what is under the pointer", async t => {
  const tab = await open(t, "stencil");
  await tab.point("#ranks [aria-label=rect]", 6.5 / 16, 0.5);
  await tab.expect("#tip", "rank 6 on node-6", "compute", "waits most for rank 5");
  await tab.point("#traffic [aria-label=frame]", 6.5 / 16, 5.5 / 16);
  await tab.expect("#tip", "rank 5 → rank 6", "messages");
  await tab.point("#traffic [aria-label=frame]", 11.5 / 16, 5.5 / 16);
  await tab.expect("#tip", "rank 5 → rank 11", "no message");
  await tab.click("#awaited a");
  await tab.expect("#alone", "rank 5 on node-5");
  assert.doesNotMatch(await tab.text("main"), /\d [fazy]s\b/);
});

test("jobs are told apart, and names stay text", async t => {
  const tab = await open(t, "jobs");
  await tab.expect("header", oddName);
  await tab.expect("#jobs tbody tr:nth-child(2)", oddName, "1.25 ×");
  await tab.expect("#awaited", oddName + "0");
  await tab.expect("#links", oddName);
  assert.equal((await tab.page.$$("#job-borders line")).length, 1);
  await tab.point("#lanes", 0.25, 0.55);
  await tab.expect("#tip", `rank 0 of job 2, ${oddName} on ${oddName}3`, oddName + ".txt:2", ".c:42");
  await tab.page.type("#find", "2:1\n");
  await tab.expect("#alone", "rank 1 of job 2");
  assert.equal(await tab.page.evaluate(() => document.images.length), 0);
});

test("a narrow window needs no scrolling sideways", async t => {
  for (const name of ["stencil", "measured", "jobs", "versions"]) {
    const tab = await open(t, name);
    await tab.resize(380);
    assert(await tab.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), name);
  }
});

test("dark mode is dark, and paper is whole and light", async t => {
  const dark = await launch({dark: true}), tab = await Tab.open(t, dark, "hand-over");
  t.after(() => dark.close());
  assert.equal(await tab.colour(0.25, 0.05), colours.darkCompute);
  assert.equal(await tab.page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(15, 20, 26)");
  await tab.page.addStyleTag({content: "#findings, #profile, main > .columns { visibility: hidden }"});
  const columnsOf = await tab.print();
  assert.equal(columnsOf(colours.darkCompute).length, 0);
  assert(columnsOf(colours.contention).some(column => column < 0.5), "the key has its colours");
  // Rank 1 computes for the last quarter of the run, which ends near the right edge.
  const computing = columnsOf(colours.compute), last = computing.reduce((a, b) => Math.max(a, b));
  assert(last > 0.85 && last < 0.995 && computing.some(column => column > 0.6 && column < 0.8), "the timeline ends at " + last);
});

test("there may be little to show", async t => {
  await (await open(t, "idle")).expect("main", "The run takes no time", "No message is sent");
  await (await open(t, "empty")).expect("header", "0 ranks");
  await (await open(t, "no-timeline", "#rank=5")).expect("#alone", "rank 5 on node-5");
});
