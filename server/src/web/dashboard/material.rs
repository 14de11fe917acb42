//! How hard is this material?

use axum::extract::State;
use axum::response::Response;
use copilot::material::{Material, TOP_WORDS, measure};
use transcript::score::{Estimate, Ratio};

use super::chart::Chart;
use super::fairness;
use super::format::{Format, count, counted};
use super::link::Link;
use super::report::Report;
use super::table::Rows;
use super::view::{ANY, View};
use crate::App;
use crate::error::Result;
use crate::store::analysis::search::{self, Search};
use crate::store::analysis::totals::PROJECT;
use crate::store::settings;
use crate::web::access::Analyst;

/// The sample is the clips worked on last, up to this many and this much text.
const SAMPLE_CLIPS: i64 = 1_000;
const SAMPLE_BYTES: usize = 100_000;

const LEGEND: [(&str, &str); 4] = [
    (
        "Fillers and function words",
        "Short, weakly spoken and easily missed. Conversation has many.",
    ),
    (
        "Coverage",
        "The share of the text that its own most frequent words make up. It runs high in a small sample.",
    ),
    (
        "Perplexity",
        "How many words could come next, on average: by the word frequencies of English, or by trigrams of the other half of the sample.",
    ),
    ("Per phoneme", "Perplexity with word length taken out, for comparing domains."),
];

fn perplexity(nats: &Ratio) -> Option<Estimate> {
    Some(nats.rate()?.map(f64::exp))
}

fn answer(all: &Material) -> Vec<String> {
    let Some(coverage) = all.coverage[0].share() else {
        return vec!["There is no text to measure yet.".into()];
    };
    let percent = |estimate: Estimate| Format::Percent.short(estimate.value);
    let mut answer = vec![format!(
        "In the {} worked on last ({}), fillers are {} of the words, and the {} most frequent words cover {}.",
        counted(all.texts as f64, "clip"),
        counted(all.words as f64, "word"),
        all.fillers.share().map(percent).unwrap_or_default(),
        TOP_WORDS[0],
        percent(coverage),
    )];
    if let (Some(english), Some(own), Some(rare)) =
        (perplexity(&all.english_nats_a_word), perplexity(&all.nats_a_word), all.rare_words.share())
    {
        answer.push(format!(
            "Names and rare words are {}. Perplexity is {} a word, against {} without the project's own text: the lower, the easier it is to tell what comes next.",
            percent(rare),
            count(own.value),
            count(english.value),
        ));
    }
    answer
}

pub async fn page(
    State(app): State<App>,
    Analyst(member): Analyst,
    link: Link,
) -> Result<Response> {
    let view = View::open(app, member, link, PROJECT).await?;
    let slices = view.slices.iter().map(|slice| (slice.kind, slice.basis)).collect();
    let search = Search { slices, ..view.search() };
    let (mut sample, cohorts, guide) = tokio::try_join!(
        search::texts(&view.app.db, &search, SAMPLE_CLIPS),
        fairness::cohorts(&view),
        settings::guide(&view.app.db, view.project()),
    )?;
    let mut bytes = 0;
    sample.retain(|(text, _)| {
        bytes += text.len();
        bytes <= SAMPLE_BYTES
    });
    let (texts, of_texts): (Vec<String>, Vec<Vec<i64>>) = sample.into_iter().unzip();
    let is_english = guide.is_english();
    let measured = tokio::task::spawn_blocking(move || measure(&texts, &guide));
    let measured = measured.await.map_err(anyhow::Error::from)?;

    let field = view.link.get("field").unwrap_or_default();
    let chosen = cohorts.iter().filter(|cohort| cohort.field == field);
    let mut rows: Vec<(Option<i64>, &str, Material)> = [(None, "All", Material::default())]
        .into_iter()
        .chain(chosen.map(|cohort| (Some(cohort.id), &*cohort.value, Material::default())))
        .collect();
    for (cohort, _, material) in &mut rows {
        let texts = measured.iter().zip(&of_texts);
        let own = texts.filter(|(_, cohorts)| cohort.is_none_or(|id| cohorts.contains(&id)));
        own.for_each(|(text, _)| material.add(text));
    }
    let answer = answer(&rows[0].2);
    rows.retain(|(.., material)| material.words > 0);

    let list = view.clips_with("mode", ANY).map(|list| list.with("reference", ANY));
    let start = |id, title| {
        Rows::new(id, title, &rows)
            .text(if field.is_empty() { "Clips" } else { field }, |(_, name, _)| *name)
            .count("Words", |(.., material)| material.words as f64)
            .clips(|(cohort, ..)| {
                Some(
                    list.clone()?.with("cohort", cohort.map_or(String::new(), |id| id.to_string())),
                )
            })
    };
    let mut words = start("words", "Words")
        .figure("Fillers", Format::Percent, |(.., one)| one.fillers.share())
        .figure("Letters a word", Format::Measure(2), |(.., one)| one.letters_a_word.rate())
        .note("A clip's text is its reference, or else its latest final text.");
    let mut vocabulary = start("vocabulary", "Vocabulary and predictability");
    for (n, top) in TOP_WORDS.into_iter().enumerate() {
        let title = format!("Covered by the top {}", count(top as f64));
        vocabulary =
            vocabulary.figure(&title, Format::Percent, |(.., one)| one.coverage[n].share());
    }
    if is_english {
        words = words
            .figure("Phonemes a word", Format::Measure(2), |(.., one)| one.phonemes_a_word.rate())
            .figure("Function words", Format::Percent, |(.., one)| one.function_words.share())
            .figure("Names and rare words", Format::Percent, |(.., one)| one.rare_words.share())
            .charted()
            .chart(Chart::Dots);
        vocabulary = vocabulary
            .figure("Perplexity in English", Format::Measure(0), |(.., one)| {
                perplexity(&one.english_nats_a_word)
            })
            .figure("Perplexity per word", Format::Measure(0), |(.., one)| {
                perplexity(&one.nats_a_word)
            })
            .figure("Perplexity per phoneme", Format::Measure(2), |(.., one)| {
                perplexity(&one.nats_a_phoneme)
            })
            .charted()
            .chart(Chart::Dots);
    }
    let fields = cohorts.chunk_by(|a, b| a.field == b.field).map(|run| &*run[0].field);
    let mut select = fairness::field_select("Compare by", fields, field);
    select.options.insert(0, (String::new(), "nothing".into()));
    let report = Report {
        page: "material",
        title: "How hard is this material?".into(),
        answer,
        tables: vec![words.done(), vocabulary.done()],
        legend: LEGEND[..if is_english { 4 } else { 2 }].into(),
        selects: vec![select],
        ..Report::default()
    };
    view.respond(report).await
}
