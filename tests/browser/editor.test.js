// The annotator's page in Chromium, on the demo project. Each test finishes one clip, in order.

import assert from "node:assert/strict";
import { after, afterEach, before, test } from "node:test";
import { Server, launch, until, visit } from "./support.js";

const SIMULATED_CLIPS = 14;
const faults = [];
let server, browser, page;

const box = (on = page) => on.getByLabel("Transcript", { exact: true });
const type = (text, on = page) => on.keyboard.type(text, { delay: 15 });
const saved = (on = page) => on.getByText("Saved", { exact: true }).waitFor();
const stages = (id) => {
  const row = server.exported().find((submission) => submission.id === id);
  return [row.raw, row.checker, row.filler, row.final];
};

async function submit(id, on = page) {
  await on.keyboard.press("Control+Enter");
  await on.getByRole("heading", { name: id }).waitFor({ state: "hidden" });
}

before(async () => {
  server = await new Server().start("--demo");
  browser = await launch();
  await until(() => server.exported().length === SIMULATED_CLIPS, "the simulated annotators", 1_200);
  page = await visit(browser, server.links.annotator, faults);
  await page.getByText("Checked against the audio").waitFor();
});
afterEach(() => assert.deepEqual(faults, []));
after(async () => {
  await browser?.close();
  await server?.remove();
});

test("a wrong word is highlighted, swapped for a gap, filled and submitted", async () => {
  await page.waitForFunction(() => document.querySelector("audio").currentTime > 0.5);
  await type("Open the chicken window and start the dishwasher.");
  await page.locator("mark.replace", { hasText: "chicken" }).waitFor();
  assert.deepEqual(await page.locator("mark").allTextContents(), ["chicken"]);

  await box().evaluate((text) => text.setSelectionRange(16, 16));
  for (let letter = 0; letter < "chicken".length; letter++) await page.keyboard.press("Backspace");
  await type("?");
  await page.getByRole("option", { name: "kitchen", exact: true, selected: true }).waitFor();
  assert.ok((await page.getByRole("option").count()) <= 5);
  await page.keyboard.press("Enter");
  await submit("demo-15");

  const [typed, right] = ["chicken", "kitchen"].map((word) => `Open the ${word} window and start the dishwasher.`);
  assert.deepEqual(stages("demo-15"), [typed, typed, right, right]);
  assert.equal(await box().inputValue(), "");
});

test("a suggestion is taken by key, and a gap becomes a question mark", async () => {
  await type("😀 Mr. Lee payd $25 today, OK ?");
  await page.getByRole("option").first().waitFor();
  await page.keyboard.press("Alt+q");
  await page.locator("mark", { hasText: /^payd$/ }).waitFor();
  await page.keyboard.press("Alt+n");
  await page.getByRole("option", { name: "paid", exact: true, selected: true }).waitFor();
  await page.keyboard.press("Tab");
  await submit("demo-16");
  const right = "😀 Mr. Lee paid $25 today, OK?";
  assert.deepEqual(stages("demo-16"), [right.replace("paid", "payd"), right, right, right]);
});

test("speech that is left is pointed out on submit, and not before", async () => {
  await type("Book a table for six people");
  await saved();
  assert.equal(await page.locator("mark").count(), 0);
  await page.keyboard.press("Control+Enter");
  await page.getByText(/untranscribed speech from 0:0[12]/).waitFor();
  await page.locator("mark.missing-right", { hasText: "people" }).waitFor();
  await page.waitForTimeout(600);
  await type(" on Friday evening");
  await submit("demo-17");
  const whole = "Book a table for six people on Friday evening";
  assert.deepEqual(stages("demo-17"), ["Book a table for six people", whole, whole, whole]);
});

test("text survives a reload, a server that is down, and a lost reply", async () => {
  await type("I can hear");
  await page.reload();
  await until(async () => (await box().inputValue()) === "I can hear", "the draft");

  await server.stop();
  await type(" the sea from here");
  await page.getByText("Not saved yet").waitFor();
  await server.start("--demo");
  await saved();
  const elsewhere = await visit(browser, server.links.annotator, faults);
  await until(async () => (await box(elsewhere).inputValue()) === "I can hear the sea from here", "the saved draft");
  await elsewhere.close();

  await page.reload();
  await page.getByText("Checked against the audio").waitFor();
  await type(" on a quiet night");
  await page.route("**/submit", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await page.keyboard.press("Control+Enter");
  await page.getByText("Not sent").waitFor();
  await submit("demo-18");
  const texts = server.exported().filter(({ id }) => id === "demo-18").map((row) => row.final);
  assert.deepEqual(texts, ["I can hear the sea from here on a quiet night"]);
});

test("an older tab never overwrites a newer one unnoticed", async () => {
  const older = await visit(browser, server.links.annotator, faults);
  await older.getByText("Checked against the audio").waitFor();
  await type("Tell her");
  await saved();
  await type("Tell Nadia that the meeting has moved", older);
  await older.getByRole("alert").getByText("Tell her").waitFor();
  await older.getByRole("button", { name: "Keep the text below" }).click();
  await submit("demo-19", older);
  assert.equal(stages("demo-19")[3], "Tell Nadia that the meeting has moved");
  await older.close();
  await page.reload();
});

test("an open gap blocks the submit, a fill can be undone, and unclear speech can be marked", async () => {
  await page.getByRole("heading", { name: "demo-20" }).waitFor();
  await type("Stop ? music");
  await page.keyboard.press("Control+Enter");
  await page.getByText("A gap is still open").waitFor();
  await page.getByRole("option", { name: "the", exact: true }).click();
  assert.equal(await box().inputValue(), "Stop the music");
  await page.keyboard.press("Control+z");
  assert.equal(await box().inputValue(), "Stop ? music");
  await page.keyboard.press("Alt+u");
  await submit("demo-20");
  assert.deepEqual(stages("demo-20"), ["Stop music", "Stop music", "Stop the music", "Stop [unclear] music"]);
});
