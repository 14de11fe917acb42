// A lead reads the demo's dashboards, and follows a figure down to its audio.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { Server, assertAccessible, launch, until, visit } from "./support.js";

const server = new Server();
const faults = [];
let browser;

before(async () => {
  [browser] = await Promise.all([launch(), server.start("--demo")]);
  await until(() => server.exported().length >= 14, "the simulated annotators", 1200);
});

after(async () => {
  await browser?.close();
  await server.remove();
  assert.deepEqual(faults, []);
});

test("every page answers its question, in light and dark", async () => {
  const lead = await visit(browser, server.links.lead, faults);
  const titles = ["Progress", "Annotators", "Work done", "Co-pilot", "Errors", "Fairness", "Material"];
  for (const [number, name] of titles.entries()) {
    await lead.emulateMedia({ colorScheme: number % 2 ? "dark" : "light" });
    await lead.getByRole("navigation", { name: "Dashboards" }).getByRole("link", { name }).click();
    await lead.locator(".pages [aria-current]", { hasText: name }).waitFor();
    assert.match(await lead.locator(".answer").innerText(), /\d|too early/, name);
    await assertAccessible(lead);
  }
});

test("filters and sorting live in the address, and a figure opens to its clips and their audio", async () => {
  const lead = await visit(browser, server.links.lead, faults);
  await lead.getByRole("link", { name: "Annotators" }).click();
  await lead.getByLabel("From", { exact: true }).fill("2020-01-01");
  await lead.getByRole("button", { name: "Apply" }).click();
  await lead.waitForURL(/from=2020-01-01/);
  const people = lead.getByRole("region", { name: "Word error rate by annotator" });
  await people.getByRole("link", { name: "Annotator", exact: true }).click();
  await lead.waitForURL(/from=2020-01-01.*people-sort=annotator/);
  const names = ["Everyone", ...["A", "B", "C"].map((letter) => `Simulated annotator ${letter}`)];
  assert.deepEqual(await people.getByRole("rowheader").allInnerTexts(), names);
  const [download] = await Promise.all([lead.waitForEvent("download"), people.getByRole("link", { name: "CSV" }).click()]);
  const rows = readFileSync(await download.path(), "utf8").trim().split("\n").slice(1);
  assert.deepEqual(rows.map((row) => row.split(",")[0]), names);

  await people.getByRole("row", { name: names[1] }).getByRole("link", { name: "%" }).first().click();
  await lead.getByRole("heading", { name: `Submissions by ${names[1]}` }).waitFor();
  await lead.getByRole("rowheader").first().getByRole("link").click();
  await lead.locator(".alignment").first().waitFor();
  const stages = await lead.locator(".alignment").first().getByRole("rowheader").allInnerTexts();
  assert.deepEqual(stages, ["Reference", "Raw (estimated)", "Checker", "Filler", "Final"]);
  await assertAccessible(lead);
  const word = lead.locator("[data-seconds]").last();
  await word.click();
  const seconds = await lead.locator("audio").evaluate((player) => (player.paused ? -1 : player.currentTime));
  assert.ok(seconds > 0.5 && seconds >= Number(await word.getAttribute("data-seconds")) - 0.01, `${seconds}`);
});

test("a confusion goes into the glossary with one click", async () => {
  const lead = await visit(browser, server.links.lead, faults);
  await lead.getByRole("link", { name: "Errors" }).click();
  const add = lead.getByRole("button", { name: "Add to glossary" }).first();
  const term = await add.getAttribute("value");
  await add.click();
  await lead.getByText("in the glossary").first().waitFor();
  await lead.getByRole("link", { name: "Settings" }).click();
  assert.ok((await lead.getByLabel("Glossary").inputValue()).split("\n").includes(term));
});
