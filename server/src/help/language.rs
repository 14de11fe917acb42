//! Each project's glossary and n-gram model, kept in memory and renewed as text is accepted.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use copilot::Domain;
use quick_cache::sync::Cache;

use crate::App;
use crate::error::Result;
use crate::store::clips::Clip;
use crate::store::{settings, submissions};

const PROJECTS_CACHED: usize = 64;
const TEXTS_COUNTED: i64 = 20_000;
const RENEWED_AFTER: Duration = Duration::from_secs(60);

struct Language {
    domain: Domain,
    /// What was counted for each clip, to be taken out again for help on that clip.
    texts: HashMap<i64, Vec<String>>,
    built: Instant,
    is_being_renewed: AtomicBool,
}

/// By project and settings version.
pub struct Languages(Cache<(i64, i32), Arc<Language>>);

impl Languages {
    pub fn new() -> Self {
        Self(Cache::new(PROJECTS_CACHED))
    }

    pub async fn domain(&self, app: &App, clip: &Clip) -> Result<Domain> {
        let key = (clip.project_id, clip.settings_version);
        let language = self.0.get_or_insert_async(&key, build(app, clip.project_id)).await?;
        if language.built.elapsed() > RENEWED_AFTER
            && !language.is_being_renewed.swap(true, Ordering::Relaxed)
        {
            let app = app.clone();
            tokio::spawn(async move {
                match build(&app, key.0).await {
                    Ok(language) => app.help.languages.0.insert(key, language),
                    Err(_) => drop(app.help.languages.0.remove(&key)),
                }
            });
        }
        Ok(language.domain.without(language.texts.get(&clip.id).map_or(&[][..], Vec::as_slice)))
    }
}

async fn build(app: &App, project: i64) -> Result<Arc<Language>> {
    let glossary = settings::get(&app.db, project).await?.glossary;
    let accepted = submissions::accepted_texts(&app.db, project, TEXTS_COUNTED).await?;
    let count = move || {
        let domain = Domain::from_texts(&accepted.iter().map(|(_, text)| text).collect::<Vec<_>>())
            .with_glossary(&glossary);
        let mut texts: HashMap<i64, Vec<String>> = HashMap::new();
        accepted.into_iter().for_each(|(clip, text)| texts.entry(clip).or_default().push(text));
        Arc::new(Language {
            domain,
            texts,
            built: Instant::now(),
            is_being_renewed: AtomicBool::new(false),
        })
    };
    Ok(tokio::task::spawn_blocking(count).await.map_err(anyhow::Error::from)?)
}
