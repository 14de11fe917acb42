#!/usr/bin/env node
// Times htec through the interfaces that users call, and prints a JSON line for each figure.
//
// Usage: run.js MANIFEST [PART…] [--torch-peer COMMAND] [--label-studio PROGRAM] [--evidence DIR]
// Each row of MANIFEST has an absolute `audio_filepath`, `duration`, `speaker`, `gold`, a careful
// transcription in `typed`, and `judgments`. HTEC names the binary.

import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { consensus, recognition, recording, training } from "./commands.js";
import { editor } from "./editor.js";
import { help, load } from "./help.js";
import { queue } from "./queue.js";

const PARTS = { recognition, help, load, queue, editor, recording, consensus, training };
const options = Object.fromEntries(["torch-peer", "label-studio", "evidence", "annotators", "tasks"].map((name) => [name, { type: "string" }]));
const { values, positionals: [manifest, ...chosen] } = parseArgs({ options, allowPositionals: true });
const rows = readFileSync(manifest, "utf8").trim().split("\n").map((line) => JSON.parse(line));

for (const part of chosen.length > 0 ? chosen : Object.keys(PARTS)) {
  await PARTS[part](rows, values);
}
