// Drives the pages of the sample traces in headless Chromium.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { launch, open } from "./browser.js";

/** @typedef {import("puppeteer-core").Page} Page */

const MARKUP = '</script><img src=x><!-- &lt; "a"; #b %%{c}%%';
const names = readdirSync("pages").filter((file) => file.endsWith(".html")).map((file) => file.slice(0, -5));
const browser = await launch();
after(() => browser.close());

/**
 * @param {string} title
 * @param {string} name
 * @param {(page: Page) => Promise<void>} body
 * @param {string} [scheme]
 */
function onPage(title, name, body, scheme) {
  test(title, async () => {
    const { page, problems } = await open(browser, name, scheme);
    await body(page);
    assert.deepEqual(problems, []);
    await page.close();
  });
}

/** @type {(page: Page, selector: string) => Promise<string[]>} */
const texts = (page, selector) => page.$$eval(selector, (all) => all.map((one) => one.textContent ?? ""));

/** @type {(page: Page, ...keys: import("puppeteer-core").KeyInput[]) => Promise<string>} */
async function positionAfter(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
  return (await texts(page, "#position"))[0];
}

for (const name of names) {
  onPage(`${name} reaches its last step, folded and unfolded`, name, async (page) => {
    assert.match(await positionAfter(page, "End"), /^Step (\d+) of \1 /);
    assert.match(await positionAfter(page, "a", "Home", "j"), /^Step 1 of /);
    assert.equal((await texts(page, ".current")).length, 1);
  });
}

onPage("the keyboard steps over folded calls, and through opened ones", "lost-wake", async (page) => {
  assert.equal(await positionAfter(page), "Step 12 of 22 · producer 1");
  assert.equal(await positionAfter(page, "Home", "ArrowLeft"), "Before the first step");
  assert.equal(await positionAfter(page, "ArrowRight"), "Step 4 of 22 · producer 2");
  assert.equal(await positionAfter(page, "r"), "Step 7 of 22 · owner");
  assert.equal(await positionAfter(page, "a", "ArrowUp"), "Step 6 of 22 · owner");
  assert.equal((await texts(page, ".row.step")).length, 22);
  assert.equal(await positionAfter(page, "End", "ArrowDown"), "Step 22 of 22 · owner");
});

onPage("a click shows that step's memory and source", "lost-wake", async (page) => {
  await page.click('[data-step="15"]');
  assert.deepEqual(await texts(page, ".changed :is(th, del, ins)"), ["gate[1]", "Live+Bound+Requested gen=1", "Live+Bound gen=1"]);
  assert.deepEqual(await texts(page, "#source .here"), ["120// line 120 of core/src/gate.rs"]);
  await page.click("#previous");
  assert.deepEqual(await texts(page, ".changed"), []);
});

onPage("an arrow joins a write to the read that missed it", "stale-read", async (page) => {
  const [arrow, write, read] = await Promise.all(
    ["#arrows .missed", '.step[data-step="4"] .box', '.step[data-step="8"] .box'].map((selector) =>
      page.$eval(selector, (found) => found.getBoundingClientRect().toJSON())),
  );
  assert.ok(Math.abs(arrow.right - write.left) < 3 && Math.abs(arrow.left - read.right) < 3);
  assert.ok(arrow.top > write.top && arrow.top < write.bottom && arrow.bottom > read.top && arrow.bottom < read.bottom);
  assert.match((await texts(page, "#detail .stale"))[0], /saw the initial value, missed w1/);
});

onPage("each delivery has an arrow from its send", "messages", async (page) => {
  assert.equal((await texts(page, "#arrows .saw")).length, 2);
});

onPage("stepping goes round a loop", "starvation", async (page) => {
  assert.equal(await positionAfter(page, "End", "j"), "Step 4 of 10 · producer 1");
});

onPage("markup in a trace stays text", "markup", async (page) => {
  assert.deepEqual(await texts(page, "img"), []);
  for (const selector of ["title", "h1", "#scenario", "#story", ".head", ".box", "#state", "#file", "#source", "#scenario-text"]) {
    assert.ok((await texts(page, selector))[0].includes(MARKUP), selector);
  }
});

onPage("the colours follow the system until they are switched", "lost-wake", async (page) => {
  const background = () => page.$eval("body", (body) => getComputedStyle(body).backgroundColor);
  assert.equal(await background(), "rgb(20, 23, 28)");
  await page.keyboard.press("t");
  assert.equal(await background(), "rgb(255, 255, 255)");
}, "dark");

writeFileSync("pages/mermaid-host.html", '<meta charset="utf-8"><script src="../node_modules/mermaid/dist/mermaid.min.js"></script>');
onPage("Mermaid draws every diagram, and shows markup as text", "mermaid-host", async (page) => {
  for (const name of names) {
    const diagram = JSON.stringify(readFileSync(`pages/${name}.mmd`, "utf8"));
    const shown = String(await page.evaluate(`mermaid.render("diagram", ${diagram}).then(({ svg }) =>
      [...new DOMParser().parseFromString(svg, "text/html").querySelectorAll("text")].map((t) => t.textContent).join(" "))`));
    assert.match(shown, /violated/, name);
    assert.equal(shown.includes(MARKUP), name === "markup", name);
  }
});
