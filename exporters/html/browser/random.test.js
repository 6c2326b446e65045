// Seeded runs of random keys and clicks. SEED and STEPS give other and longer ones.
"use strict";

const assert = require("node:assert/strict");
const {test} = require("node:test");
const {open} = require("./tab");

const keys = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Enter", "Home", "Escape", "Backspace", "+", "-", "]", "[", " ", "1", ":"];
const targets = "#lanes, #labels, #flame, #tree, #traffic, #ranks, input, button, a[href]";
const steps = Number(process.env.STEPS ?? 40);

// A linear congruential generator, as Math.random takes no seed.
function generator(state) {
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

async function wander(tab, random) {
  const pick = list => list[Math.floor(random() * list.length)], {mouse, keyboard} = tab.page;
  // The charts and each kind of control are equally likely, however many links there are.
  const at = await tab.page.evaluate((kind, which, right, down) => {
    const shown = [...document.querySelectorAll(kind)].filter(e => e.checkVisibility()), target = shown[Math.floor(which * shown.length)];
    target?.scrollIntoView({block: "center"});
    const box = target?.getBoundingClientRect();
    return box && [box.x + right * box.width, box.y + down * box.height].map((at, i) => Math.round(Math.max(1, Math.min(at, (i ? innerHeight : innerWidth) - 2))));
  }, pick(targets.split(", ")), random(), random(), random());
  if (!at) return;
  await pick([
    () => mouse.click(...at),
    () => mouse.click(...at),
    () => mouse.click(...at, {count: 2}),
    () => mouse.move(...at).then(() => mouse.wheel({deltaY: pick([-900, -120, 120, 900])})),
    () => mouse.move(...at).then(() => mouse.down()).then(() => mouse.move(Math.ceil(at[0] * random()), at[1])).then(() => mouse.up()),
  ])();
  const isShifted = random() < 0.2;
  if (isShifted) await keyboard.down("Shift");
  for (let presses = 0; presses < 4; presses++) await keyboard.press(pick(keys));
  if (isShifted) await keyboard.up("Shift");
}

for (const [i, name] of ["jobs", "large", "large-tree"].entries()) {
  test(`random keys and clicks neither hang nor log an error: ${name}`, {timeout: 60_000 + 2000 * steps}, async t => {
    const tab = await open(t, name), random = generator(Number(process.env.SEED ?? 1) * 1000 + i);
    const seen = new Set();
    for (let step = 0; step < steps; step++) {
      await wander(tab, random);
      seen.add(await tab.page.evaluate(() => address.text()));
    }
    await tab.drawn();
    assert(seen.size > steps / 10, "the run has changed the view");
    assert.doesNotMatch(await tab.text("body"), /NaN|undefined|Infinity/);
  });
}

test("a key that is held down does not flood the history", async t => {
  const tab = await open(t, "hand-over");
  await tab.page.evaluate(() => {
    for (let presses = 0; presses < 300; presses++) document.getElementById("show-path").click();
    document.getElementById("zoom-in").click();
  });
  await tab.page.waitForFunction(() => location.hash === "#dates=2_6");
});
