// The workbench by keyboard alone: listening, every command, settings, long recordings and drafts.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, test } from "node:test";
import { ROOT, Server, assertAccessible, launch, signUp, until, visit } from "./support.js";

const sentence = (n) => JSON.parse(readFileSync(join(ROOT, "server/demo/clips.jsonl"), "utf8").split("\n")[n - 1]);
const demo = (n) => ({ id: `clip ${n}`, audio_filepath: join(ROOT, "server/demo", sentence(n).audio_filepath), gold: sentence(n).gold });
const faults = [];
let server, browser, page, projects = 0;

const box = () => page.getByLabel("Transcript", { exact: true });
const type = (text) => page.keyboard.type(text, { delay: 5 });
const press = async (...keys) => {
  for (const key of keys) await page.keyboard.press(key);
};
const at = (name) => page.getByRole("heading", { name, exact: true }).waitFor();
const holds = (text) => until(async () => (await box().inputValue()) === text, `the text "${text}"`, 5);
const sound = () => page.locator("audio").evaluate(({ currentTime, paused, playbackRate, preservesPitch, src }) => ({ currentTime, paused, playbackRate, preservesPitch, src }));
const paused = () => page.waitForFunction(() => document.querySelector("audio").paused);
const playing = () => page.waitForFunction(() => !document.querySelector("audio").paused);
const open = (path) => page.goto(new URL(`/projects/${projects}/${path}`, page.url()).href);

async function project(name, rows, ...flags) {
  const path = join(server.data, Array.isArray(rows) ? "rows.jsonl" : rows);
  if (Array.isArray(rows)) writeFileSync(path, rows.map((row) => JSON.stringify(row)).join("\n"));
  server.run("import", path, "--project", name, ...flags);
  projects++;
  await open("clips");
  await page.getByRole("cell", { name: "waiting" }).first().waitFor({ state: "hidden", timeout: 1_200_000 });
}

async function configure(path, fields) {
  await open(path);
  for (const [name, value] of Object.entries(fields)) {
    const field = page.locator(`[name=${name}]`);
    await ((await field.evaluate(({ tagName }) => tagName)) === "SELECT" ? field.selectOption(value) : field.fill(value));
  }
  await assertAccessible(page);
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText("Saved.").waitFor();
}

before(async () => {
  server = await new Server().start();
  browser = await launch();
  page = await visit(browser, server.links.setup, faults);
  await signUp(page, "Test lead");
});
afterEach(() => assert.deepEqual(faults, []));
after(async () => {
  await browser?.close();
  await server?.remove();
});

test("ten clips are finished by keyboard alone", async () => {
  await project("keys", [15, 1, 3, 4, 5, 8, 13, 17, 20, 22, 18, 11].map(demo));
  await configure("settings/style", { numbers: "digits", tags: "[noise] any sound but speech", guidelines: "Write what is said." });
  await open("transcribe");
  await page.getByText("1 of 4").waitFor();
  await at("clip 15");
  await press("Alt+t", "Alt+t", "Alt+t", "Alt+t");

  await type("Open the chicken window and start the dishwasher.");
  await page.locator("mark", { hasText: "chicken" }).waitFor();
  await press("Alt+n");
  await page.getByText(/chicken.* may be misheard: \d+% likely, going by the audio/).waitFor();
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    await assertAccessible(page);
  }
  await press("Enter", "Control+Enter");

  await at("clip 1");
  assert.match((await sound()).src, /^blob:/, "the clip was preloaded");
  await playing();
  await type("Set a timer for twenty five minutes.");
  await page.locator("mark.style", { hasText: "twenty five" }).waitFor();
  await press("Alt+Enter");
  await type(" ");
  await press("Alt+Shift+1", "Control+Enter");

  await at("clip 3");
  await type("Call Margaret at the coffee after lunch.");
  await page.locator("mark", { hasText: "coffee" }).waitFor();
  await press("Alt+d");
  await page.getByText("Saved", { exact: true }).waitFor();
  await page.reload();
  await page.getByText("Checked against the audio").waitFor();
  assert.equal(await page.locator("mark").count(), 0);
  assert.ok(await page.getByText("1 of 4").isHidden());
  await press("Control+Enter");

  await at("clip 4");
  await press("Alt+o");
  await at("clip 3");
  await press("Alt+f");
  await type("coffee");
  await page.getByText("1 place here.").waitFor();
  await press("Tab");
  await type("office\n");
  await holds("Call Margaret at the office after lunch.");
  await press("Control+Enter");

  await at("clip 4");
  await type("Turn off the lights in the downstairs");
  await press("Alt+g");
  await page.getByRole("option", { name: /^upstairs/, selected: true }).waitFor();
  await press("Alt+1", "Control+z");
  await holds("Turn off the lights in the ?");
  await press("Alt+u");
  await type(" hallway.");
  await press("Control+Enter");

  await at("clip 5");
  await press("Alt+s");
  await at("clip 8");
  await press("Alt+b", "ArrowDown", "Enter");

  await at("clip 13");
  await press("Alt+h");
  await assertAccessible(page);
  await page.getByLabel("Text expansions").focus();
  await type("ofw = our flight was");
  await page.getByRole("button", { name: /^submit:/ }).focus();
  await press("Enter", "x");
  await page.getByText("X is needed for typing").waitFor();
  await press("F9", "Escape");
  await type("Ofw delayed by almost 4 hours.");
  await press("Alt+m");
  await type("A synthetic voice\n");
  await page.getByText("Your comment").waitFor();
  await press("F9");

  await at("clip 17");
  await page.reload();
  for (const [n, text] of [[17, "Book a table for 6 people on Friday evening."], [20, "Stop the music."], [22, "The baker sold 8 loaves before the sun rose."], [18, sentence(18).gold], [11, sentence(11).gold]]) {
    await at(`clip ${n}`);
    await type(text);
    await press("F9");
  }
  await page.getByText(/All done|reserved/).waitFor();
  const rows = server.exported("keys");
  assert.equal(new Set(rows.map(({ id }) => id)).size, 10);
  assert.deepEqual(rows.slice(0, 6).map((row) => row.final), [
    "Open the kitchen window and start the dishwasher.",
    "Set a timer for 25 minutes. [noise]",
    "Call Margaret at the coffee after lunch.",
    "Call Margaret at the office after lunch.",
    "Turn off the lights in the [unclear] hallway.",
    "Our flight was delayed by almost 4 hours.",
  ]);
  assert.deepEqual(rows[5].comments, ["A synthetic voice"]);
  await page.evaluate(() => fetch("/preferences", { method: "POST", headers: { "Content-Type": "application/json" }, body: '{"keys":{}}' }));
});

test("words, loops and a held pedal play what they should, and the caret stays", async () => {
  await project("listening", [demo(9), { audio_filepath: join(ROOT, "tests/fixtures/audio/call.ogg") }]);
  await open("transcribe");
  await at("clip 9");
  await type(sentence(9).gold.slice(0, -1));
  await press("Alt+w");
  await page.waitForFunction(() => document.querySelector("audio").currentTime > 2);
  await paused();

  await box().evaluate((text) => text.setSelectionRange(4, 10));
  await press("Alt+l");
  await page.getByRole("button", { name: "Loop", pressed: true }).waitFor();
  await page.waitForTimeout(1_500);
  assert.ok((await sound()).currentTime < 1 && !(await sound()).paused);
  await press("Alt+l", "Escape", "F3");
  await page.keyboard.down("F8");
  await page.keyboard.down("F8");
  await playing();
  await page.keyboard.up("F8");
  const { paused: isPaused, playbackRate, preservesPitch } = await sound();
  assert.deepEqual([isPaused, playbackRate, preservesPitch], [true, 0.8, true]);
  assert.deepEqual(await box().evaluate((text) => [text === document.activeElement, text.selectionStart, text.selectionEnd]), [true, 4, 10]);

  await box().fill("");
  const input = await page.context().newCDPSession(page);
  await type("e\u0301 ");
  await input.send("Input.imeSetComposition", { text: "にほ", selectionStart: 2, selectionEnd: 2 });
  await page.waitForTimeout(200);
  await input.send("Input.insertText", { text: "日本" });
  await type(" The knight rode through the florest for a whole week");
  await page.locator("mark", { hasText: /^florest$/ }).waitFor();
  assert.match(await box().inputValue(), /^e\u0301 日本 The/);

  await press("F4", "Alt+s");
  await page.getByRole("button", { name: "All channels" }).waitFor();
  await press("Alt+c", "Alt+c");
  assert.match((await sound()).src, /channel=1$/);
});

test("a late sound is where the waveform shows it, and the last one is heard whole at each speed", async () => {
  const [rate, seconds] = [16_000, 170];
  const wav = Buffer.concat([readFileSync(join(ROOT, "tests/fixtures/audio/speech.wav")).subarray(0, 36), Buffer.from("data\0\0\0\0"), Buffer.alloc(2 * rate * seconds)]);
  wav.writeUInt32LE(wav.length - 8, 4);
  wav.writeUInt32LE(wav.length - 44, 40);
  for (let n = rate * (seconds - 0.3); n < rate * seconds; n++) wav.writeInt16LE(Math.round(16_000 * Math.sin(n / 4)), 44 + 2 * n);
  writeFileSync(join(server.data, "tone.wav"), wav);
  server.run("import", join(server.data, "tone.wav"), "--project", "tone", "--whole");
  projects++;
  await open("transcribe");
  await at("tone.wav");
  const peaks = await page.evaluate(async () => [...new Uint8Array(await (await fetch(document.querySelector("audio").src.replace("audio?", "peaks?"))).arrayBuffer())]);
  assert.equal(peaks.findIndex(Boolean), 100 * seconds - 30);
  for (const speed of [0.5, 1, 2]) {
    const heard = await page.evaluate(async ([playbackRate, from]) => {
      const [graph, audio] = [new AudioContext(), new Audio(document.querySelector("audio").src)];
      const tap = Object.assign(graph.createAnalyser(), { fftSize: 32_768 });
      graph.createMediaElementSource(audio).connect(tap).connect(graph.destination);
      await Object.assign(audio, { playbackRate, currentTime: from }).play();
      const samples = new Float32Array(tap.fftSize);
      let most = 0;
      for (let after = 0; after < 10; after += Number(audio.ended)) {
        await new Promise((resolve) => setTimeout(resolve, 10));
        tap.getFloatTimeDomainData(samples);
        most = Math.max(most, samples.reduce((energy, sample) => energy + sample ** 2, 0));
      }
      return most / ((16_000 / 32_768) ** 2 / 2) / graph.sampleRate;
    }, [speed, seconds - 0.6]);
    assert.ok(Math.abs(heard - 0.3 / speed) < 0.05, `${heard} s of the tone at ${speed}x`);
  }
});

test("a segment is split, given a speaker and heard in its context", async () => {
  const { audio_filepath } = demo(9);
  await project("segments", [{ id: "first", audio_filepath, duration: 2 }, { id: "second", audio_filepath, offset: 2 }]);
  await open("transcribe");
  await at("first");
  await type("The knight rode through");
  await press("Alt+x");
  assert.match((await sound()).src, /context=true/);
  await page.locator("audio").evaluate((audio) => Object.assign(audio, { currentTime: 0.7 }).pause());
  await box().evaluate((text) => text.setSelectionRange(10, 10));
  await press("Alt+k");
  await holds("The knight");
  await press("Alt+v");
  await type("Narrator\n");
  await page.getByRole("button", { name: "Speaker: Narrator" }).waitFor();
  await press("Alt+j");
  await holds("The knight rode through");
  await assertAccessible(page);
});

test("a draft is corrected word by word", async () => {
  await project("draft", [{ ...demo(15), transcript: "Open the chicken window and start the dishwasher." }]);
  await configure("settings", { mode: "draft", draft_source: "imported" });
  await open("transcribe");
  await holds("Open the chicken window and start the dishwasher.");
  await press("Alt+n");
  await page.getByRole("option", { name: "kitchen", exact: true }).waitFor();
  await press("ArrowDown", "Enter");
  await page.getByText("7 words unchecked").waitFor();
  await page.getByRole("option").first().waitFor();
  await press("Enter");
  await page.getByText("6 words unchecked").waitFor();
  await press("Control+Enter");
  await page.getByText("All done").waitFor();
  const [{ raw, final, primed }] = server.exported("draft");
  assert.deepEqual([raw, final, primed], [null, sentence(15).gold, true]);
});
