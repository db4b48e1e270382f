// screenshot.js PAGE OUT.png light|dark WIDTHxHEIGHT

import { writeFileSync } from "node:fs";
import process from "node:process";
import { launch, newTab, open } from "./browser.js";

const [name, out, scheme, size] = process.argv.slice(2);
const [width, height] = size.split("x").map(Number);
const browser = await launch();
try {
  const { page, problems } = await newTab(browser);
  await open(page, name, { scheme, size: [width, height] });
  if (problems.length > 0) throw new Error(problems.join("\n"));
  writeFileSync(out, await page.screenshot());
} finally {
  await browser.close();
}
