// From an empty server to an export, through the browser alone.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, Server, assertAccessible, launch, signUp, until, visit } from "./support.js";

test("a lead makes a project, uploads, invites, and sees the work", async (t) => {
  const [server, browser, faults] = [await new Server().start(), await launch(), []];
  t.after(() => browser.close().then(() => server.remove()));
  const lead = await visit(browser, server.links.setup, faults);
  const tab = (name) => lead.getByRole("navigation").getByRole("link", { name }).click();
  await signUp(lead, "Test lead");
  await lead.getByLabel("Name of a new project").fill("Commands");
  await lead.getByRole("button", { name: "Create project" }).click();

  const clip = join(ROOT, "server/demo/15.opus");
  const rows = [
    { id: "kitchen", audio_filepath: "audio/15.opus", said: "Open the kitchen window and start the dishwasher." },
    { audio_filepath: join(ROOT, "server/demo/01.opus") },
  ];
  const file = (name, content) => ({ name, mimeType: "application/octet-stream", buffer: Buffer.from(content) });
  const manifest = file("clips.jsonl", rows.map((row) => JSON.stringify(row)).join("\n"));
  await lead.getByLabel("Files", { exact: true }).setInputFiles([manifest, file("15.opus", readFileSync(clip))]);
  await lead.getByRole("button", { name: "Upload" }).click();
  await lead.getByText("1 of 2 rows can be read").waitFor();
  await lead.getByLabel("said").selectOption({ label: "Gold" });
  await assertAccessible(lead);
  await lead.getByRole("button", { name: "Import" }).click();
  await lead.getByText("Imported 1 clip; 1 not imported.").waitFor();
  await lead.getByRole("row", { name: /line 2.* is not among the files/ }).waitFor();
  await tab("Clips");
  await lead.getByRole("cell", { name: "ready" }).waitFor({ timeout: 1_200_000 });

  await tab("Settings");
  await lead.getByLabel(/^Help/).selectOption("blind_first");
  await lead.getByRole("button", { name: "Save" }).click();
  await tab("People");
  await lead.getByRole("button", { name: "Make invitation link" }).click();
  const annotator = await visit(browser, await lead.getByLabel("Invitation link").textContent(), faults);
  await signUp(annotator, "Test annotator");

  await annotator.getByLabel("Transcript", { exact: true }).fill("open the chicken window and start the dishwasher");
  await annotator.getByText("Saved", { exact: true }).waitFor();
  assert.equal(await annotator.locator("mark").count(), 0);
  await annotator.getByRole("button", { name: "First pass done" }).click();
  await annotator.locator("mark", { hasText: "chicken" }).waitFor();
  await annotator.keyboard.press("Alt+n");
  await annotator.getByRole("option", { name: "kitchen", exact: true }).click();
  await annotator.getByRole("button", { name: "Submit" }).click();
  await annotator.getByText("All done").waitFor();

  await tab("Dashboard");
  const row = lead.getByRole("region", { name: "Word error rate by annotator" }).getByRole("row", { name: "Test annotator" });
  await until(() => lead.reload().then(() => row.isVisible()), "the scores");
  const cells = await row.getByRole("cell").allInnerTexts();
  assert.deepEqual(cells.map((cell) => cell.trim().split(/\s/)[0]).slice(0, 7), ["1", "8", "12.5%", "0.0%", "0.0%", "0.0%", "−12.5"]);
  await tab("Export");
  const [download] = await Promise.all([lead.waitForEvent("download"), lead.getByRole("button", { name: "Download" }).click()]);
  assert.deepEqual([JSON.parse(readFileSync(await download.path(), "utf8"))], server.exported("Commands"));

  await tab("Clips");
  const [input, data] = [await lead.context().newCDPSession(lead), { items: [], files: [join(ROOT, "tests/fixtures/audio")], dragOperationsMask: 1 }];
  await lead.waitForLoadState();
  for (const type of ["dragEnter", "dragOver", "drop"]) await input.send("Input.dispatchDragEvent", { type, x: 400, y: 200, data });
  await lead.getByRole("button", { name: "Import" }).click();
  await lead.getByText("Imported 16 clips.").waitFor();
  assert.deepEqual(faults, []);
});
