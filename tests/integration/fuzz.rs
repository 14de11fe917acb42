//! Seeded mutations of good files, through htec's own readers. None may panic or hang.
//! `HTEC_FUZZ` sets the number of mutations of each file.

use std::panic::catch_unwind;

use crate::support::{Workspace, fixture};

const TEXTS: [(&str, &str); 10] = [
    (
        "a.csv",
        "Title\n\nid;audio;gold;offset;duration;channel\n1;a.wav;\"é \"\"x\"\"\";0,5;00:01.5;0\n",
    ),
    ("a.tsv", "client_id\tpath\tsentence\tend\nx\ta.wav\t\"quoted\" é\t1:00:02\n"),
    (
        "a.jsonl",
        r#"{"audio_filepath":"a.wav","offset":1,"duration":"2","channel":1,"judgments":[{"annotator":"é","text":"x"}]}"#,
    ),
    (
        "array.json",
        r#"[{"audio":"a.wav","text":"é ] \" }"}, {"audio":{"path":"a.wav"},"start":1.5}]"#,
    ),
    (
        "tasks.json",
        r#"[{"id":1,"data":{"audio":"/data/upload/1/0a1b2c3d-a%20é.wav"},"annotations":[{"completed_by":1,"result":[{"id":"r","type":"textarea","value":{"start":0,"end":1,"text":["é"]}}]}]}]"#,
    ),
    (
        "cuts.jsonl",
        r#"{"id":"c","type":"MonoCut","start":1,"duration":2,"channel":0,"supervisions":[{"id":"s","recording_id":"r","start":0,"duration":1,"channel":0,"text":"é"}],"recording":{"id":"r","sources":[{"type":"file","channels":[0],"source":"a.wav"}]}}"#,
    ),
    (
        "a.srt",
        "1\r\n00:00:00,100 --> 00:00:01,000\r\n{\\an8}<i>é</i> &amp; x\r\n\r\n2\r\n00:00:01,000 --> 00:00:02,000\r\ny\r\n",
    ),
    (
        "a.vtt",
        "WEBVTT\n\nNOTE x\n\ncue\n00:00.100 --> 00:01.000 align:start\n<v Zoë>é <00:00.500><unk></v>\n",
    ),
    ("wav.scp", "r a.wav\nq /é/a.wav\n"),
    ("segments", "u r 0.5 1.5\nv q 0 -1\n"),
];
const PIECES: [&str; 22] = [
    "\"",
    "\n",
    "\r",
    "\t",
    " ",
    ",",
    ":",
    "[",
    "]",
    "{",
    "}",
    "<",
    "-->",
    "\\",
    "%",
    "é",
    "\0",
    "-",
    "1e308",
    "NaN",
    "null",
    "99999999999999999999",
];

fn mutations(good: &[u8], seed: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..std::env::var("HTEC_FUZZ").map_or(200, |count| count.parse().unwrap())).map(move |_| {
        let mut bytes = good.to_vec();
        for _ in 0..random.usize(1..5) {
            // Headers are where the parsing is.
            let start = random
                .usize(..=bytes.len().min(if random.clone().bool() { 400 } else { usize::MAX }));
            let end = bytes.len().min(start + random.usize(..6));
            match random.u8(..8) {
                0 => bytes.truncate(start),
                1 => drop(bytes.drain(start..end)),
                2 | 3 => bytes[start..end].fill_with(|| random.u8(..)),
                _ => drop(bytes.splice(start..end, PIECES[random.usize(..PIECES.len())].bytes())),
            }
        }
        bytes
    })
}

#[test]
fn damaged_manifests_and_subtitles_give_rows_or_messages() {
    let workspace = Workspace::new();
    let workbook = std::fs::read(fixture("clips.xlsx")).unwrap();
    let files: Vec<_> = TEXTS
        .iter()
        .map(|(name, text)| (*name, text.as_bytes()))
        .chain([("a.xlsx", &*workbook)])
        .collect();
    for (name, good) in files.iter().chain([&("a.wav", &[][..]), &("text", b"u words\nv more\n")]) {
        std::fs::write(workspace.path(name), good).unwrap();
    }
    let mut panics = Vec::new();
    for (seed, (name, good)) in files.into_iter().enumerate() {
        let (path, scratch) =
            (workspace.path(if name == "segments" { "wav.scp" } else { name }), workspace.path(""));
        let read = || {
            let sources =
                htec::Sources::open(&path, Default::default(), Default::default(), &scratch)
                    .unwrap();
            (sources.rows().flatten().count(), sources.entries().count())
        };
        assert!(read().0 > 0, "{name} gives no rows even when whole");
        for bytes in mutations(good, seed) {
            std::fs::write(workspace.path(name), &bytes).unwrap();
            if catch_unwind(read).is_err() {
                panics.push(format!("{name}: {:.400}", bytes.escape_ascii().to_string()));
            }
        }
        std::fs::write(workspace.path(name), good).unwrap();
    }
    assert!(panics.is_empty(), "{}", panics.join("\n"));
}

#[test]
fn damaged_sphere_files_give_sound_or_a_message() {
    let workspace = Workspace::new();
    for (seed, name) in ["audio/mulaw.sph", "audio/big-endian.sph"].into_iter().enumerate() {
        let good = std::fs::read(fixture(name)).unwrap();
        let refused = mutations(&good[..4_000], seed).filter(|bytes| {
            std::fs::write(workspace.path("a.sph"), bytes).unwrap();
            audio::Recording::decode(std::fs::File::open(workspace.path("a.sph")).unwrap()).is_err()
        });
        assert!(refused.count() > 0);
    }
}
