// What the parts of the benchmark share: a server with a team, and figures.

import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Server, until } from "../browser/support.js";

export const round = (number) => Number(number.toPrecision(3));

export function report(what, figures) {
  console.log(JSON.stringify({ what, ...figures }));
}

export function spread(times) {
  const at = (share) => round(times.toSorted((a, b) => a - b)[Math.floor(share * (times.length - 1))]);
  return { count: times.length, median_ms: at(0.5), p95_ms: at(0.95) };
}

/** Milliseconds. */
export async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const typing = (text, base = 0, start = 0) => ({ base, events: [{ at: 1_000 * (base + 1), type: "edit", start, end: start, text }] });

/** Node's `fetch` would take a good share of the two cores that are being measured. */
export class Client {
  #agent = new Agent({ keepAlive: true });

  constructor(address, headers = {}) {
    Object.assign(this, { address, headers });
  }

  send(path, body) {
    const isForm = body instanceof URLSearchParams;
    const headers = { ...this.headers, "Content-Type": isForm ? "application/x-www-form-urlencoded" : "application/json" };
    return new Promise((resolve, reject) => {
      const sent = request(new URL(path, this.address), { method: body ? "POST" : "GET", headers, agent: this.#agent }, async (reply) => {
        const bytes = Buffer.concat(await reply.toArray());
        if (reply.headers["set-cookie"] && isForm) this.headers.Cookie = reply.headers["set-cookie"][0].split(";")[0];
        if (reply.statusCode < 400) resolve(bytes);
        else reject(new Error(`${path}: ${reply.statusCode} ${bytes}`));
      });
      sent.on("error", reject).end(body && (isForm ? String(body) : JSON.stringify(body)));
    });
  }

  async call(path, body) {
    return JSON.parse(await this.send(path, body));
  }
}

export class Bench extends Server {
  /** `evidence` is a cache to share between runs, so that the audio is recognised only once. */
  constructor({ evidence } = {}) {
    super();
    if (!evidence) return;
    mkdirSync(join(this.data, "objects"));
    symlinkSync(evidence, join(this.data, "objects/evidence"));
  }

  write(name, rows) {
    writeFileSync(join(this.data, name), rows.map((row) => JSON.stringify(row)).join("\n"));
    return join(this.data, name);
  }

  import(project, rows, ...flags) {
    return this.run("import", this.write("rows.jsonl", rows), "--project", project, ...flags);
  }

  async join(link, name) {
    const client = new Client(this.links.home);
    await client.send(link, new URLSearchParams({ name, email: `${name}@example.org`, password: "correct horse battery" }));
    return client;
  }

  async annotator(lead, name) {
    const page = await lead.send("/projects/1/people", new URLSearchParams({ role: "annotator" }));
    return this.join(String(page).match(/\/join\/\w+/)[0], name);
  }

  recognised(lead, project = 1) {
    return until(async () => !String(await lead.send(`/projects/${project}/clips`)).includes("every 2s"), "recognition", 7_200);
  }

  /** Waits until the server has no background work left, by its use of the processor. */
  async idle() {
    const ticks = () => readFileSync(`/proc/${this.process.pid}/stat`, "utf8").split(" ").slice(13, 15).reduce((sum, part) => sum + Number(part), 0);
    for (let before = -Infinity; ticks() - before > 5; await sleep(1_000)) before = ticks();
  }

  memory(field) {
    return Math.round(Number(readFileSync(`/proc/${this.process.pid}/status`, "utf8").match(new RegExp(`${field}:\\s+(\\d+)`))[1]) / 1024);
  }

  /** Runs `work` on a running server, and cleans up after it. */
  static async serving(options, flags, work) {
    const bench = await new Bench(options).start(...flags);
    try {
      await work(bench);
    } finally {
      await bench.remove();
    }
  }
}
