// A tab of the browser that BROWSER names, which notes every console message, error and request.
"use strict";

const assert = require("node:assert/strict");
const {execFileSync} = require("node:child_process");
const {readFileSync} = require("node:fs");
const {after} = require("node:test");
const {pathToFileURL} = require("node:url");
const puppeteer = require("puppeteer-core");

function launch({dark = false} = {}) {
  const executablePath = process.env.BROWSER, timeout = 120_000;
  if (executablePath.includes("firefox")) {
    return puppeteer.launch({executablePath, timeout, browser: "firefox",
      extraPrefsFirefox: {"layout.css.prefers-color-scheme.content-override": dark ? 0 : 1, "network.dns.disabled": true}});
  }
  const args = ["--disable-gpu", "--disable-quic", "--disable-component-update", `--blink-settings=preferredColorScheme=${dark ? 0 : 1}`];
  return puppeteer.launch({executablePath, timeout, args: process.getuid?.() === 0 ? [...args, "--no-sandbox"] : args});
}

class Tab {
  faults = [];

  static async blank(browser) {
    const tab = new Tab();
    tab.page = await browser.newPage();
    tab.page.setDefaultTimeout(60_000);
    await tab.page.setViewport({width: 1280, height: 800});
    tab.page.on("console", message => tab.faults.push("console: " + message.text()));
    tab.page.on("pageerror", error => tab.faults.push("error: " + error.message));
    tab.page.on("request", request => {
      if (!/^(data:|about:|file:.*\.html)/.test(request.url())) tab.faults.push("request: " + request.url());
    });
    return tab;
  }

  // open shows a page until the end of a test, which fails if the page has logged or requested anything.
  static async open(test, browser, name, hash = "") {
    const tab = await Tab.blank(browser);
    test.after(async () => {
      await tab.page.close();
      assert.deepEqual(tab.faults, []);
    });
    await tab.page.goto(pathToFileURL(`${process.env.PAGES}/${name}.html`) + hash);
    if (await tab.page.$("#tip")) await tab.ready();
    return tab;
  }

  async ready() {
    await this.page.waitForSelector("body[data-ready]");
    await this.drawn();
  }

  drawn() {
    return this.page.evaluate(() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done()))));
  }

  text(selector) {
    return this.page.$eval(selector, e => e.hidden ? "" : e.innerText);
  }

  // content is the text of a drawing, which has no innerText.
  content(selector) {
    return this.page.$eval(selector, e => e.textContent);
  }

  async go(hash) {
    await this.page.evaluate(hash => new Promise(done => {
      addEventListener("hashchange", () => done());
      location.hash = hash;
    }), hash);
    await this.drawn();
  }

  async resize(width) {
    await this.page.setViewport({width, height: 800});
    await this.page.waitForFunction(width => innerWidth === width, {}, width);
    await this.drawn();
  }

  // overflowing names the page, and the tables, if they need scrolling sideways.
  overflowing() {
    return this.page.$$eval("html, .scroll", boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).map(box => box.firstElementChild.id || "page"));
  }

  // sort clicks on headings of a table.
  async sort(table, ...headings) {
    for (const heading of headings) {
      await this.page.$$eval(table + " th button", (buttons, heading) => buttons.find(button => button.textContent === heading).click(), heading);
    }
  }

  // expect waits a while for an element to hold some texts.
  async expect(selector, ...wants) {
    let text;
    for (let tries = 0; tries < 100; tries++) {
      text = await this.text(selector);
      if (wants.every(want => text.includes(want))) return;
      await this.drawn();
    }
    assert.fail(`${selector} lacks one of ${JSON.stringify(wants)}:\n${text}`);
  }

  // point moves the mouse to fractions of an element's width and height.
  async point(selector, right, down) {
    const box = await this.page.$eval(selector, e => {
      const {top, bottom} = e.getBoundingClientRect();
      if (top < 0 || bottom > innerHeight) scrollBy(0, (top + bottom - innerHeight) / 2);
      return e.getBoundingClientRect().toJSON();
    });
    const at = [Math.round(box.x + right * box.width), Math.round(box.y + down * box.height)];
    await this.drawn();
    await this.page.mouse.move(...at);
    await this.drawn();
    return at;
  }

  async click(selector) {
    await this.page.click(selector);
    await this.drawn();
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
    await this.drawn();
  }

  // colour returns the pixel at fractions of the timeline's width and height.
  colour(right, down) {
    return this.page.$eval("#lanes", (canvas, right, down) => {
      const copy = new OffscreenCanvas(1, 1).getContext("2d");
      copy.drawImage(canvas, -Math.floor(right * canvas.width), -Math.floor(down * canvas.height));
      const [r, g, b, alpha] = copy.getImageData(0, 0, 1, 1).data;
      return alpha ? "#" + [r, g, b].map(byte => byte.toString(16).padStart(2, "0")).join("") : "clear";
    }, right, down);
  }

  async printedText() {
    return execFileSync("pdftotext", ["-", "-"], {input: await this.page.pdf({format: "a4"}), encoding: "utf8"}).normalize("NFKC").replaceAll(/\s+/g, " ");
  }

  // print returns a function that gives the columns in which a colour is on the printed pages, as fractions of their width.
  async print() {
    const pages = execFileSync("pdftoppm", ["-r", "72", "-"], {input: await this.page.pdf({format: "a4"}), maxBuffer: 1 << 28});
    const pixels = [];
    for (let at = 0; at < pages.length;) {
      const [header, width, height] = /^P6\s(\d+) (\d+)\s255\s/.exec(pages.toString("latin1", at, at + 30));
      at += header.length;
      pixels.push({width, data: pages.subarray(at, at += 3 * width * height)});
    }
    return colour => pixels.flatMap(({width, data}) => {
      const wanted = Buffer.from(colour.slice(1), "hex"), columns = [];
      for (let i = 0; i < data.length; i += 3) {
        if (wanted.every((byte, k) => Math.abs(data[i + k] - byte) < 4)) columns.push(i / 3 % width / width);
      }
      return columns;
    });
  }
}

let browser;
const shared = () => browser ??= launch();
after(async () => (await browser)?.close());

const open = async (test, name, hash) => Tab.open(test, await shared(), name, hash);
const oddName = readFileSync(process.env.PAGES + "/name.txt", "utf8");

module.exports = {launch, open, oddName, shared, Tab};
