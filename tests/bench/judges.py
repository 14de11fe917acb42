#!/usr/bin/env python3
"""Replays real transcriptions through a running server, with simulated people.

The manifest's rows have id, audio_filepath, gold, a list `crowd` of {text}, and two more
transcriptions, `typical` and `careful`. The server never sees the gold.
"""
import argparse
import difflib
import html
import http.cookiejar
import json
import random
import re
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from collections import Counter
from pathlib import Path

JUDGES = 10
# The chance that the careful annotator takes a wrong suggestion.
SLIP = 0.1


class Person:
    def __init__(self, address: str, link: str, name: str) -> None:
        self.address = address
        cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
        self.page(link, name=name, email=f"{name.replace(' ', '-')}@example.org", password="a simulated person")

    def page(self, path: str, **form: object) -> str:
        body = urllib.parse.urlencode(form).encode() if form else None
        return self.opener.open(urllib.parse.urljoin(self.address, path), body).read().decode()

    def call(self, path: str, **body: object) -> dict:
        url = urllib.parse.urljoin(self.address, path)
        request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        return json.load(self.opener.open(request))

    def invite(self, name: str) -> "Person":
        link = re.search(r"/join/\w+", self.page("/projects/1/people", role="annotator"))[0]
        return Person(self.address, link, name)

    def plan(self, kind: str, **more: object) -> None:
        self.page("/projects/1/plan", kind=kind, sample_percent=100, blind_passes=3, reports_to_retire=2, **more)

    def submit(self, task: dict, events: list[dict]) -> None:
        self.call(f"/passes/{task['pass']}/submit", base=0, events=events)


def difference(text: str, other: str) -> int:
    words = [re.findall(r"[\w']+", one.lower()) for one in (text, other)]
    changes = difflib.SequenceMatcher(None, *words, autojunk=False).get_opcodes()
    return sum(max(b - a, d - c) for kind, a, b, c, d in changes if kind != "equal")


def typing(task: dict, text: str, source: str = "typed") -> list[dict]:
    """Hears the clip, and types at 50 words a minute."""
    heard = int(1000 * task["seconds"])
    return [{"at": heard, "type": "played", "from": 0, "to": heard},
            {"at": heard + 240 * len(text), "type": "edit", "start": 0, "end": 0, "text": text, "source": source}]


def transcribe(person: Person, task: dict, clip: dict, is_careful: bool, rng: random.Random) -> None:
    """Types a real transcription, and then answers each highlight's first suggestion."""
    text = clip["typical"]
    events, path = typing(task, text), f"/passes/{task['pass']}"
    for flag in reversed(person.call(f"{path}/check", text=text)["flags"]):
        place = {key: flag[key] for key in ("start", "end")}
        offered = person.call(f"{path}/suggest", text=text, highlight=flag, finished=True)["candidates"]
        if not offered:
            continue
        at, changed = events[-1]["at"] + 1000, text[:place["start"]] + offered[0] + text[place["end"]:]
        events.append({"at": at, "type": "suggestions", "start": place["start"], "candidates": offered})
        if not is_careful or difference(changed, clip["gold"]) < difference(text, clip["gold"]) or rng.random() < SLIP:
            events.append({"at": at, "type": "edit", **place, "text": offered[0], "source": "suggestion"})
            text = changed
    person.submit(task, events)


def judge(judges: list[Person], clips: dict[str, dict]) -> Counter:
    """Each submits the clip's next crowd text. In selection, each picks what is closest to another real text."""
    asked: Counter = Counter()
    is_busy = True
    while is_busy:
        is_busy = False
        for person in judges:
            reply = person.call("/projects/1/next")
            is_busy |= bool(reply["task"] or reply["reason"] or reply["reserved"])
            if task := reply["task"]:
                clip, variants = clips[task["name"]], ["".join(part["text"] for part in v) for v in task["variants"]]
                kind = "picks" if variants else "blind"
                turn, asked[task["name"], kind] = asked[task["name"], kind], asked[task["name"], kind] + 1
                if variants:
                    own = [clip["careful"], clip["typical"], clip["crowd"][-1]["text"]][turn]
                    person.submit(task, typing(task, min(variants, key=lambda v: difference(v, own)), "variant"))
                else:
                    person.submit(task, typing(task, re.sub(r"(^|\s)\?", r"\1", clip["crowd"][turn]["text"])))
        time.sleep(0.02)
    time.sleep(2)
    return asked


def replay(options: argparse.Namespace, folder: Path, htec, address: str, link: str) -> None:
    rows = [json.loads(line) for line in options.manifest.open(encoding="utf-8")]
    clips = {row["id"]: row for row in rows[::max(1, len(rows) // options.clips)][:options.clips]}

    def write(name: str, rows) -> Path:
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return folder / name

    base = options.manifest.parent.resolve()
    audio = ({"id": name, "audio_filepath": str(base / clip["audio_filepath"])} for name, clip in clips.items())
    htec("import", write("clips.jsonl", audio), "--project", "replay")
    lead, rng = Person(address, link, "Simulated lead"), random.Random(1)
    lead.plan("single", quality_dial=options.quality)
    while "Waiting for the recogniser</dt><dd>0<" not in lead.page("/projects/1/clips"):
        time.sleep(1)
    annotators = [lead.invite("Simulated acceptor"), lead.invite("Simulated careful")]
    for n in range(len(clips)):
        task = annotators[n % 2].call("/projects/1/next")["task"]
        transcribe(annotators[n % 2], task, clips[task["name"]], n % 2 == 1, rng)

    judges = [lead.invite(f"Simulated judge {n + 1}") for n in range(JUDGES)]
    lead.plan(options.plan, quality_dial=options.quality)
    asked = judge(judges, clips)
    exported = map(json.loads, htec("export", "--project", "replay").splitlines())
    made = {row["id"]: row["reference"] for row in exported if row["reference"] is not None}
    waiting = re.search(r'Adjudication <span class="badge">(\d+)', lead.page("/projects/1/review"))
    gold = write("gold.jsonl", ({"id": name, "text": clips[name]["gold"]} for name in made))
    score = json.loads(htec("score", gold, write("made.jsonl", ({"id": k, "text": v} for k, v in made.items())), "--json"))
    figures = {"clips": len(clips), "references": len(made), "for_adjudicator": int(waiting[1]) if waiting else 0,
               "wer": round(100 * score["wer"], 2), "in_selection": sum(kind == "picks" for _, kind in asked)}
    for kind in ("blind", "picks"):
        figures[f"{kind}_a_clip"] = round(sum(n for (_, other), n in asked.items() if other == kind) / len(clips), 2)
    print(json.dumps(figures))
    page = lead.page("/projects/1/judges").split("Over-reliance")
    for piece in re.findall(r"<li>(.*?)</li>", page[0]) + re.findall(r"<tr>\s*(<th scope.*?)</tr>", page[1], re.S)[:2]:
        print(" ".join(html.unescape(re.sub(r"<.*?>", " ", piece)).split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--htec", default="target/release/htec")
    parser.add_argument("--clips", type=int, default=200)
    parser.add_argument("--plan", choices=["adaptive", "blind"], default="adaptive")
    parser.add_argument("--quality", type=int, default=3)
    parser.add_argument("--data", type=Path, help="a new data folder, which is kept; its objects may hold evidence already")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data = ["--data", str(options.data or Path(scratch, "data"))]

        def htec(*arguments: object) -> str:
            return subprocess.run([options.htec, *arguments, *data], check=True, stdout=subprocess.PIPE, text=True).stdout

        with subprocess.Popen([options.htec, "serve", "--listen", "127.0.0.1:0", *data], stdout=subprocess.PIPE, text=True) as server:
            try:
                address, link = (server.stdout.readline().split()[-1] for _ in range(2))
                replay(options, Path(scratch), htec, address, link)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
