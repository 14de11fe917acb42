// Runs the real htec binary and drives it in the machine's Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const ROOT = resolve(import.meta.dirname, "../..");
const HTEC = process.env.HTEC ?? resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug/htec");
const env = { ...process.env, DATABASE_URL: "" };

export async function until(condition, what, seconds = 60) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(100)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`timed out waiting for ${what}`);
}

export class Server {
  data = mkdtempSync(join(tmpdir(), "htec-browser-"));
  links = {};
  address = "127.0.0.1:0";

  async start(...flags) {
    const options = { env, stdio: ["ignore", "pipe", "inherit"] };
    this.process = spawn(HTEC, ["serve", "--data", this.data, "--listen", this.address, ...flags], options);
    for await (const line of createInterface(this.process.stdout)) {
      const url = line.split(" ").at(-1);
      this.links[line.match(/^(\w+): /)?.[1] ?? (url.includes("/join/") ? "setup" : "home")] = url;
      if (url.includes("/join/")) break;
    }
    this.address = new URL(this.links.home).host;
    return this;
  }

  async stop() {
    if (this.process.exitCode !== null) return;
    this.process.kill("SIGTERM");
    await once(this.process, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.data, { recursive: true });
  }

  run(...args) {
    return this.runUnder([], ...args);
  }

  runUnder(wrapper, ...args) {
    const [program, ...rest] = [...wrapper, HTEC, ...args, "--data", this.data];
    return execFileSync(program, rest, { env, encoding: "utf8", maxBuffer: Infinity });
  }

  /** The submissions in Postgres. */
  exported(project = "demo") {
    return this.run("export", "--project", project).split("\n").filter(Boolean).map((line) => JSON.parse(line));
  }
}

export function launch() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("install Chromium, or name it in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--autoplay-policy=no-user-gesture-required"] });
}

/** A page in a browser profile of its own. Script errors and policy violations land in `faults`. */
export async function visit(browser, url, faults, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("console", (message) => /Content Security/i.test(message.text()) && faults.push(message.text()));
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

export async function signUp(page, name) {
  await page.getByLabel("Name", { exact: true }).fill(name);
  await page.getByLabel("Email address").fill(`${name.replace(" ", ".")}@example.org`);
  await page.getByLabel("Password").fill("correct horse battery");
  await page.getByRole("button", { name: "Create account" }).click();
  await page.getByRole("button", { name: "Sign out" }).waitFor();
}

/** Fails on any serious or critical finding of axe-core. */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run());
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(serious.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id}: ${target}`)), []);
}
