// Drives the pages of the sample traces in a headless browser.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { isFirefox, launch, newTab, open } from "./browser.js";

/** @typedef {import("puppeteer-core").Page} Page */

const MARKUP = '</script><img src=x><!-- &lt; "a"; #b %%{c}%%';
/** @type {[number, number][]} */
const SMALL_SCREENS = [[390, 700], [500, 800], [640, 800], [1366, 650]];
const names = readdirSync("pages").filter((file) => file.endsWith(".mmd")).map((file) => file.slice(0, -4));
const browser = await launch();
after(() => browser.close());
const tab = await newTab(browser);

/**
 * @param {string} title
 * @param {string} name
 * @param {(page: Page) => Promise<void>} body
 * @param {import("./browser.js").Visit} [visit]
 */
function onPage(title, name, body, visit) {
  test(title, async () => {
    await open(tab.page, name, visit);
    await body(tab.page);
    assert.deepEqual(tab.problems.splice(0), []);
  });
}

/** @type {(page: Page, selector: string) => Promise<string[]>} */
const texts = (page, selector) => page.$$eval(selector, (all) => all.map((one) => one.textContent ?? ""));

/** @type {(page: Page, ...keys: import("puppeteer-core").KeyInput[]) => Promise<string>} */
async function positionAfter(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
  return (await texts(page, "#position"))[0];
}

/**
 * The selectors whose element is scrolled away or covered, judged by its first few pixels.
 * @type {(page: Page, ...selectors: string[]) => Promise<string[]>}
 */
const outOfSight = (page, ...selectors) => page.evaluate((all) => all.filter((selector) => {
  const target = document.querySelector(selector);
  if (!target) return false;
  const { left, top } = target.getBoundingClientRect();
  return !target.contains(document.elementFromPoint(left + 6, top + 8));
}), selectors);

/** @type {(page: Page, selector: string) => Promise<boolean>} */
const isOff = (page, selector) => page.$eval(selector, (button) => button.hasAttribute("disabled"));

for (const name of names) {
  onPage(`${name} fits small screens, and reaches its last step`, name, async (page) => {
    for (const [width, height] of SMALL_SCREENS) {
      await page.setViewport({ width, height });
      await page.evaluate(() => new Promise(requestAnimationFrame));
      const parts = ["h1", "#next", ".current .number", ".current .box", "#source-panel:not([hidden]) .marked"];
      assert.deepEqual(await outOfSight(page, ...parts), [], `${width} × ${height}`);
    }
    assert.match(await positionAfter(page, "End"), /^Step (\d+) of \1 /);
    assert.match(await positionAfter(page, "a", "Home", "j"), /^Step 1 of /);
    assert.equal((await texts(page, ".current")).length, 1);
  }, { size: SMALL_SCREENS[0] });
}

onPage("a phone shows the first lane beside the last", "ring", async (page) => {
  await page.keyboard.press("End");
  assert.equal(await page.$eval("#timeline", (timeline) => timeline.scrollWidth - timeline.clientWidth), 0);
}, { size: [390, 700] });

onPage("a page opens at the line to fix, and names it in the header", "ring", async (page) => {
  assert.equal(await positionAfter(page), "Step 3 of 6 · producer");
  assert.deepEqual(await texts(page, "#telling"), ["Look at src/lib.rs:31 (step 3)"]);
  assert.deepEqual(await texts(page, "#source .here"), ["31// line 31 of src/lib.rs"]);
  assert.deepEqual(await texts(page, "#detail .remark"), ["cure: Release"]);
  assert.deepEqual(await texts(page, "h1"), ["Property fifo is violated: pop gave 0, not 7."]);
});

onPage("a failed assertion shows its source", "early-store", async (page) => {
  assert.deepEqual(await texts(page, "#failure-panel:not([hidden]) h2"), ["It fails at src/lib.rs:13"]);
  assert.deepEqual(await texts(page, "#failure .marked"), ["13// line 13 of src/lib.rs"]);
});

onPage("a trace with no failed assertion has no panel for one", "overwrite", async (page) => {
  assert.deepEqual(await texts(page, "#failure-panel:not([hidden])"), []);
});

onPage("a planted fault says what it does at its line", "overwrite", async (page) => {
  assert.match((await texts(page, "#source-note"))[0], /arm-overwrites-request changes this line.*: Relaxed store gate\[1\]/);
});

onPage("a step without a line shows the last one of its thread, and says so", "lost-wake", async (page) => {
  assert.deepEqual(await texts(page, "#source-note"), ["This step has no line. This is the line of step 21."]);
  assert.deepEqual(await texts(page, "#source .here"), []);
}, { hash: "#step=22" });

onPage("the address holds the step, also one that is folded away", "lost-wake", async (page) => {
  assert.equal(await positionAfter(page), "Step 9 of 22 · producer 1");
  assert.deepEqual(await texts(page, ".current .number"), ["9"]);
  await page.keyboard.press("j");
  await page.reload();
  assert.equal(await positionAfter(page), "Step 10 of 22 · producer 1");
  await page.click('[data-step="11"]');
  await page.reload();
  assert.equal(await positionAfter(page), "Step 12 of 22 · producer 1");
  assert.equal((await texts(page, ".row.step")).length, 22);
}, { hash: "#step=9" });

onPage("an address of no step opens the usual one", "ring", async (page) => {
  assert.equal(await positionAfter(page), "Step 3 of 6 · producer");
}, { hash: "#step=7" });

onPage("step numbers in the story, and the boxes of calls, can be clicked", "lost-wake", async (page) => {
  await page.click('#story a[href="#step=15"]');
  await page.waitForSelector('.current[data-step="14"]');
  await page.click(".enter .box");
  assert.equal(await positionAfter(page), "Step 5 of 22 · owner");
  await page.click(".return .box");
  assert.equal(await positionAfter(page), "Step 4 of 22 · producer 2");
});

onPage("the keyboard steps over folded calls, and through opened ones", "lost-wake", async (page) => {
  assert.equal(await positionAfter(page), "Step 7 of 22 · owner");
  assert.equal(await positionAfter(page, "Home", "ArrowLeft"), "Before the first step");
  assert.deepEqual([await isOff(page, "#previous"), await isOff(page, "#next")], [true, false]);
  assert.equal(await positionAfter(page, "ArrowRight"), "Step 4 of 22 · producer 2");
  assert.equal(await positionAfter(page, "r"), "Step 7 of 22 · owner");
  assert.equal(await positionAfter(page, "a", "ArrowUp"), "Step 6 of 22 · owner");
  assert.equal((await texts(page, ".row.step")).length, 22);
  assert.equal(await positionAfter(page, "End", "ArrowDown"), "Step 22 of 22 · owner");
  assert.deepEqual([await isOff(page, "#previous"), await isOff(page, "#next")], [false, true]);
});

onPage("a click shows that step's memory and source", "lost-wake", async (page) => {
  await page.click('[data-step="15"]');
  assert.deepEqual(await texts(page, ".changed :is(th, del, ins)"), ["gate[1]", "Live+Bound+Requested gen=1", "Live+Bound gen=1"]);
  assert.deepEqual(await texts(page, "#source .here"), ["120// line 120 of core/src/gate.rs"]);
  await page.click("#previous");
  assert.deepEqual(await texts(page, ".changed"), []);
});

onPage("an arrow joins a write to the read that missed it", "stale-read", async (page) => {
  // Firefox adds a margin for the stroke to a shape's client rectangle, but not to its own box.
  const arrow = await page.$eval("g.missed", (group) => {
    const { x, y, width, height } = group.getBBox();
    const frame = group.ownerSVGElement?.getBoundingClientRect() ?? new DOMRect();
    return new DOMRect(frame.x + x, frame.y + y, width, height).toJSON();
  });
  const [write, read] = await Promise.all([4, 8].map((step) =>
    page.$eval(`.step[data-step="${step}"] .box`, (box) => box.getBoundingClientRect().toJSON())));
  assert.ok(Math.abs(arrow.right - write.left) < 3 && Math.abs(arrow.left - read.right) < 3);
  assert.ok(arrow.top > write.top && arrow.top < write.bottom && arrow.bottom > read.top && arrow.bottom < read.bottom);
  await page.click('.step[data-step="8"]');
  assert.match((await texts(page, "#detail .remark"))[0], /saw the initial value, missed w1/);
});

onPage("each delivery has an arrow from its send", "messages", async (page) => {
  assert.equal((await texts(page, "#arrows .saw")).length, 2);
  assert.deepEqual(await texts(page, "#scenario-text span"), ["1", "2"]);
});

onPage("an unlock has an arrow to the next lock, and a lock has no value", "deadlock", async (page) => {
  assert.equal((await texts(page, "#arrows .handover")).length, 1);
  assert.deepEqual(await texts(page, "#state tr"), []);
});

onPage("a store that lands early leaves memory as it was", "early-store", async (page) => {
  assert.deepEqual(await texts(page, "#state tr"), ["x1", "y1"]);
  assert.equal((await texts(page, "#arrows .handover")).length, 2);
}, { hash: "#step=5" });

onPage("stepping goes round a loop, and back round it", "starvation", async (page) => {
  assert.equal(await positionAfter(page, "End", "j"), "Step 4 of 10 · producer 1");
  assert.equal(await positionAfter(page, "k"), "Step 10 of 10 · owner");
  assert.equal(await isOff(page, "#next"), false);
});

onPage("a long trace keeps few rows on the page, and all can be reached", "long", async (page) => {
  assert.equal(await positionAfter(page), "Step 20003 of 20006 · producer");
  assert.equal(await positionAfter(page, "a", "Home", "j"), "Step 1 of 20006 · consumer");
  await page.click("#later");
  assert.equal(await positionAfter(page), "Step 68 of 20006 · consumer");
  assert.deepEqual(await outOfSight(page, ".current .box"), []);
  assert.ok((await texts(page, ".row")).length < 300);
});

onPage("Tab reaches every control, and the list names its current step", "ring", async (page) => {
  const reached = [];
  while (reached.at(-1) !== "panels" && reached.length < 40) {
    await page.keyboard.press("Tab");
    reached.push(await page.evaluate(() => document.activeElement?.id));
  }
  const controls = ["previous", "next", "race", "unfold", "theme", "help", "rows", "panels"];
  assert.deepEqual(reached.filter((id) => controls.includes(id ?? "")), controls);
  const active = await page.$eval("#rows", (list) => list.getAttribute("aria-activedescendant"));
  assert.match((await texts(page, `#${active}[aria-selected="true"]`))[0], /^3 producer: store tail/);

  await page.focus("#help");
  await page.keyboard.press("Enter");
  assert.deepEqual(await texts(page, ":popover-open kbd"), ["→", "↓", "j", "←", "↑", "k", "Home", "End", "r", "a", "t"]);
});

onPage("axe finds nothing in the way of a screen reader, in light or dark", "starvation", async (page) => {
  await page.evaluate(readFileSync("node_modules/axe-core/axe.min.js", "utf8"));
  for (const scheme of ["light", "dark"]) {
    const found = await page.evaluate(`axe.run().then(({ violations }) =>
      violations.map(({ id, nodes }) => id + ": " + nodes.map((node) => node.target)))`);
    assert.deepEqual(found, [], scheme);
    await page.keyboard.press("t");
  }
});

onPage("markup in a trace stays text", "markup", async (page) => {
  assert.deepEqual(await texts(page, "img"), []);
  for (const selector of ["title", "h1", "#scenario", "#telling", "#story", ".head", ".box", "#state", "#file", "#source", "#failure", "#scenario-text"]) {
    assert.ok((await texts(page, selector))[0].includes(MARKUP), selector);
  }
});

onPage("the colours follow the system until they are switched", "lost-wake", async (page) => {
  const background = () => page.$eval("body", (body) => getComputedStyle(body).backgroundColor);
  const [light, dark] = ["rgb(255, 255, 255)", "rgb(20, 23, 28)"];
  assert.equal(await background(), isFirefox ? light : dark);
  await page.keyboard.press("t");
  assert.equal(await background(), isFirefox ? dark : light);
}, { scheme: "dark" });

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
