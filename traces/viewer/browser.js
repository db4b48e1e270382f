// Starts the browser that check-viewer.sh found, for local files only.

import { mkdtempSync } from "node:fs";
import { basename, resolve } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** @typedef {{hash?: string, size?: [number, number], scheme?: string}} Visit */

const CHROME_FLAGS = [
  "--headless",
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const executablePath = process.env.VIEWER_BROWSER ?? "";
export const isFirefox = basename(executablePath).startsWith("firefox");

export function launch() {
  const userDataDir = mkdtempSync(resolve("pages/profile-"));
  const common = { executablePath, timeout: 120_000, defaultViewport: { width: 1280, height: 800 } };
  if (isFirefox) return puppeteer.launch({ ...common, browser: "firefox", userDataDir });
  const sandbox = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  const args = [...CHROME_FLAGS, `--user-data-dir=${userDataDir}`, ...sandbox];
  return puppeteer.launch({ ...common, ignoreDefaultArgs: true, args, pipe: true });
}

/**
 * Opens a tab. `problems` collects its errors and its requests for anything but local files and inline data.
 * @param {import("puppeteer-core").Browser} browser
 */
export async function newTab(browser) {
  const page = await browser.newPage();
  /** @type {string[]} */
  const problems = [];
  page.on("pageerror", (error) => problems.push(String(error)));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => /^(file|data):/.test(request.url()) || problems.push(request.url()));
  return { page, problems };
}

let visits = 0;

/**
 * Loads a page afresh. Only Chrome can be told the system's colour scheme.
 * @param {import("puppeteer-core").Page} page
 * @param {string} name
 * @param {Visit} visit
 */
export async function open(page, name, { hash = "", size: [width, height] = [1280, 800], scheme = "light" } = {}) {
  await page.setViewport({ width, height });
  if (!isFirefox) await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: scheme }]);
  // An address that differed in its hash alone would load nothing.
  await page.goto(`${pathToFileURL(`pages/${name}.html`).href}?${visits++}${hash}`);
}
