use super::*;
use crate::log::Highlight;
use crate::token::{code_points, words};

/// Writes a log the way the editor does, a key every 100 ms.
#[derive(Default)]
struct Typist {
    text: String,
    caret: usize,
    events: Vec<Event>,
    now: u64,
}

impl Typist {
    fn log(mut self, action: Action) -> Self {
        self.events.push(Event { at: self.now, action });
        self.wait(100)
    }

    fn wait(mut self, milliseconds: u64) -> Self {
        self.now += milliseconds;
        self
    }

    fn find(&self, part: &str) -> Range<usize> {
        let start =
            self.text.find(part).unwrap_or_else(|| panic!("no {part:?} in {:?}", self.text));
        start..start + part.len()
    }

    fn edit(mut self, span: Range<usize>, text: &str, source: Source) -> Self {
        let (start, end) = (code_points(&self.text, span.start), code_points(&self.text, span.end));
        self.caret = span.start + text.len();
        self.text.replace_range(span, text);
        self.log(Action::Edit { start, end, text: text.into(), source })
    }

    fn types(self, text: &str) -> Self {
        text.chars().fold(self, |typist, key| {
            let caret = typist.caret;
            typist.edit(caret..caret, &key.to_string(), Source::Typed)
        })
    }

    fn after(mut self, part: &str) -> Self {
        self.caret = self.find(part).end;
        self
    }

    fn backspaces(self, count: usize) -> Self {
        (0..count).fold(self, |typist, _| {
            let span = typist.text.floor_char_boundary(typist.caret - 1)..typist.caret;
            typist.edit(span, "", Source::Typed)
        })
    }

    fn deletes(self, part: &str) -> Self {
        self.after(part).backspaces(part.chars().count())
    }

    fn picks(self, part: &str, text: &str, source: Source) -> Self {
        let span = self.find(part);
        self.edit(span, text, source)
    }

    fn gets_marks(self, marks: &[(&str, Label)]) -> Self {
        let highlight = |&(part, label): &(&str, Label)| {
            let span = self.find(part);
            Highlight {
                kind: Default::default(),
                start: code_points(&self.text, span.start),
                end: code_points(&self.text, span.end),
                label,
            }
        };
        let shown = marks.iter().map(highlight).collect();
        self.log(Action::Highlights { shown })
    }

    fn sees(self, marks: &[(&str, Label)]) -> Self {
        self.gets_marks(marks).wait(1000)
    }

    fn gets_offer(self, first: &str) -> Self {
        let start = code_points(&self.text, self.find("?").start);
        self.log(Action::Offer { start, candidates: vec![first.into(), "other".into()] })
    }

    fn accepts(self, first: &str) -> Self {
        self.gets_offer(first).picks("?", first, Source::Fill)
    }

    #[track_caller]
    fn gives(&self, mode: Mode, expected: [&str; 4]) {
        assert_eq!(stages(mode, &self.events).unwrap().texts(), expected);
    }
}

fn types(text: &str) -> Typist {
    Typist::default().types(text)
}

fn paper_example(first_pass: Typist) -> Typist {
    first_pass
        .sees(&[("Plays", Label::S)])
        .after("Plays")
        .backspaces(1)
        .after("come")
        .types(" ?")
        .deletes("Ardee")
        .types("?")
        .accepts("an")
        .accepts("ArrDee")
        .after("come an")
        .types("d")
}

#[test]
fn the_example_of_the_paper() {
    let expected = [
        "Plays come go by Ardee",
        "Play come go by Ardee",
        "Play come an go by ArrDee",
        "Play come and go by ArrDee",
    ];
    paper_example(types("Plays come go by Ardee")).gives(Mode::Live, expected);
    paper_example(types("Plays come go by Ardee").log(Action::Done))
        .gives(Mode::BlindFirst, expected);
}

#[test]
fn a_slip_mended_before_any_highlight_is_raw() {
    types("teh end").deletes("teh").types("the").gives(Mode::Live, ["the end"; 4]);
}

#[test]
fn the_filler_stage_holds_the_first_choice_accepted_or_not() {
    let offered = || types("call ?").gets_offer("kris");
    offered()
        .backspaces(1)
        .types("chris")
        .gives(Mode::Live, ["call", "call", "call kris", "call chris"]);
    offered()
        .picks("?", "other", Source::Fill)
        .gives(Mode::Live, ["call", "call", "call kris", "call other"]);
    offered().backspaces(2).gives(Mode::Live, ["call", "call", "call kris", "call"]);
    offered()
        .gets_offer("chris")
        .backspaces(2)
        .gives(Mode::Live, ["call", "call", "call chris", "call"]);
}

#[test]
fn a_gap_made_punctuation_is_no_gap() {
    types("ready ?")
        .gets_offer("now")
        .after("ready ")
        .backspaces(1)
        .gives(Mode::Live, ["ready?"; 4]);
    types("ready ?").gets_offer("now").backspaces(2).types("?").gives(Mode::Live, ["ready?"; 4]);
}

#[test]
fn words_added_after_the_reminder_are_assisted() {
    let typist = types("turn it").log(Action::Reminder).sees(&[("it", Label::KR)]).types(" off");
    typist.gives(Mode::Live, ["turn it", "turn it off", "turn it off", "turn it off"]);
}

#[test]
fn a_highlight_counts_after_half_a_second() {
    let shown = |wait| {
        types("coll me").gets_marks(&[("coll", Label::S)]).wait(wait).picks("o", "a", Source::Typed)
    };
    shown(399).gives(Mode::Live, ["call me"; 4]);
    shown(400).gives(Mode::Live, ["coll me", "call me", "call me", "call me"]);
}

#[test]
fn a_highlight_that_is_sent_again_stays_noticed() {
    let typist =
        types("coll me").sees(&[("coll", Label::S)]).types(" up").gets_marks(&[("coll", Label::S)]);
    typist
        .picks("o", "a", Source::Typed)
        .gives(Mode::Live, ["coll me up", "call me up", "call me up", "call me up"]);
}

#[test]
fn a_suggestion_is_assisted_at_once() {
    let typist = types("coll me").gets_marks(&[("coll", Label::S)]).picks(
        "coll",
        "do call",
        Source::Suggestion,
    );
    typist.gives(Mode::Live, ["coll me", "do call me", "do call me", "do call me"]);
}

#[test]
fn in_a_rewritten_span_only_highlighted_words_count() {
    let typist = types("plays sum jazz now")
        .sees(&[("plays", Label::S)])
        .deletes("plays sum")
        .types("play some");
    typist.gives(
        Mode::Live,
        ["plays some jazz now", "play some jazz now", "play some jazz now", "play some jazz now"],
    );
}

#[test]
fn typing_on_after_a_repair_is_raw() {
    let typist =
        types("call kriss ").sees(&[("kriss", Label::S)]).backspaces(6).types("chris at home");
    typist.gives(
        Mode::Live,
        ["call kriss at home", "call chris at home", "call chris at home", "call chris at home"],
    );
    let typist = types("call kriss ").sees(&[("kriss", Label::S)]).types("at home");
    typist.gives(Mode::Live, ["call kriss at home"; 4]);
    let typist = types("call ?").gets_offer("kris").backspaces(1).types("chris at home");
    typist.gives(
        Mode::Live,
        ["call at home", "call at home", "call kris at home", "call chris at home"],
    );
}

#[test]
fn removals_and_additions_at_highlights_are_assisted() {
    let typist = types("go to to bed").sees(&[("to to", Label::D)]).after("to to").backspaces(3);
    typist.gives(Mode::Live, ["go to to bed", "go to bed", "go to bed", "go to bed"]);
    let typist = types("go bed")
        .sees(&[("go", Label::KR)])
        .after("go")
        .types(" tp")
        .backspaces(1)
        .types("o my");
    typist.gives(Mode::Live, ["go bed", "go to my bed", "go to my bed", "go to my bed"]);
}

#[test]
fn a_swap_is_not_the_checkers_even_at_a_highlight() {
    let swap =
        types("call kriss lee, now").sees(&[("kriss", Label::S)]).deletes("kriss lee").types("?");
    assert_eq!(swapped(&swap.events).unwrap(), ["kriss lee"]);
    let typist = swap.accepts("chris leigh");
    typist.gives(
        Mode::Live,
        [
            "call kriss lee, now",
            "call kriss lee, now",
            "call chris leigh, now",
            "call chris leigh, now",
        ],
    );
}

#[test]
fn undoing_a_fill_brings_back_the_gap() {
    let typist = types("call kriss").backspaces(5).types("?").accepts("chris").picks(
        "chris",
        "?",
        Source::Typed,
    );
    assert_eq!(swapped(&typist.events).unwrap(), ["kriss"]);
    let text = stages(Mode::Live, &typist.events).unwrap();
    assert_eq!(text.filler, "call chris", "the last offer stands until the next");
    typist
        .accepts("kris")
        .gives(Mode::Live, ["call kriss", "call kriss", "call kris", "call kris"]);
}

#[test]
fn a_gap_that_got_no_offer_was_no_help() {
    types("call ? now").deletes("?").types("chris").gives(Mode::Live, ["call chris now"; 4]);
}

#[test]
fn unassisted_edits_after_done_show_only_in_final() {
    let typist = types("coll me").log(Action::Done).sees(&[("coll", Label::S)]).picks(
        "o",
        "a",
        Source::Typed,
    );
    typist
        .after("me")
        .types(" up")
        .gives(Mode::BlindFirst, ["coll me", "call me", "call me", "call me up"]);
}

#[test]
fn without_help_the_four_stages_are_equal() {
    let typist = paper_example(types("Plays come go by Ardee"));
    typist.gives(Mode::Off, ["Play come and go by ArrDee"; 4]);
    typist.gives(Mode::BlindFirst, ["Play come and go by ArrDee"; 4]);
}

#[test]
fn starting_over_leaves_nothing_behind() {
    let typist = types("coll me")
        .sees(&[("coll", Label::S)])
        .picks("o", "a", Source::Typed)
        .after("me")
        .types(" up");
    typist.deletes("call me up").types("ring her").gives(Mode::Live, ["ring her"; 4]);
}

#[test]
fn offsets_are_code_points_and_are_checked() {
    let typist = types("😀 é coll").sees(&[("coll", Label::S)]).picks("o", "a", Source::Typed);
    typist.gives(Mode::Live, ["😀 é coll", "😀 é call", "😀 é call", "😀 é call"]);
    let outside = Action::Edit { start: 0, end: 9, text: String::new(), source: Source::Typed };
    assert_eq!(stages(Mode::Live, &typist.log(outside).events), Err(LogError::OutsideText));
}

#[test]
fn random_logs_keep_the_invariants() {
    let keys = ["a", "b", "é", " ", " ", ",", "[", "]", "'", "to do", "\n"];
    let mut rng = fastrand::Rng::with_seed(6);
    for round in 0..2000 {
        let helped = round % 2 == 0;
        let mut typist = Typist::default();
        for _ in 0..rng.usize(..30) {
            let length = typist.text.len();
            let start = typist.text.floor_char_boundary(if rng.bool() {
                typist.caret
            } else {
                rng.usize(..=length)
            });
            let end = typist
                .text
                .floor_char_boundary((start + rng.usize(..3) * rng.usize(..4)).min(length));
            typist = match rng.u8(..10) {
                0 if helped => typist.edit(start..end, " ? ", Source::Typed),
                1 if helped && typist.text.contains('?') => typist.accepts("x y"),
                2 if helped && typist.text.contains('a') => {
                    typist.sees(&[("a", *rng.choice(&Label::ALL).unwrap())])
                }
                3 => typist.edit(start..end, "", Source::Typed),
                _ => typist.edit(start..end, rng.choice(keys).unwrap(), Source::Typed),
            };
        }
        let live = stages(Mode::Live, &typist.events).unwrap();
        assert_eq!(live.r#final, typist.text);
        typist.gives(Mode::Off, [&typist.text; 4]);
        let gaps = crate::token::tokens(&typist.text)
            .iter()
            .filter(|t| t.kind == crate::token::Kind::Gap)
            .count();
        assert_eq!(swapped(&typist.events).unwrap().len(), gaps, "{:?}", typist.text);
        if !helped {
            assert_eq!(live.texts().map(words), [0; 4].map(|_| words(&typist.text)));
            assert_eq!(live.raw, typist.text);
        }
    }
}

#[test]
fn a_highlight_is_counted_once_and_taken_only_by_a_change_to_its_word() {
    let typist = types("coll me tomorow please")
        .sees(&[("coll", Label::S), ("tomorow", Label::S)])
        .sees(&[("coll", Label::S), ("tomorow", Label::S)])
        .picks("o", "a", Source::Typed)
        .after("tomorow")
        .types(",");
    assert_eq!(tally(Mode::Live, &typist.events), Ok(Tally { shown: 2, taken: 1 }));
}
