//! Correcting a draft, and word times.

use std::ops::Range;

use copilot::draft::{Collection, Order};
use copilot::timing::word_times;
use copilot::{Context, Copilot, Domain, Hearing, Settings};
use recognizer::{Evidence, Posteriors};
use serde_json::{Value, json};

use crate::support::{Workspace, demo_clip, failed, json_lines, models, succeeded};

/// Made-up evidence with the real text models.
struct Clip {
    copilot: Copilot,
    hearing: Hearing,
    domain: Domain,
    settings: Settings,
}

impl Clip {
    /// `heard` has a piece a frame, with "_" where a word starts. In "a/b" the two are close rivals.
    async fn new(heard: &str) -> Self {
        let copilot = Copilot::shipped(models().pretrained().await.unwrap()).unwrap();
        Self {
            copilot,
            hearing: Hearing::default(),
            domain: Domain::default(),
            settings: Settings::default(),
        }
        .hearing(heard)
    }

    fn hearing(self, heard: &str) -> Self {
        let pieces: Vec<String> = heard.split(' ').map(|piece| piece.replace('_', " ")).collect();
        let frames: Vec<Vec<(&str, f32)>> = (pieces.iter())
            .flat_map(|piece| match piece.split_once('/') {
                Some((best, rival)) => [vec![(best, 0.55), (rival, 0.44)], vec![]],
                None => [vec![(piece.as_str(), 0.999)], vec![]],
            })
            .collect();
        let posteriors =
            Posteriors::from_frames(&frames.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let hearing =
            Hearing::new(self.copilot.pretrained(), Some(Evidence::new(posteriors)), None);
        Self { hearing: hearing.unwrap(), ..self }
    }

    fn context(&self) -> Context<'_> {
        Context { hearing: &self.hearing, domain: &self.domain, settings: self.settings }
    }

    /// In `marked`, bars enclose the confirmed spans, of which the first has just been edited.
    fn redecoded(&self, marked: &str) -> String {
        let (mut text, confirmed) = unmarked(marked);
        let edits = self
            .copilot
            .redecode(&text, &confirmed, confirmed[0].clone(), &self.context())
            .unwrap();
        assert!(edits.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start), "{marked}");
        for edit in edits.iter().rev() {
            let spares =
                |own: &Range<usize>| own.end <= edit.span.start || edit.span.end <= own.start;
            assert!(confirmed.iter().all(spares), "{marked}: {edit:?}");
            text.replace_range(edit.span.clone(), &edit.text);
        }
        text
    }

    fn visits(&self, marked: &str, order: Order, collection: &Collection) -> Vec<String> {
        let (text, confirmed) = unmarked(marked);
        let spans = self.copilot.visits(&text, &confirmed, order, collection, &self.context());
        spans.unwrap().into_iter().map(|span| text[span].into()).collect()
    }

    fn alternatives(&self, marked: &str) -> Vec<String> {
        let (text, spans) = unmarked(marked);
        let found = self.copilot.alternatives(&text, spans[0].clone(), &self.context()).unwrap();
        assert!(
            found.is_sorted_by(|a, b| a.1 >= b.1)
                && found.iter().map(|(_, p)| p).sum::<f32>() <= 1.001
        );
        found.into_iter().map(|(text, _)| text).collect()
    }
}

fn unmarked(marked: &str) -> (String, Vec<Range<usize>>) {
    let spans = recognizer::nn::consecutive(marked.split('|').map(str::len));
    (marked.replace('|', ""), spans.into_iter().skip(1).step_by(2).collect())
}

#[tokio::test]
async fn a_correction_repairs_its_neighbours_and_nothing_else() {
    let mut clip = Clip::new("_start _the _dish _washer/washer _now").await;
    let names = "_ask _bartle _to _call _us _when _it _is _done _and _thank _bartle _for _it";
    for (heard, marked, expected) in [
        // The corrected word takes a neighbour's frames, or gives some up.
        (
            "_start _the _dish _washer/washer _now",
            "Start the |dishwasher| washer, NOW!",
            "Start the dishwasher, NOW!",
        ),
        (
            "_start _the _dish _washer/washer _now",
            "Start the dish |dishwasher|, NOW!",
            "Start the dishwasher, NOW!",
        ),
        (
            "_start _the _dish _washer/washer _now",
            "start the |dishwasher| |washer| now",
            "start the dishwasher washer now",
        ),
        ("_we _went _in to/_to _see _them", "We went |in| see them.", "We went in to see them."),
        // It is context for a close call.
        ("_i _wand/_want _two/_to _go _home", "I |want| two go home.", "I want to go home."),
        ("_go _to _to _the _shop", "go to|| the shop", "go to the shop"),
        ("_we _wand/_want _um _the _red _one", "we |want| the red one", "we want the red one"),
        (
            names,
            "ask |Bartell| to call us when it is done and thank bartle for it",
            "ask Bartell to call us when it is done and thank Bartell for it",
        ),
        // An imported draft keeps its names, and all that is out of reach.
        (
            "_send _it _too _pria _and _then _go _home",
            "Send it |to| Priya and then come home.",
            "Send it to Priya and then come home.",
        ),
        (
            "_wir _haben _einen _haus _schuh/schuh _gefunden",
            "Wir haben einen |Hausschuh| schuh gefunden.",
            "Wir haben einen Hausschuh gefunden.",
        ),
    ] {
        clip = clip.hearing(heard);
        clip.settings.is_english = !heard.starts_with("_wir");
        assert_eq!(clip.redecoded(marked), expected);
    }
    clip.settings.is_english = true;

    clip = clip.hearing("_start _the _dish _washer/washer _now _um _bartle _two/_to");
    let parts = [
        "start",
        "the",
        "Dish",
        "washer",
        "dishwasher",
        "Bartell",
        "bartle",
        "é",
        "$25",
        "um",
        "?",
        "[unclear]",
        "to day",
    ];
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..150 {
        let mut words: Vec<String> =
            (0..rng.usize(1..8)).map(|_| rng.choice(parts).unwrap().into()).collect();
        for _ in 0..rng.usize(1..3) {
            let at = rng.usize(..words.len());
            let word = words[at].replace('|', "");
            words[at] = rng
                .choice([format!("|{word}|"), format!("||{word}"), format!("{word}||")])
                .unwrap();
        }
        let marked = words.join(rng.choice([" ", ", ", "-"]).unwrap());
        clip.redecoded(&marked);
        clip.alternatives(&marked);
    }
}

#[tokio::test]
async fn each_order_starts_at_its_kind_of_doubt_and_works_without_evidence() {
    let mut clip = Clip::new("_the _ship _raised _her/_the _anchor _and _sale").await;
    let collection =
        Collection::new(&["and the ship raised her anchor and the sail", "a sale at the shop"]);
    let text = "|The| ship, um, raised her anchor and sale for $25.";
    let first = |order| clip.visits(&text[..text.len() - 9], order, &collection)[0].clone();
    assert_eq!([Order::LeftToRight, Order::Widest].map(first), ["ship", "her"]);
    for order in [Order::ClosestPassage, Order::CoOccurrence] {
        assert_eq!(
            clip.visits("the ship raised her anchor and sale", order, &collection)[0],
            "sale"
        );
    }
    assert_eq!(
        clip.visits("the ship raised her ankle and sale", Order::ExpectedGain, &collection)[0],
        "ankle"
    );
    assert_eq!(clip.alternatives("THE SHIP RAISED |HER| ANCHOR AND SALE")[0], "THE");

    for heard in [true, false] {
        if !heard {
            clip.hearing = Hearing::default();
        }
        for order in Order::ALL {
            let mut visits = clip.visits(text, order, &collection);
            visits.sort();
            assert_eq!(
                visits,
                ["$25", "anchor", "and", "for", "her", "raised", "sale", "ship", "um"]
            );
            assert!(clip.visits("", order, &Collection::default()).is_empty());
        }
    }
    assert!(clip.alternatives(text).is_empty());
    assert_eq!(clip.redecoded("the |dishwasher| washer"), "the dishwasher washer");
}

#[tokio::test]
async fn word_times_cover_the_speech_between_known_silences() {
    let rate = audio::RATE as usize;
    let sentences = [
        (20, "Stop the musik."),
        (16, "Mr. Lee paid $25 today, OK?"),
        (13, "Our flight was delayed by almost 4 hours."),
    ];
    let (mut samples, mut speech) = (vec![0; rate], Vec::new());
    for (number, _) in sentences {
        let recording = audio::Recording::decode(std::fs::File::open(demo_clip(number)).unwrap());
        let clip = recording.unwrap().clip(Default::default()).unwrap();
        let is_loud = |sample: &i16| sample.unsigned_abs() > 1000;
        let edges = [clip.iter().position(is_loud), clip.iter().rposition(is_loud)];
        speech.push(edges.map(|edge| (samples.len() + edge.unwrap()) as f32 / rate as f32));
        samples.extend(clip.into_iter().chain(vec![0; rate]));
    }
    for name in ["parakeet-ctc-0.6b", "wav2vec2-base-960h"] {
        let heard =
            models().recognizer(name).await.unwrap().recognize(&[&samples]).unwrap().remove(0);
        let evidence = Evidence::new(heard);
        // Each text is a prefix of what was said, but for the last.
        let (mut text, mut first) = (String::new(), 0);
        for ((_, sentence), [start, end]) in sentences.iter().zip(&speech) {
            text = format!("{text} {sentence}");
            let times = word_times(&text, &evidence);
            let margins =
                [start - times[first].seconds.start, times[times.len() - 1].seconds.end - end];
            assert!(
                margins.iter().all(|margin| (-0.05..0.5).contains(margin)),
                "{name}: {sentence} {margins:?}"
            );
            first = times.len();
        }
    }
}

#[test]
fn eval_counts_visits_and_corrections_in_each_order() {
    let workspace = Workspace::new();
    let gold = "open the kitchen window and start the dishwasher";
    let draft = "so open the kitchen window and the dishwater";
    workspace.write("clips.jsonl", &[json!({ "gold": gold, "asr_text": draft })]);
    std::fs::write(workspace.path("texts.txt"), format!("{gold}\n\nstop the music\n")).unwrap();
    let eval =
        |more: &[&str]| workspace.run(&[&["eval", "clips.jsonl", "--drafts"], more].concat());
    let reports = json_lines(&succeeded(eval(&["recognizer", "--collection", "texts.txt"])));
    let report = |order: &str| reports.iter().find(|report| report["order"] == order).unwrap();
    let curve = |wers: [f64; 4]| -> Value {
        [1, 3, 10, 20].into_iter().zip(wers).map(|point| json!(point)).collect()
    };
    assert_eq!((reports.len(), &reports[0]["draft_wer"]), (10, &json!(37.5)));
    assert_eq!(report("left_to_right")["wer_after_visits"], curve([25.0, 25.0, 0.0, 0.0]));
    assert_eq!(report("left_to_right")["wer_after_corrections"], curve([25.0, 0.0, 0.0, 0.0]));
    assert_eq!(report("left_to_right")["visits"], 112.5, "eight words and a missing one");
    assert_eq!(report("closest_passage")["wer_after_visits"][1], json!([3, 12.5]));
    assert!(failed(eval(&["typed"])).contains("name the transcriptions' columns with --typed"));
    assert!(failed(eval(&["recognizer", "--collection", "gone.txt"])).contains("gone.txt"));
    assert!(
        failed(eval(&["recognizer", "--without", "recognizer"]))
            .contains("line 1: it has no draft")
    );
}
