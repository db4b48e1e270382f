// Starts the Chromium that check-viewer.sh found, for local files only.

import { mkdtempSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const FLAGS = [
  "--headless",
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launch() {
  const profile = `--user-data-dir=${mkdtempSync(resolve("pages/profile-"))}`;
  const sandbox = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  return puppeteer.launch({
    executablePath: process.env.CHROMIUM,
    ignoreDefaultArgs: true,
    args: [...FLAGS, profile, ...sandbox],
    pipe: true,
    timeout: 120_000,
    defaultViewport: { width: 1280, height: 800 },
  });
}

/**
 * Opens a page. `problems` collects its errors and its requests for anything but local files.
 * @param {import("puppeteer-core").Browser} browser
 * @param {string} name
 * @param {string} scheme light or dark
 */
export async function open(browser, name, scheme = "light") {
  const page = await browser.newPage();
  /** @type {string[]} */
  const problems = [];
  page.on("pageerror", (error) => problems.push(String(error)));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith("file:") || problems.push(request.url()));
  await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: scheme }]);
  await page.goto(pathToFileURL(`pages/${name}.html`).href);
  return { page, problems };
}
