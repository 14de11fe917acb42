#!/usr/bin/env python3
"""Times every dashboard page on a project with a million synthetic submissions. Needs psql.

    tests/bench/dashboards.py target/release/htec FOLDER

The server itself scores 10,000 submissions. SQL then copies them, with their facts and totals, to
earlier days. Filling takes some minutes and about 5 GB, goes on where it stopped, and is done once.
"""

import argparse
import itertools
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import time
import urllib.request
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIMIT_MS = 300
PROJECT, PEOPLE, DAYS = 2, 200, 4
# Of each copy. Every eighth clip that is done has three passes, which makes 10,000 submissions.
DONE_CLIPS, OPEN_CLIPS = 8_000, 2_000
# Each copy's ids are this far from those of the last.
STRIDE = 100_000
TODAY = datetime.now(timezone.utc).date()


def psql(data, script):
    port = (data / "postgres/cluster/postmaster.pid").read_text().splitlines()[3]
    address = f"postgres://htec:{(data / 'postgres/password').read_text()}@127.0.0.1:{port}/postgres"
    command = ["psql", "-XqAt1", "-v", "ON_ERROR_STOP=1", "-f", "-", address]
    return subprocess.run(command, input=script, text=True, stdout=subprocess.PIPE, check=True).stdout.strip()


def insert(table, rows):
    columns = ", ".join(rows[0])
    rows = f"json_populate_recordset(NULL::{table}, $json${json.dumps(rows)}$json$)"
    return f"INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE SELECT {columns} FROM {rows};\n"


def seed(data):
    rng = random.Random(1)
    entries = (line.split("\t") for line in (ROOT / "models/lexicon.tsv").read_text().splitlines())
    words = [word for _, word in sorted((int(entry[2]), entry[0]) for entry in entries if entry[2] != "0")]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    draw = lambda count: rng.choices(words, cum_weights=zipf, k=count)
    recording, frames = psql(data, "SELECT hash, frames FROM recordings ORDER BY frames DESC LIMIT 1").split("|")
    people = [{"id": STRIDE + n, "email": f"{n}@bench.invalid", "name": f"Simulated annotator {n}"} for n in range(PEOPLE)]
    clips, tasks, references, passes, makers, submissions = [], [], [], [], [], []
    for clip in range(STRIDE, STRIDE + DONE_CLIPS + OPEN_CLIPS):
        metadata = {"locale": f"locale {rng.randrange(8)}", "domain": f"domain {rng.randrange(20)}", "native": rng.random() < 0.7}
        clips.append({"id": clip, "project_id": PROJECT, "name": clip, "file_name": "bench", "recording_hash": recording,
                      "start_frame": 0, "end_frame": rng.randint(16_000, int(frames)), "speaker": rng.randrange(500), "metadata": metadata})
        is_open, is_shared = clip >= STRIDE + DONE_CLIPS, clip % 8 == 0
        tasks.append({"id": clip, "project_id": PROJECT, "clip_id": clip, "available_at": "now" if is_open else None})
        if is_open:
            continue
        said = draw(rng.randint(5, 30))
        source = "consensus" if is_shared else "adjudicated" if clip % 100 == 1 else "gold"
        references.append({"id": clip, "clip_id": clip, "version": 1, "source": source, "text": " ".join(said)})
        for person in rng.sample(people, 3 if is_shared else 1):
            id, is_control = STRIDE + len(passes), not is_shared and rng.random() < 0.1
            is_helped = not (is_shared or is_control)
            raw = [draw(1)[0] if rng.random() < 0.12 else word for word in said]
            final = " ".join(right if is_helped and rng.random() < 0.4 else typed for typed, right in zip(raw, said))
            passes.append({"id": id, "task_id": clip, "clip_id": clip, "annotator_id": person["id"], "state": "submitted",
                           "mode": "live" if is_helped else "off", "is_helped": is_helped, "is_control": is_control})
            makers += [{"reference_id": clip, "pass_id": id}] * is_shared
            submissions.append({"id": id, "project_id": PROJECT, "pass_id": id, "raw": " ".join(raw), "checker": final,
                                "filler": final, "final": final, "active_ms": rng.randint(8_000, 60_000),
                                "submitted_at": f"{TODAY - timedelta(rng.randrange(DAYS))} 00:00Z"})
    tables = {"projects": [{"id": PROJECT, "name": "bench"}], "users": people, "clips": clips, "tasks": tasks,
              "clip_references": references, "passes": passes, "reference_passes": makers, "submissions": submissions}
    psql(data, "".join(insert(table, rows) for table, rows in tables.items()) + f"""
        INSERT INTO memberships (project_id, user_id, role) SELECT {PROJECT}, id, 'lead' FROM users WHERE is_owner;
        INSERT INTO trials (project_id, percent, started_at) VALUES ({PROJECT}, 10, '2000-01-01');
        INSERT INTO analysis_queue (project_id, clip_id) SELECT project_id, id FROM clips WHERE project_id = {PROJECT};
        SELECT graphile_worker.add_job('analyze', '{{"project": {PROJECT}}}');
        ANALYZE;""")


def copy(data, number):
    """One more copy, before the others in time."""
    ids = ["id", "clip_id", "task_id", "pass_id", "submission_id", "reference_id"]
    changes = {id: f"{id} + {number * STRIDE}" for id in ids}
    changes |= {"name": f"name || '-{number}'", "day": f"day - {number * DAYS}",
                "submitted_at": f"submitted_at - interval '{number * DAYS} days'"}
    first = lambda id: f"{id} BETWEEN {STRIDE} AND {2 * STRIDE - 1}"
    sources = {table: first("id") for table in ["clips", "tasks", "clip_references", "passes", "submissions"]}
    sources |= {"reference_passes": first("pass_id"), "clip_facts": first("clip_id"), "facts": first("submission_id"),
                "totals": f"project_id = {PROJECT} AND NOT is_month AND cut = ANY(enum_range(NULL::cut)) AND day > "
                          f"(SELECT max(submitted_at AT TIME ZONE 'UTC')::date - {DAYS} FROM submissions WHERE {first('id')})"}
    # Triggers and foreign keys would take most of the time.
    script = "SET session_replication_role = replica; SET synchronous_commit = off;\n"
    for line in psql(data, "SELECT table_name, string_agg(column_name, ' ' ORDER BY ordinal_position) "
                           "FROM information_schema.columns WHERE table_schema = 'public' GROUP BY 1").splitlines():
        table, columns = line.split("|")
        if table in sources:
            values = ", ".join(changes.get(column, column) for column in columns.split())
            script += f"INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT {values} FROM {table} WHERE {sources[table]};\n"
    psql(data, script)


def finish(data, copies):
    width = int(psql(data, "SELECT cardinality(sums) FROM totals LIMIT 1"))
    sums = ", ".join(f"sum(sums[{n + 1}])" for n in range(width))
    counts = ", ".join(f"{count} = {count} * {copies}" for count in ["clips", "frames", "open_tasks", "open_frames"])
    psql(data, f"""
        DELETE FROM totals WHERE is_month;
        INSERT INTO totals SELECT project_id, key, cut, date_trunc('month', day::timestamp)::date, kind, basis, true, ARRAY[{sums}]
        FROM totals GROUP BY 1, 2, 3, 4, 5, 6;
        UPDATE progress SET {counts} WHERE project_id = {PROJECT};
        UPDATE projects SET name = 'filled' WHERE id = {PROJECT};
        ANALYZE;""")


def fill(data, copies):
    if not psql(data, f"SELECT name FROM projects WHERE id = {PROJECT}"):
        seed(data)
    while psql(data, f"SELECT 1 FROM analysis_queue WHERE project_id = {PROJECT} LIMIT 1"):
        time.sleep(1)
    if psql(data, f"SELECT name FROM projects WHERE id = {PROJECT}") != "filled":
        for number in range(int(psql(data, "SELECT max(id) FROM submissions")) // STRIDE, copies):
            print(f"copy {number + 1} of {copies}", end="\r", file=sys.stderr)
            copy(data, number)
        finish(data, copies)


def pages(data):
    last = date.fromisoformat(psql(data, "SELECT max(day) FROM totals"))
    # The most edge days that a period can have.
    start = (last - timedelta(330)).replace(day=2)
    period = f"from={start}&to={last.replace(day=1) - timedelta(2)}"
    cohort = psql(data, "SELECT min(id) FROM cohorts WHERE field = 'speaker'")
    for page in ["", "/people", f"/people/{STRIDE}", "/work", "/copilot", "/errors", "/fairness", "/material", "/submissions"]:
        yield from [page, f"{page}?{period}"]
    yield from ["/people?csv=people", "/people?mode=off", "/errors?reference=adjudicated", "/material?field=speaker",
                "/fairness?field=speaker", f"/clips/{STRIDE}"]
    for query in [f"person={STRIDE}", f"cohort={cohort}", f"person={STRIDE}&cohort={cohort}", "only=spelling", "only=spoiled",
                  "slip=the%09of", "slip=never%09typed", "mode=any&reference=any", f"before={start}_0"]:
        yield f"/submissions?{query}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("htec")
    parser.add_argument("data", type=Path)
    parser.add_argument("--copies", type=int, default=100, help="of 10,000 submissions")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    command = [options.htec, "serve", "--demo", "--data", options.data, "--listen", "127.0.0.1:0", "--models", "nowhere"]
    quiet = os.environ | {"RUST_LOG": "off", "DATABASE_URL": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=quiet) as server:
        try:
            link = next(line.split()[1] for line in server.stdout if line.startswith("lead: "))
            fill(options.data, options.copies)
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
            browser.open(link).read()
            print(psql(options.data, "SELECT sum(sums[1]) FROM totals WHERE cut = 'project' AND is_month"), "submissions")
            print("first  median (ms, of 5 more)")
            slowest = 0
            for page in pages(options.data):
                times = []
                for _ in range(6):
                    started = time.perf_counter()
                    browser.open(f"{link.split('/demo/')[0]}/projects/{PROJECT}/dashboard{page}").read()
                    times.append(1000 * (time.perf_counter() - started))
                slowest = max(slowest, statistics.median(times[1:]))
                print(f"{times[0]:5.0f} {statistics.median(times[1:]):7.0f}  {page or '/'}", flush=True)
        finally:
            server.terminate()
    sys.exit(f"over {LIMIT_MS} ms" if slowest > LIMIT_MS else 0)


if __name__ == "__main__":
    main()
