// The command line: recognition, a long recording, consensus and training.

import { execSync } from "node:child_process";
import { appendFileSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Bench, report, round, spread, time } from "./support.js";

const RECOGNISED_CLIPS = 24;
const TRAINED_CLIPS = 100;
const LONG_TEXT_WORDS = 2_000;
const WAV_HEADER_BYTES = 44;
const BYTES_A_SECOND = 32_000;

const secondsOf = (rows) => rows.reduce((sum, { duration }) => sum + duration, 0);

async function inFolder(options, work) {
  const bench = new Bench(options);
  try {
    await work(bench);
  } finally {
    rmSync(bench.data, { recursive: true });
  }
}

/** The time that loading takes is that of a clip of a fifth of a second, and is taken off. */
export function recognition(rows, options) {
  return inFolder({}, async (bench) => {
    const clips = rows.slice(0, RECOGNISED_CLIPS).map(({ audio_filepath, typed, duration }) => ({ audio_filepath, text: typed, seconds: duration }));
    const correct = (some) => time(() => bench.run("correct", bench.write("clips.jsonl", some)));
    await correct([{ ...clips[0], duration: 0.1 }]);
    const [loading, all] = [await correct([{ ...clips[0], duration: 0.2 }]), await correct(clips)];
    const seconds = secondsOf(rows.slice(0, RECOGNISED_CLIPS));
    report("recognition", { audio_seconds: round(seconds), loading_seconds: round(loading / 1e3), times_real_time: round((1e3 * seconds) / (all - loading)) });
    const peer = options["torch-peer"];
    if (peer) report("PyTorch", JSON.parse(execSync(`${peer} '${join(bench.data, "clips.jsonl")}'`, { stdio: ["ignore", "pipe", "ignore"] })));
  });
}

export function consensus(rows, options) {
  return inFolder(options, async (bench) => {
    const manifest = bench.write("judged.jsonl", rows);
    bench.run("consensus", manifest, "-o", join(bench.data, "out.jsonl"));
    const all = await time(() => bench.run("consensus", manifest, "-o", join(bench.data, "out.jsonl")));
    report("consensus, with the evidence cached", { clips: rows.length, seconds: round(all / 1e3) });
  });
}

export function training(rows, options) {
  return inFolder(options, async (bench) => {
    const manifest = bench.write("train.jsonl", rows.slice(0, TRAINED_CLIPS));
    bench.run("correct", bench.write("clips.jsonl", rows.slice(0, TRAINED_CLIPS).map((row) => ({ ...row, text: "" }))));
    const all = await time(() => bench.run("train", manifest, "--typed", "typed", "-o", join(bench.data, "weights.safetensors")));
    report("training, with the evidence cached", { clips: TRAINED_CLIPS, seconds: round(all / 1e3) });
  });
}

function writeWav(path, header, samples, repeats) {
  header.writeUInt32LE(WAV_HEADER_BYTES - 8 + repeats * samples.length, 4);
  header.writeUInt32LE(repeats * samples.length, 40);
  writeFileSync(path, header);
  for (let n = 0; n < repeats; n++) appendFileSync(path, samples);
}

/** The clips, one after the other: once as a clip of 2,000 words, and repeated as a two-hour recording. */
export function recording(rows, options) {
  return Bench.serving(options, [], async (bench) => {
    let words = 0;
    const clips = rows.filter(({ typed }) => words < LONG_TEXT_WORDS && (words += typed.split(" ").length));
    bench.import("parts", clips.map(({ audio_filepath }, id) => ({ id, audio_filepath })));
    const [lead, wavs, path] = [await bench.join(bench.links.setup, "lead"), [], join(bench.data, "long.wav")];
    for (const n of clips.keys()) wavs.push(await lead.send(`/clips/${n + 1}/audio`));
    const [header, samples] = [wavs[0].subarray(0, WAV_HEADER_BYTES), Buffer.concat(wavs.map((wav) => wav.subarray(WAV_HEADER_BYTES)))];

    writeWav(path, header, samples, 1);
    bench.import("long", [{ audio_filepath: path, gold: clips.map(({ gold }) => gold).join(" ") }]);
    await bench.recognised(lead, 2);
    const [{ task }, whole] = [await lead.call("/projects/2/next", {}), clips.map(({ typed }) => typed).join(" ").replace(/[^ -~]|\?/g, "")];
    const [withinWord, afterWord] = [[], []];
    for (let length = whole.length - 200; length <= whole.length; length++) {
      const ms = await time(() => lead.call(`/passes/${task.pass}/check`, { text: whole.slice(0, length), caret: length }));
      (whole[length - 1] === " " ? afterWord : withinWord).push(ms);
    }
    report(`check of ${words} words`, { within_a_word: spread(withinWord), after_a_word: spread(afterWord) });

    writeWav(path, header, samples, Math.ceil((7_200 * BYTES_A_SECOND) / samples.length));
    const [start, memory] = [performance.now(), join(bench.data, "memory")];
    const summary = bench.runUnder(["time", "-f", "%M", "-o", memory], "import", path, "--project", "hours");
    const figures = { hours: round(statSync(path).size / BYTES_A_SECOND / 3_600), seconds: round((performance.now() - start) / 1e3) };
    report("cutting a long recording", { ...figures, segments: Number(summary.match(/\d+/)[0]), peak_megabytes: Math.round(readFileSync(memory, "utf8") / 1024) });
  });
}
