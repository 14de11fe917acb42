//! What a judge is shown of other texts: the variants in selection, and a test item's answer.

use std::ops::Range;

use copilot::timing::{TimedWord, word_times};
use recognizer::Evidence;
use serde::Serialize;
use transcript::align::{Region, regions};
use transcript::consensus::Network;
use transcript::guide::Unit;

use crate::App;
use crate::error::Result;
use crate::store::clips;
use crate::store::passes::Pass;
use crate::store::tasks::Purpose;
use crate::store::{plans, references, settings, submissions};

#[derive(Serialize)]
pub struct Part {
    pub text: String,
    pub differs: bool,
    /// Where in the clip it is said.
    pub seconds: Option<[f32; 2]>,
}

/// When the words of a text are said, where the clip has evidence.
pub struct Times(Vec<TimedWord>);

impl Times {
    pub fn of(text: &str, evidence: Option<&Evidence>) -> Self {
        Self(evidence.map_or(Vec::new(), |evidence| word_times(text, evidence)))
    }

    /// These bytes with a word on either side, since a word alone is hard to make out.
    pub fn around(&self, span: &Range<usize>) -> Option<[f32; 2]> {
        let first = self.0.partition_point(|word| word.span.end <= span.start).saturating_sub(1);
        let after = self.0.partition_point(|word| word.span.start < span.end);
        Some([self.0.get(first)?.seconds.start, self.0.get(after).or(self.0.last())?.seconds.end])
    }
}

/// Runs `show` with the clip's evidence, off the threads that serve requests.
pub async fn with_evidence<T: Send + 'static>(
    app: &App,
    clip: i64,
    show: impl FnOnce(Option<&Evidence>) -> T + Send + 'static,
) -> Result<T> {
    let posteriors = app.objects.clip_evidence(&clips::clip(&app.db, clip).await?).await?;
    let shown = tokio::task::spawn_blocking(move || show(posteriors.map(Evidence::new).as_ref()));
    Ok(shown.await.map_err(anyhow::Error::from)?)
}

/// The whole text in parts, given the spans that differ, in order.
fn parts(
    text: &str,
    differences: impl IntoIterator<Item = Range<usize>>,
    evidence: Option<&Evidence>,
) -> Vec<Part> {
    let (times, mut parts, mut done) = (Times::of(text, evidence), Vec::new(), 0);
    let part = |span: Range<usize>, differs| Part {
        seconds: times.around(&span),
        text: text[span].into(),
        differs,
    };
    for span in differences {
        parts.extend((done < span.start).then(|| part(done..span.start, false)));
        // Words that share a written form, such as "$25", can fall into two differences.
        parts.push(part(span.start.max(done)..span.end.max(done), true));
        done = span.end.max(done);
    }
    parts.extend((done < text.len()).then(|| part(done..text.len(), false)));
    parts
}

/// What a judge picks from in a selection pass. The parts of each join up to its text.
pub async fn variants(app: &App, pass: &Pass) -> Result<Vec<Vec<Part>>> {
    if pass.purpose != Purpose::Selection {
        return Ok(Vec::new());
    }
    let mut texts = plans::case(&app.db, pass.clip_id).await?.variants;
    // The order tells nothing, and stays the same when the page is loaded again.
    fastrand::Rng::with_seed(pass.started_at.timestamp_micros() as u64).shuffle(&mut texts);
    with_evidence(app, pass.clip_id, move |evidence| {
        let network = Network::of_equals(&texts);
        texts
            .iter()
            .enumerate()
            .map(|(row, text)| parts(text, network.differing(row), evidence))
            .collect()
    })
    .await
}

#[derive(Serialize)]
pub struct Feedback {
    pub summary: String,
    pub typed: Vec<Part>,
    pub wanted: Vec<Part>,
}

/// What a judge is shown once they have submitted a test item.
pub async fn feedback(app: &App, pass: &Pass) -> Result<Option<Feedback>> {
    if pass.purpose != Purpose::Test {
        return Ok(None);
    }
    let typed = submissions::latest_text(&app.db, pass.id).await?;
    let Some((typed, reference)) = typed.zip(references::current(&app.db, pass.clip_id).await?)
    else {
        return Ok(None);
    };
    let guide = settings::guide(&app.db, pass.project_id).await?;
    with_evidence(app, pass.clip_id, move |evidence| {
        let comparison = guide.compare(&reference.scored(), &typed);
        let (errors, regions) = (comparison.errors(), regions(&comparison.steps));
        let summary = match errors.total() {
            0 => "That was a test clip, and you got it all right.".into(),
            1 => format!("That was a test clip: 1 error in {} words.", errors.words),
            count => format!("That was a test clip: {count} errors in {} words.", errors.words),
        };
        let side = |text: &str, units: &[Unit], words: fn(&Region) -> &Range<usize>| {
            let span = |words: &Range<usize>| {
                let end = words.end.checked_sub(1).map_or(0, |last| units[last].span.end);
                units[words.clone()].first().map_or(end, |first| first.span.start)..end
            };
            parts(text, regions.iter().map(words).map(span), evidence)
        };
        Some(Feedback {
            summary,
            typed: side(&typed, &comparison.typed, |region| &region.typed),
            wanted: side(&comparison.reference, &comparison.wanted, |region| &region.other),
        })
    })
    .await
}
