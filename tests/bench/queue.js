// The queue, import and export, beside Label Studio.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { until } from "../browser/support.js";
import { Bench, Client, report, round, spread, time, typing } from "./support.js";

const TIMED_TASKS = 200;
const TOKEN = "0".repeat(40);
const SET_UP = '<View><Audio name="audio" value="$audio"/><TextArea name="text" toName="audio"/></View>';

const seconds = async (work) => round((await time(work)) / 1e3);

/** In both tools, project 1 has fresh tasks and project 2 has finished ones. */
async function labelStudio(program, folder, texts) {
  const [port, flags] = [18_089, ["--no-browser", "--internal-host", "127.0.0.1", "--enable-legacy-api-token", "--log-level", "ERROR"]];
  const account = ["--username", "lead@example.org", "--password", "correct horse battery", "--user-token", TOKEN];
  const env = { ...process.env, COLLECT_ANALYTICS: "false", LATEST_VERSION_CHECK: "false", SENTRY_DSN: "", FRONTEND_SENTRY_DSN: "" };
  const peer = spawn(program, ["start", "--data-dir", folder, "--port", port, ...flags, ...account], { env, stdio: "ignore" });
  try {
    const client = new Client(`http://127.0.0.1:${port}`, { Authorization: `Token ${TOKEN}` });
    await until(() => client.send("/api/projects").catch(() => null), "Label Studio", 600);
    const result = (text) => [{ from_name: "text", to_name: "audio", type: "textarea", value: { text: [text] } }];
    const data = (n) => ({ audio: `/data/${n}.wav` });
    for (const title of ["fresh", "finished"]) await client.send("/api/projects", { title, label_config: SET_UP });
    const imported = await seconds(() => client.send("/api/projects/1/import", texts.map((_, n) => ({ data: data(n) }))));
    await client.send("/api/projects/2/import", texts.map((text, n) => ({ data: data(n), annotations: [{ result: result(text) }] })));
    const rounds = [];
    for (const text of texts.slice(0, TIMED_TASKS)) {
      rounds.push(await time(async () => client.send(`/api/tasks/${(await client.call("/api/projects/1/next")).id}/annotations`, { result: result(text) })));
    }
    const exported = await seconds(() => client.send("/api/projects/2/export?exportType=JSON"));
    report("Label Studio", { tasks: texts.length, next_and_submit: spread(rounds), import_seconds: imported, export_seconds: exported });
  } finally {
    peer.kill();
    await once(peer, "exit");
  }
}

export function queue(rows, options) {
  return Bench.serving({}, ["--models", "nowhere"], async (bench) => {
    const texts = Array.from({ length: Number(options.tasks ?? 10_000) }, (_, n) => rows[n % rows.length].typed.replaceAll("?", ""));
    const clip = (id) => ({ id, audio_filepath: rows[id % 100].audio_filepath });
    const imported = await seconds(() => bench.import("fresh", texts.map((_, n) => clip(n))));
    const lead = await bench.join(bench.links.setup, "lead");
    const rounds = [];
    // The answer to a submission is the next task.
    let { task } = await lead.call("/projects/1/next", {});
    for (const text of texts.slice(0, TIMED_TASKS)) {
      rounds.push(await time(async () => ({ task } = await lead.call(`/passes/${task.pass}/submit`, typing(text)))));
    }
    bench.import("finished", texts.map((transcript, n) => ({ ...clip(n), transcript, annotator: "Simulated annotator" })));
    await bench.idle();
    const exported = {};
    for (const format of ["jsonl", "csv", "parquet"]) exported[format] = await seconds(() => lead.send(`/projects/2/export/file?format=${format}`));
    report("htec", { tasks: texts.length, next_and_submit: spread(rounds), import_seconds: imported, export_seconds: exported, peak_megabytes: bench.memory("VmHWM") });
    await bench.stop();
    if (options["label-studio"]) await labelStudio(options["label-studio"], join(bench.data, "peer"), texts);
  });
}
