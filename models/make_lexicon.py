#!/usr/bin/env python3
"""Write lexicon.tsv to standard output. README.md describes its columns and sources.

usage: make_lexicon.py CMUDICT_FILE SCOWL_FOLDER BERT_TOKENIZER_JSON
"""
import json
import re
import sys
from pathlib import Path

WORD = re.compile(r"[a-z]+(?:'[a-z]+)*")
LARGEST_SCOWL_SIZE = 70
EVERYDAY_SCOWL_SIZE = 35
UNLISTED = 99
FIRST_BERT_WORD = 1996


def pronunciations(cmudict: Path) -> dict[str, str]:
    entries = (line.split("#")[0].split() for line in cmudict.read_text(encoding="utf-8").splitlines())
    return {word: re.sub(r"\d", "", " ".join(phonemes)) for word, *phonemes in entries if WORD.fullmatch(word)}


def spellings(scowl: Path) -> dict[str, tuple[int, bool]]:
    """Each word's smallest list, and whether it is usually a name."""
    sizes: dict[str, int] = {}
    for path in scowl.glob("*.[0-9][0-9]"):
        size, (dialect, _, kind) = int(path.suffix[1:]), path.stem.partition("-")
        if size <= LARGEST_SCOWL_SIZE and dialect in ("english", "american", "british") and kind != "abbreviations":
            for word in path.read_text(encoding="utf-8", errors="replace").split():
                sizes[word] = min(size, sizes.get(word, size))
    found: dict[str, tuple[int, bool]] = {}
    for word, size in sorted(sizes.items(), key=lambda item: (item[1], item[0][0].isupper())):
        is_everyday_word = sizes.get(word.lower(), UNLISTED) <= EVERYDAY_SCOWL_SIZE
        found.setdefault(word.lower(), (size, word[0].isupper() and not is_everyday_word))
    return {word: entry for word, entry in found.items() if WORD.fullmatch(word)}


def main() -> None:
    cmudict, scowl, tokenizer = map(Path, sys.argv[1:])
    sounds, listed = pronunciations(cmudict), spellings(scowl)
    vocabulary = json.loads(tokenizer.read_text(encoding="utf-8"))["model"]["vocab"]
    for word in sorted(sounds.keys() | listed.keys()):
        if not word.endswith("'s") or listed.get(word, (UNLISTED,))[0] == 10 and word in sounds:
            size, is_name = listed.get(word, (UNLISTED, False))
            rank = max(vocabulary[word] - FIRST_BERT_WORD + 1, 0) if word in vocabulary else 0
            print(word.capitalize() if is_name else word, size, rank, sounds.get(word, ""), sep="\t")


if __name__ == "__main__":
    main()
