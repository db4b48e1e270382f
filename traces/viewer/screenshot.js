// screenshot.js PAGE OUT.png light|dark

import { writeFileSync } from "node:fs";
import process from "node:process";
import { launch, open } from "./browser.js";

const [name, out, scheme] = process.argv.slice(2);
const browser = await launch();
try {
  const { page, problems } = await open(browser, name, scheme);
  if (problems.length > 0) throw new Error(problems.join("\n"));
  // As tall as the steps need, within reason.
  const height = await page.$eval("#lanes", (lanes) => lanes.getBoundingClientRect().top + lanes.clientHeight);
  await page.setViewport({ width: 1280, height: Math.min(Math.max(Math.ceil(height) + 50, 720), 1600) });
  await page.reload();
  writeFileSync(out, await page.screenshot());
} finally {
  await browser.close();
}
