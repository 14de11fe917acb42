use super::*;
use crate::token::words;

fn heard(recognized: &str, texts: &[&str]) -> Network {
    let people = texts.iter().map(|text| Voice::person(text, 0.8));
    Network::new(
        &[Voice::recognizer(recognized, 0.97)].into_iter().chain(people).collect::<Vec<_>>(),
    )
}

#[test]
fn the_majority_mends_each_persons_errors() {
    let texts = ["Give me the latest muse.", "give my latest news", "Give me the the latest news."];
    assert_eq!(majority(&texts), "Give me the latest news.");
    assert_eq!(majority(&["", "", "noise"]), "");
    assert_eq!(majority(&[""; 0]), "");
}

#[test]
fn style_is_no_disagreement_and_is_kept() {
    let texts = [
        "Um, Mr. Lee paid $25 [noise]!",
        "um mr lee paid $25 [noise]",
        "mister lee paid twenty five dollars",
    ];
    assert_eq!(majority(&texts), texts[0]);
    let network = Network::of_equals(&["Mr. Lee paid $25.", "mister lee paid twenty five dollars"]);
    assert!(!network.slots.iter().any(Slot::is_disputed));
    assert_eq!(heard("so we left", &["so uh we left"]).consensus().text, "so uh we left");
}

#[test]
fn a_recogniser_settles_a_tie_but_adds_and_drops_nothing() {
    assert_eq!(
        heard("the latest news", &["the latest muse", "the latest news"]).consensus().text,
        "the latest news"
    );
    assert_eq!(
        heard("all the news", &["the latest muse", "the latest muse"]).consensus().text,
        "the latest muse"
    );
    assert_eq!(heard("all the news", &[]).consensus().text, "");
}

#[test]
fn a_good_rating_outweighs_two_bad_ones() {
    let voices = [("a cat", 0.4), ("a cat", 0.4), ("a cap", 0.97)];
    let network = Network::new(&voices.map(|(text, rating)| Voice::person(text, rating)));
    assert_eq!(network.consensus().text, "a cap");
    assert!(network.record(0).errors > network.record(2).errors);
    assert!(Record::new(0.0, 500.0).rating() > 0.98 && Record::new(900.0, 500.0).rating() < 0.1);
}

#[test]
fn a_true_ambiguity_stays_with_its_weights() {
    let texts =
        ["Café: call Chris now.", "café call chris now", "café call Kris", "Café call Kris"];
    let consensus = Network::of_equals(&texts).consensus();
    assert_eq!(consensus.sclite().unwrap(), "Café: call { Chris / Kris } { now / @ } .");
    let Ambiguity { start, end, options } = &consensus.alternatives[0];
    assert_eq!((*start, *end, options[0].weight, options[1].weight), (11, 16, 0.5, 0.5));
    assert_eq!(Network::of_equals(&texts[..3]).consensus().sclite(), None);
}

#[test]
fn ties_are_counted_by_heads() {
    let is_tied = |texts: &[&str]| Network::of_equals(texts).slots.iter().any(Slot::is_tied);
    assert!(is_tied(&["a cat", "a cap", "a can"]));
    assert!(!is_tied(&["a cat", "the cat", "a can"]));
    assert_eq!(Network::of_equals(&["a cat", "the cap", "a can"]).gain_by_votes(), 0.5);
}

#[test]
fn short_cuts_gain_and_entropy_decide() {
    let next = |network: Network, step, gain| network.next(Dial::new(step).unwrap(), gain);
    assert_eq!(
        next(Network::of_equals(&["a cat"]), 1, 0.0),
        Next::Judge,
        "one voice proves nothing"
    );
    assert_eq!(next(heard("a cat", &["A cat."]), 3, 9.0), Next::Accept);
    assert_eq!(next(heard("a cat", &["A cat."]), 5, 0.0), Next::Judge);
    let mut unwritten = heard("a cat", &["a cap"]);
    (unwritten.slots[1].choices[0].probability, unwritten.slots[1].choices[1].probability) =
        (1.0, 0.0);
    assert_eq!(next(unwritten, 3, 1.0), Next::Judge, "only the recogniser is certain");
    assert_eq!(next(heard("the cap", &["a cat"; 3]), 5, 9.0), Next::Accept);
    assert_eq!(next(heard("a cat", &["a cap", "a can"]), 3, 1.0), Next::Judge);
    assert_eq!(next(heard("a cat", &["a cap", "a can"]), 3, 0.0), Next::Select);
    assert_eq!(next(heard("a cat", &["a cap", "a can", "the cab"]), 1, 9.0), Next::Select);
}

#[test]
fn any_texts_keep_their_words_in_order_and_give_only_words_that_were_written() {
    let parts = [
        "a ", "the ", "cat", "cats ", "é ", ", ", "-", "um ", "25% ", "[noise] ", " / ", "\n", "\"",
    ];
    let mut rng = fastrand::Rng::with_seed(11);
    for round in 0..800 {
        let most = if round % 40 == 0 { 300 } else { 9 };
        let texts: Vec<String> = (0..rng.usize(1..6))
            .map(|_| (0..rng.usize(..most)).map(|_| *rng.choice(&parts).unwrap()).collect())
            .collect();
        let network = heard("dog the dog", &texts.iter().map(String::as_str).collect::<Vec<_>>());
        for (n, row) in network.rows.iter().enumerate() {
            assert!(network.slots.iter().filter_map(|slot| slot.cells[n]).eq(0..row.words.len()));
        }
        // Half of a number is spelled out.
        let said =
            network.rows[1..].iter().flat_map(|row| &row.words).map(|word| word.text.clone());
        let written: Vec<String> = said.chain(words(&texts.join(" "))).collect();
        let consensus = network.consensus();
        assert!(words(&consensus.text).iter().all(|word| written.contains(word)), "{texts:?}");
        assert!(consensus.is_sound(), "{texts:?}");
        let sites = network.sites();
        assert!(sites.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start));
        assert!(
            sites.iter().all(|site| consensus.text[site.span.clone()] == site.readings[0].text)
        );
        for row in network.people() {
            assert!(network.differing(row).windows(2).all(|pair| pair[0].end <= pair[1].start));
        }
        assert!(network.entropy().is_finite());
        if !words(&texts[0]).is_empty() {
            assert_eq!(heard("a dog", &[&texts[0]]).consensus().text, texts[0].trim());
        }
    }
}

#[test]
fn sites_are_whole_phrases_and_numbers() {
    let network = Network::of_equals(&[
        "Pay $25 upon entry.",
        "pay twenty six dollars up on entry",
        "Pay $25 up on entry now",
    ]);
    let readings =
        |site: &Site| site.readings.iter().map(|reading| reading.text.clone()).collect::<Vec<_>>();
    let sites: Vec<_> = network.sites().iter().map(readings).collect();
    assert_eq!(sites, [["$25", "twenty six dollars"], ["up on", "upon"], ["", "now"]]);
    assert_eq!(network.differing(0), [4..7, 8..12, 18..18]);
}

#[test]
fn variants_are_distinct_and_the_recognisers_is_in_peoples_style() {
    let network = heard(
        "call the doctor",
        &["Call a doctor!", "Call the docker!", "call a doctor", "Call the daughter!"],
    );
    assert_eq!(network.variants(3), ["Call the doctor!", "Call a doctor!", "Call the docker!"]);
    assert_eq!(
        heard("call the doctor", &["Call the docker!"]).variants(5),
        ["Call the docker!", "Call the doctor"]
    );
}

#[test]
fn a_decline_is_told_from_a_bad_clip() {
    let records = |errors: &[f32]| {
        errors.iter().map(|&errors| (Record::new(errors, 20.0), 1.0)).collect::<Vec<_>>()
    };
    let steady = [1.0, 0.0, 2.0, 1.0, 3.0].repeat(4);
    assert_eq!(decline(&records(&[&steady[..], &steady, &[20.0]].concat())), None);
    let [before, after] =
        decline(&records(&[&steady[..], &[4.0, 7.0].repeat(5)].concat())).unwrap();
    assert_eq!((before.errors, after.errors), (28.0, 55.0));
    assert_eq!(decline(&records(&[9.0; 12])), None);
    let hard_for_all = vec![(Record::new(9.0, 20.0), 8.5); 10];
    assert_eq!(decline(&[records(&steady), hard_for_all].concat()), None);
}
