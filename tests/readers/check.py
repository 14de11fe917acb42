#!/usr/bin/env python3
"""Loads each export with its real reader, and imports what those tools write.

Usage: check.py HTEC
It needs the packages in requirements.txt, and sclite (Debian's sctk).
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import datasets
import lhotse
import pandas as pd
import pyarrow.parquet
import soundfile
import srt
import webvtt
from label_studio_sdk.label_interface import LabelInterface
from lhotse.kaldi import export_to_kaldi, load_kaldi_data_dir
from openapi_spec_validator import validate
from praatio import textgrid

ROOT = Path(__file__).resolve().parents[2]
HTEC = Path(sys.argv[1]).resolve()
HARD_TEXT = '=Привет, "مرحبا" 日本語 {laugh} (( ))\nsecond line'


def run(*command: object) -> str:
    return subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def check(work: Path) -> None:
    def htec(*arguments: object) -> str:
        return run(HTEC, *arguments, "--data", work / "data")

    def export(format_: str, name: str, *options: str) -> Path:
        htec("export", "--project", "p", "--format", format_, "-o", work / name, *options)
        return work / name

    demo = ROOT / "server/demo"
    clips = pd.read_json(demo / "clips.jsonl", lines=True).head(9)
    clips["audio_filepath"] = [str(demo / name) for name in clips.audio_filepath]
    clips = clips.rename(columns={"simulated_first_pass": "transcript"})[["id", "audio_filepath", "gold", "transcript"]]
    clips["annotator"], clips["speaker"] = "Simulated annotator", ["Zoë", "Zoë-2", "Z"] * 3
    clips.loc[8, ["gold", "transcript"]] = HARD_TEXT
    with pd.ExcelWriter(work / "clips.xlsx") as workbook:
        clips.to_excel(workbook, index=False)
        for cell in workbook.book.active[len(clips) + 1]:
            cell.data_type = "s"  # openpyxl would store the hard text as a formula.
    htec("import", work / "clips.xlsx", "--project", "p")
    gold = sorted(clips.gold)

    lines = pd.read_json(export("jsonl", "work.jsonl"), lines=True)
    table = pd.read_csv(export("csv", "work.csv"))
    parquet = pyarrow.parquet.read_table(export("parquet", "work.parquet")).to_pandas()
    for frame in (lines, table, parquet):
        assert list(frame.columns) == list(lines.columns)
        assert list(frame.final.str.removeprefix("'")) == list(clips.transcript)
        assert frame.final_errors.sum() == lines.final_errors.sum() > 0
    assert len(pd.read_json(export("log", "log.jsonl"), lines=True)) == len(clips)

    nemo = export("nemo", "nemo")
    splits = [pd.read_json(path, lines=True) for path in nemo.glob("*_manifest.json")]
    assert sum(split.speaker.nunique() for split in splits) == 3 == len(splits)
    for row in pd.concat(splits).itertuples():
        assert abs(soundfile.info(nemo / row.audio_filepath).duration - row.duration) < 1e-6

    folder = datasets.load_dataset("audiofolder", data_dir=str(export("audiofolder", "audiofolder")), cache_dir=str(work / "cache"))
    assert set(folder) == {"train", "validation", "test"}
    assert sorted(text for split in folder.values() for text in split["text"]) == gold

    manifests, kaldi, texts = export("lhotse", "lhotse"), export("kaldi", "kaldi", "--held-out", "0") / "train", []
    for split in ("train", "dev", "test"):
        recordings, supervisions = (lhotse.load_manifest(manifests / f"{kind}_{split}.jsonl") for kind in ("recordings", "supervisions"))
        lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
        texts += [supervision.text for supervision in supervisions]
    assert sorted(texts) == gold
    for name in ("wav.scp", "text", "utt2spk", "spk2utt"):
        run("env", "LC_ALL=C", "sort", "--check", kaldi / name)
    run("env", "LC_ALL=C", "sort", "--check", "-k2", kaldi / "utt2spk")
    recordings, supervisions, _ = load_kaldi_data_dir(kaldi, 16_000)
    assert sorted(one.text for one in supervisions) == [" ".join(text.split()) for text in gold]

    cuts = lhotse.CutSet.from_manifests(recordings, supervisions)
    cuts.pad(duration=0).to_file(work / "cuts.jsonl.gz")
    export_to_kaldi(recordings, supervisions, work / "from-lhotse")
    for source in ("cuts.jsonl.gz", "from-lhotse"):
        assert htec("import", work / source, "--project", source).startswith("Imported 9 clips.")

    def sclite(reference: Path, transcript: Path) -> tuple[int, int]:
        files = ("-r", reference, reference.suffix[1:], "-h", transcript, transcript.suffix[1:])
        report = run("sctk", "sclite", *files, *(("-i", "rm") if reference.suffix == ".trn" else ()), "-e", "utf-8", "-o", "rsum", "stdout")
        _, words, _, _, _, _, errors, _ = map(int, re.findall(r"\d+", re.search(r"\| Sum .*", report)[0]))
        return words, errors

    expected = (lines.words.sum(), lines.final_errors.sum())
    assert sclite(export("trn", "ref.trn", "--text", "reference"), export("trn", "hyp.trn", "--text", "final")) == expected
    assert sclite(export("stm", "ref.stm", "--text", "reference"), export("ctm", "hyp.ctm", "--text", "final")) == expected

    assert sorted(" ".join(cue.content for cue in srt.parse(path.read_text())) for path in export("srt", "srt").iterdir()) == gold
    assert sorted(" ".join(cue.text for cue in webvtt.read(path)) for path in export("vtt", "vtt").iterdir()) == gold
    grids = [textgrid.openTextgrid(path, includeEmptyIntervals=False) for path in export("textgrid", "grids").iterdir()]
    assert all(grid.validate() for grid in grids)
    assert sorted(grid.tiers[0].entries[0].label for grid in grids) == gold
    assert sum(len(grid.tiers[1].entries) for grid in grids) == lines.words.sum()

    studio = export("label-studio", "studio")
    interface = LabelInterface((studio / "labeling-config.xml").read_text())
    for task in json.loads((studio / "tasks.json").read_text()):
        assert interface.validate_task({"data": task["data"]}) and all(map(interface.validate_annotation, task["annotations"]))

    validate(json.loads((ROOT / "static/openapi.json").read_text()))
    example = (ROOT / "docs/researchers.md").read_text().split("```python")[1].split("```")[0]
    subprocess.run([sys.executable, "-c", example], cwd=work, check=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        check(Path(work))
    print("Every export was loaded by its reader.")


if __name__ == "__main__":
    main()
