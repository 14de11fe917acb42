// A lead sets a plan, two simulated judges tie, and the lead adjudicates from the keyboard.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Reviewed } from "../../static/review/text.js";
import { ROOT, Server, assertAccessible, launch, until, visit } from "./support.js";

test("sites follow any picks and typing", () => {
  let seed = 7;
  const below = (count) => (seed = (seed * 48271) % 2147483647) % count;
  const readings = (...texts) => texts.map((text) => ({ text, by: [] }));
  for (let round = 0; round < 300; round++) {
    const reviewed = Reviewed.fromServer("😀 b c.", [
      { start: 0, end: 1, readings: readings("😀", "", "x y") },
      { start: 2, end: 3, readings: readings("b", "", "bb") },
      { start: 3, end: 3, readings: readings("", "n", "n m") },
    ]);
    const words = ["😀", "b", ""];
    for (let pick = 0; pick < 6; pick++) {
      const [place, reading] = [below(3), below(3)];
      reviewed.take(reviewed.sites[place], reading);
      words[place] = reviewed.sites[place].readings[reading].text;
      assert.equal(reviewed.text, [...words, "c."].filter(Boolean).join(" "));
      assert.deepEqual(reviewed.sites.map((site) => reviewed.at(site)), words);
    }
    const [at, cut] = [below(reviewed.text.length), below(4)];
    const typed = `${reviewed.text.slice(0, at)}q${reviewed.text.slice(at + cut)}`;
    reviewed.retype(typed, reviewed.sites[below(3)]);
    const edges = [0, ...reviewed.sites.flatMap(({ start, end }) => [start, end]), typed.length];
    assert.deepEqual([reviewed.text, edges], [typed, edges.toSorted((a, b) => a - b)]);
  }
});

test("an adjudicator hears each difference, picks, types and accepts", async (t) => {
  const [server, browser, faults] = [await new Server().start(), await launch(), []];
  t.after(() => browser.close().then(() => server.remove()));
  const manifest = join(server.data, "clips.jsonl");
  writeFileSync(manifest, JSON.stringify({ id: "kitchen", audio_filepath: join(ROOT, "server/demo/15.opus") }));
  server.run("import", manifest, "--project", "work");
  const person = async (link, name) => {
    const page = await visit(browser, "about:blank", faults);
    await page.request.post(link, { form: { name, email: `${name}@example.org`, password: "correct horse battery" } });
    return page;
  };
  const [lead, project] = [await person(server.links.setup, "lead"), `${server.links.home.replace(/\/$/, "")}/projects/1`];

  await lead.goto(`${project}/plan`);
  await lead.getByRole("radio", { name: "Blind passes" }).check();
  await lead.getByLabel("Clips that get a reference").fill("100");
  await lead.getByRole("spinbutton", { name: "Blind passes" }).fill("2");
  await lead.getByLabel("Also give these clips").uncheck();
  await lead.getByRole("button", { name: "Save plan" }).click();
  await lead.getByText("The team is too small").waitFor();
  await assertAccessible(lead);
  const texts = ["Open the chicken window and start dishwasher.", "Open the kitchen window and stop dishwasher now."];
  for (const [n, text] of texts.entries()) {
    const invited = await (await lead.request.post(`${project}/people`, { form: { role: "annotator" } })).text();
    const judge = await person(invited.match(/http:[^<]*\/join\/\w+/)[0], `judge${n}`);
    const { task } = await (await judge.request.post(`${project}/next`)).json();
    const events = [{ at: 9000, type: "edit", start: 0, end: 0, text }];
    await judge.request.post(new URL(`/passes/${task.pass}/submit`, project).href, { data: { base: 0, events } });
  }
  const has = async (tab, text) => (await (await lead.request.get(`${project}/${tab}`)).text()).includes(text);
  await until(async () => (await has("review", "judges are tied")) && has("clips", ">ready<"), "the tie and its evidence", 1200);

  await lead.goto(`${project}/review`);
  await lead.getByRole("link", { name: "Adjudicate" }).click();
  await lead.getByText("Difference 1 of 3").waitFor();
  await assertAccessible(lead);
  const [box, keys] = [lead.getByLabel("Transcript"), lead.keyboard];
  const stoppedAt = () => lead.locator("audio").evaluate((audio) => audio.paused && audio.currentTime);
  assert.ok((await until(stoppedAt, "the first difference to be played")) < 1.8);
  const pick = async (name) => keys.press(await lead.getByRole("button", { name }).locator("kbd").textContent());
  await pick("kitchen");
  await pick("start");
  await pick("nothing");
  await keys.press("ArrowLeft");
  await keys.press("e");
  await keys.type("starts");
  await keys.press("Escape");
  await keys.press("Shift+Digit1");
  await lead.reload();
  assert.equal(await box.inputValue(), "Open the kitchen window and starts dishwasher.");
  await lead.getByText("Difference 1 of 3").waitFor();
  await keys.press("Control+Enter");
  await lead.getByRole("cell", { name: "Adjudicated" }).waitFor();
  assert.equal(server.exported("work")[0].reference, "Open the kitchen window and starts dishwasher.");
  for (const tab of ["review", "judges", "priming"]) {
    await lead.goto(`${project}/${tab}`);
    await assertAccessible(lead);
  }
  assert.deepEqual(faults, []);
});
