// Checks and fills through HTTP: one at a time, and with a whole team typing.

import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../browser/support.js";
import { Bench, report, round, spread, time, typing } from "./support.js";

const CLIPS = 200;
const LOAD_SECONDS = 25;
const TICKS_A_CLIP = 40;
const TICK_MS = 500;
const BUSY_ANNOTATORS = 20;

const clip = ({ audio_filepath, gold }, id) => ({ id, audio_filepath, gold });
const plain = (text) => text.replaceAll("?", "").replace(/[^ -~]/g, " ");

/** The text with a gap in place of its middle word, as the editor would ask for it. */
function gapped(text) {
  const words = text.split(" ");
  const before = words.slice(0, words.length >> 1).map((word) => `${word} `).join("");
  const { events } = typing(text);
  return { events: [...events, { at: 2_000, type: "edit", start: before.length, end: before.length + words[words.length >> 1].length, text: "?" }], gap: before.length };
}

export function help(rows, options) {
  return Bench.serving(options, [], async (bench) => {
    const clips = rows.slice(0, CLIPS);
    bench.import("help", [...clips, clips[0]].map(clip));
    const lead = await bench.join(bench.links.setup, "lead");
    await bench.recognised(lead);
    const [checks, fills] = [[], []];
    let { task } = await lead.call("/projects/1/next", {});
    for (const text of clips.map(({ typed }) => plain(typed))) {
      const pass = `/passes/${task.pass}`;
      // The editor's first check is of the empty text. No text is checked twice.
      await lead.call(`${pass}/check`, { text: "", caret: 0 });
      checks.push(await time(() => lead.call(`${pass}/check`, { text })));
      fills.push(await time(() => lead.call(`${pass}/fill`, gapped(text))));
      ({ task } = await lead.call(`${pass}/submit`, typing(text)));
    }
    report("check", spread(checks));
    report("fill", spread(fills));
    report("server memory", { megabytes: bench.memory("VmRSS"), peak_megabytes: bench.memory("VmHWM") });

    await bench.stop();
    const restart = async () => {
      // With a lead, the server prints no link for `start` to wait for.
      void bench.start();
      await until(() => lead.call(`/passes/${task.pass}/check`, { text: "a first check" }).catch(() => null), "the first check");
    };
    report("restart to first check", { seconds: round((await time(restart)) / 1e3) });
  });
}

/** Types a clip in 20 seconds. It keeps to its own clock, however slow the answers are. */
async function annotate(client, texts, deadline, times, phase) {
  const timed = (list, path, body) => time(() => client.send(path, body)).then((ms) => list.push(ms), () => list.push(Infinity));
  let { task } = await client.call("/projects/1/next", {});
  let [tick, saved, base, saving] = [Math.floor(phase * TICKS_A_CLIP), 0, 0, Promise.resolve()];
  const pending = [];
  for (let due = performance.now() + ((phase * 997) % 1) * TICK_MS; due < deadline; due += TICK_MS) {
    await sleep(due - performance.now());
    const [pass, whole] = [`/passes/${task.pass}`, texts[Number(task.name) % texts.length]];
    const text = whole.slice(0, Math.ceil((whole.length * ++tick) / TICKS_A_CLIP));
    pending.push(timed(times.check, `${pass}/check`, { text, caret: text.length }));
    if (tick === 0.75 * TICKS_A_CLIP) pending.push(timed(times.fill, `${pass}/fill`, gapped(text.trim())));
    if (tick % 2) continue;
    const revision = typing(text.slice(saved), base++, saved);
    saved = text.length;
    if (tick < TICKS_A_CLIP) {
      saving = saving.then(() => timed(times.save, `${pass}/revisions`, revision));
      continue;
    }
    await saving;
    times.submit.push(await time(async () => ({ task } = await client.call(`${pass}/submit`, revision))));
    pending.push(client.send(`/passes/${task.pass}/upcoming`, {}));
    [tick, saved, base] = [0, 0, 0];
  }
  await Promise.all([saving, ...pending]);
  await client.send(`/passes/${task.pass}/skip`, { base: 0, events: [] });
}

export function load(rows, options) {
  return Bench.serving(options, [], async (bench) => {
    const sizes = (options.annotators ?? "50,100,200").split(",").map(Number);
    const [clips, team] = [rows.slice(0, CLIPS), []];
    const wanted = 4 * (sizes.reduce((a, b) => a + b) + BUSY_ANNOTATORS);
    bench.import("load", Array.from({ length: wanted }, (_, n) => clip(clips[n % clips.length], n)));
    const lead = await bench.join(bench.links.setup, "lead");
    while (team.length < Math.max(...sizes, BUSY_ANNOTATORS)) team.push(await bench.annotator(lead, `simulated-${team.length}`));
    await bench.recognised(lead);
    const measure = async (what, size) => {
      const [times, deadline] = [{ check: [], save: [], fill: [], submit: [] }, performance.now() + 1e3 * LOAD_SECONDS];
      const texts = clips.map(({ typed }) => plain(typed));
      await Promise.all(team.slice(0, size).map((client, n) => annotate(client, texts, deadline, times, n / size)));
      report(what, { ...Object.fromEntries(Object.entries(times).map(([name, list]) => [name, spread(list)])), megabytes: bench.memory("VmRSS") });
    };
    for (const size of sizes) await measure(`${size} annotators`, size);

    // A new offset makes audio that no cache has.
    bench.import("recognising", clips.map(({ audio_filepath }, id) => ({ id, audio_filepath, offset: 0.01 + Math.random() / 5 })));
    await measure(`${BUSY_ANNOTATORS} annotators during recognition`, BUSY_ANNOTATORS);
    if (!String(await lead.send("/projects/2/clips")).includes("every 2s")) throw new Error("recognition ended too soon: give more clips");
    report("server memory under load", { peak_megabytes: bench.memory("VmHWM") });
  });
}
