use super::*;
use crate::guide::{Numbers, Verbatim};
use crate::label::Label;
use crate::log::{Action, Event, Highlight, HighlightKind, Source};

fn compare(reference: &str, transcript: &str) -> Comparison {
    Guide::default().compare(&Reference::parse(reference, true).unwrap(), transcript)
}

fn random_text(rng: &mut fastrand::Rng, most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| format!("{} ", rng.char('a'..='d'))).collect()
}

#[test]
fn counts_each_kind_of_error() {
    let errors = score("Give me the latest news.", "give my latest news now");
    assert_eq!(errors, Errors { words: 5, substitutions: 1, deletions: 1, insertions: 1 });
    let exact = Scorer { guide: None, weights: Weights::Unit };
    assert_eq!(exact.compare(&Reference::plain("Give me."), "give me.").errors().substitutions, 1);
    assert_eq!(compare("the cat", "The bat, sir").character_errors(), (5, 7));
}

#[test]
fn empty_texts_give_no_nan_and_no_false_zero() {
    assert_eq!(score("", "").rate(), None);
    assert_eq!((score("[noise]", "hello").rate(), score("[noise]", "hello").insertions), (None, 1));
    assert_eq!(score("two words", "").deletions, 2);
    assert_eq!(score("two words", "[noise]").rate(), Some(1.0));
    assert_eq!((Sums::default().wer(3), Sums::default().change(0, 3)), (None, None));
}

#[test]
fn errors_are_pooled() {
    let long = "word ".repeat(99);
    let pooled: Errors = [score("yes", "no"), score(&long, &long)].into_iter().sum();
    assert_eq!(pooled.rate(), Some(0.01));
}

#[test]
fn words_stay_whole_in_any_script_and_spelling_of_unicode() {
    assert_eq!(score("नमस्ते दुनिया।", "नमस्ते दुनियां").rate(), Some(0.5));
    assert_eq!(score("Café don't", "cafe\u{301} don’t").total(), 0);
}

#[test]
fn the_unclear_tag_is_missing_in_a_transcript_and_unscored_in_a_reference() {
    assert_eq!(score("call chris now", "call [unclear] now").deletions, 1);
    assert_eq!(score("call [unclear] now", "call chris lee now").total(), 0);
    let excused = compare("call [unclear] now then", "please call chris now than");
    assert_eq!(
        excused.mistakes().iter().map(|mistake| &*mistake.typed).collect::<Vec<_>>(),
        ["please", "than"]
    );
}

#[test]
fn what_the_guide_settles_costs_nothing() {
    let guide = Guide { verbatim: Verbatim::Clean, numbers: Numbers::Digits, ..Guide::default() };
    let reference = Reference::plain("um pay twenty five dollars");
    assert_eq!(
        guide.compare(&reference, "Pay $25.").errors(),
        Errors { words: 4, ..score("", "") }
    );
}

#[test]
fn sclites_weights_can_count_more_errors() {
    let errors = |weights| {
        let scorer = Scorer { guide: None, weights };
        scorer.compare(&Reference::plain("a b c x y"), "x y d e f").errors().total()
    };
    assert_eq!((errors(Weights::Unit), errors(Weights::Sclite)), (5, 6));
}

#[test]
fn any_alternative_is_right() {
    let reference = "Call { Chris / Kris Lee } { now / @ } (please) {laugh} .";
    for (typed, words, errors) in
        [("call chris now please", 4, 0), ("call kris lee", 4, 0), ("call cris", 3, 1)]
    {
        let found = compare(reference, typed).errors();
        assert_eq!((found.words, found.total()), (words, errors), "{typed}");
    }
    assert_eq!(Reference::parse("a { b / c", false), Err(SyntaxError::Unclosed));
    assert_eq!(Reference::parse("{ a / { b / c } }", false), Err(SyntaxError::Nested));
}

#[test]
fn alternatives_cost_what_their_best_wording_does_and_fit_one_grid() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..500 {
        let (mut written, mut wordings) = (String::new(), vec![String::new()]);
        for _ in 0..rng.usize(..4) {
            let [fixed, a, b] = [(); 3].map(|()| random_text(&mut rng, 2));
            written += &format!("{fixed} {{ {a} / {b} }} ");
            let grow = |start: &String| [&a, &b].map(|option| format!("{start}{fixed}{option}"));
            wordings = wordings.iter().flat_map(grow).collect();
        }
        let texts = [(); 3].map(|()| random_text(&mut rng, 8));
        let comparisons = texts.each_ref().map(|text| compare(&written, text));
        let columns = grid(&comparisons);
        for (row, (text, comparison)) in texts.iter().zip(&comparisons).enumerate() {
            let total = comparison.errors().total();
            assert_eq!(wordings.iter().map(|one| score(one, text).total()).min(), Some(total));
            assert_eq!(comparison.mistakes().iter().map(|one| one.errors).sum::<usize>(), total);
            let steps: Vec<Step> = columns.iter().filter_map(|column| column.steps[row]).collect();
            assert_eq!(steps, comparison.steps);
        }
    }
}

#[test]
fn other_people_make_a_reference_only_from_two_up() {
    let guide = Guide::default();
    let errors = |others: &[&str], typed| {
        Reference::of_people(&guide, others)
            .map(|made| guide.compare(&made, typed).errors().total())
    };
    assert_eq!(errors(&["call chris"], "call chris"), None);
    assert_eq!(errors(&["call chris now", "Call Kris."], "call kris now"), Some(0));
    assert_eq!(errors(&["call chris now", "Call Kris."], "tall cris"), Some(2));
    assert_eq!(errors(&["call chris", "call kris", "call chris"], "call kris"), Some(1));
}

#[test]
fn a_mistake_is_what_a_person_would_call_one() {
    let found = compare("every one came to receive their due", "everyone came to recieve thier")
        .mistakes()
        .into_iter()
        .map(|mistake| format!("{}>{}", mistake.wanted, mistake.typed));
    let found: Vec<String> = found.collect();
    assert_eq!(found[0], "every one>everyone");
    assert_eq!(found[1..], ["receive>recieve", "their>thier", "due>"]);
}

#[test]
fn highlights_are_found_in_the_raw_text_after_it_has_moved() {
    let edit = |start, end, text: &str| Action::Edit {
        start,
        end,
        text: text.into(),
        source: Source::Typed,
    };
    let shown = |spans: &[(usize, usize, HighlightKind)]| {
        let one = |&(start, end, kind)| Highlight { start, end, label: Label::S, kind };
        Action::Highlights { shown: spans.iter().map(one).collect() }
    };
    let events = [
        edit(0, 0, "the dug saw the"),
        shown(&[(4, 7, HighlightKind::Doubt), (12, 15, HighlightKind::Doubt)]),
        edit(0, 0, "so "),
        shown(&[(0, 2, HighlightKind::Style)]),
        edit(18, 18, " big hat"),
    ];
    let raw = "so the dug saw the big hat";
    let comparison = compare("so the dog saw the big cat", raw);
    assert_eq!(
        Hits::of(&events.map(|action| Event { at: 0, action }), raw, &comparison),
        Ok(Hits { flagged: 2, flagged_wrong: 1, wrong_places: 2, places_flagged: 1 })
    );
}

/// Texts of 5 to 35 words, a few of them hastily typed. Help mends a third of their errors.
fn simulated(rng: &mut fastrand::Rng, texts: usize) -> Sums {
    let mut sums = Sums::default();
    for _ in 0..texts {
        let (words, chance) = (rng.i64(5..=35), if rng.f64() < 0.2 { 0.3 } else { 0.05 });
        let raw = (0..words).filter(|_| rng.f64() < chance).count() as i64;
        let last = (0..raw).filter(|_| rng.u8(..3) > 0).count() as i64;
        let mut counts = Counts::default();
        counts.set_errors(words, [raw, raw, raw, last]);
        sums.add(&counts.sums(), 1.0);
    }
    sums
}

#[test]
fn intervals_hold_the_truth_about_nineteen_times_in_twenty() {
    const ROUNDS: usize = 2_000;
    let (mut rng, mut held) = (fastrand::Rng::with_seed(6), [0; 4]);
    for _ in 0..ROUNDS {
        let (sums, other) = (simulated(&mut rng, 60), simulated(&mut rng, 40));
        let figures = [
            (sums.wer(0), 0.1),
            (sums.change(0, 3), -0.1 / 3.0),
            (sums.relative_change(0, 3), -1.0 / 3.0),
            (sums.wer(0).zip(other.wer(0)).map(|(a, b)| a.minus(b)), 0.0),
        ];
        for (held, (estimate, truth)) in held.iter_mut().zip(figures) {
            let [low, high] = estimate.unwrap().interval.unwrap();
            *held += usize::from((low..=high).contains(&truth));
        }
    }
    assert!(held.iter().all(|held| (920..975).contains(&(1000 * held / ROUNDS))), "{held:?}");
}

#[test]
fn few_texts_give_no_interval_and_no_errors_give_no_certainty() {
    let mut counts = Counts::default();
    counts.set_errors(10, [0; 4]);
    let mut sums = Sums::default();
    sums.add(&counts.sums(), 9.0);
    assert_eq!(sums.wer(3), Some(Estimate { value: 0.0, interval: None }));
    sums.add(&counts.sums(), 1.0);
    assert!(sums.wer(3).unwrap().interval.is_some_and(|[low, high]| low == 0.0 && high > 0.03));
    let [low, high] = Estimate::share(5.0, 10.0).unwrap().interval.unwrap();
    assert!((low - 0.2366).abs() < 1e-4 && (high - 0.7634).abs() < 1e-4);
}
