use serde_json::{Value, json};

use super::*;

fn guide(rules: Value) -> Guide {
    serde_json::from_value(rules).unwrap()
}

fn scored(guide: &Guide, text: &str) -> Vec<String> {
    guide.units(text).into_iter().map(|unit| unit.text).collect()
}

#[test]
fn each_rule_has_a_fix_and_scores_both_forms_alike() {
    let tags =
        json!([{ "text": "[noise]", "meaning": "" }, { "text": "[laughter]", "meaning": "" }]);
    for (rules, typed, wanted) in [
        (json!({ "verbatim": "clean" }), "um, i i th- think so uh-huh", "i think so uh-huh"),
        (json!({ "verbatim": "clean" }), "he had had five five", "he had had five five"),
        (json!({ "cut_offs": "hyphen" }), "tr-- try re-do", "tr- try re-do"),
        (json!({ "cut_offs": "omit" }), "tr- try um", "try um"),
        (
            json!({ "numbers": "words" }),
            "pay $25 or 3%",
            "pay twenty five dollars or three percent",
        ),
        (json!({ "numbers": "digits" }), "the one with twenty-five cats", "the one with 25 cats"),
        (json!({ "numbers": "digits_from_ten" }), "3 of twelve", "three of 12"),
        (json!({ "numbers": "words", "language": "de" }), "25 Katzen", "25 Katzen"),
        (json!({ "case": "lower" }), "Call [Noise] Chris", "call [Noise] chris"),
        (json!({ "case": "upper" }), "call me", "CALL ME"),
        (json!({ "case": "sentence" }), "so i left. mr. lee came", "So I left. Mr. lee came"),
        (json!({ "punctuation": "none" }), "well, \"no\"... don't ?", "well no don't ?"),
        (
            json!({ "spellings": [["okay", "ok"], ["all right", "alright"]] }),
            "Ok, alright",
            "Okay, all right",
        ),
        (json!({ "tags": tags }), "a <Noise> [laugh 0:03] b", "a [noise] [laughter 0:03] b"),
        (
            json!({ "unclear": "[inaudible]" }),
            "a [unclear] [inaudible 3:45]",
            "a [inaudible] [inaudible 3:45]",
        ),
    ] {
        let guide = guide(rules);
        assert_eq!(guide.conform("", typed, ""), wanted);
        assert_eq!(guide.breaches(wanted, false), [], "{wanted}");
        assert_eq!(scored(&guide, typed), scored(&guide, wanted), "{typed}");
    }
}

#[test]
fn only_a_finished_text_lacks_its_stop() {
    let guide = guide(json!({ "punctuation": "required" }));
    assert_eq!(guide.breaches("Go home [noise]", false), []);
    assert_eq!(guide.breaches("Go home [noise]", true)[0].fix, "home.");
    assert_eq!(guide.breaches("Go home? [noise]", true), []);
}

#[test]
fn a_fill_is_written_for_its_place() {
    let guide = guide(json!({ "case": "sentence", "numbers": "digits" }));
    assert_eq!(guide.conform("it ended. ", "then twenty", " left"), "Then 20");
}

#[test]
fn form_counts_only_where_the_project_says_so() {
    assert_eq!(scored(&guide(json!({ "is_form_scored": true })), "No, sir"), ["No", ",", "sir"]);
}

#[test]
fn another_gap_character_frees_the_question_mark() {
    let guide = guide(json!({ "gap": "#", "unclear": "[unverständlich]" }));
    let text = "prêt ? # [unverständlich]";
    assert_eq!(guide.gaps(text), [8]);
    let holes = crate::spoken::speech(&guide.for_models(text), &[]).holes;
    let holes: Vec<_> = holes.iter().map(|hole| (&text[hole.span.clone()], hole.is_gap)).collect();
    assert_eq!(holes, [("#", true), ("[unverständlich]", false)]);
}

#[test]
fn any_text_under_any_guide_gives_ordered_spans() {
    let parts = [
        "um", " ", " ", "I", "i", "ok", "é", "-", "—", ",", ".", "?", "#", "$", "25", "%", "ten",
        "[x]", "[]", "<é 1>", "ß", "\n",
    ];
    let mut rng = fastrand::Rng::with_seed(9);
    for _ in 0..4000 {
        let text: String = (0..rng.usize(..14)).map(|_| *rng.choice(&parts).unwrap()).collect();
        let plain = Guide::default();
        let mut expected = words(&text);
        expected.retain(|word| !word.is_empty());
        assert_eq!(scored(&plain, &text), expected, "{text:?}");
        assert_eq!(plain.breaches(&text, true), [], "{text:?}");

        let mut pick = |all: &[&'static str]| *rng.choice(all).unwrap();
        let guide = guide(json!({
            "verbatim": pick(&["full", "clean"]), "cut_offs": pick(&["hyphen", "omit"]),
            "numbers": pick(&["words", "digits"]), "case": pick(&["sentence", "lower", "upper"]),
            "punctuation": pick(&["none", "required"]), "gap": pick(&["?", "#"]),
            "spellings": [["okay", "ok", "o k"]], "tags": [{ "text": "[noise]", "meaning": "" }],
        }));
        let mut end = 0;
        for breach in guide.breaches(&text, true) {
            assert!(
                end <= breach.span.start && text[breach.span.clone()] != breach.fix,
                "{text:?}"
            );
            end = breach.span.end;
        }
        assert_eq!(guide.trade_gaps(&guide.trade_gaps(&text)), text);
        assert_eq!(guide.for_models(&text).len(), text.len());
        assert_eq!(guide.from_models(&guide.for_models(&text), &text), text);
        guide.conform("so ", &text, " on");
    }
}
