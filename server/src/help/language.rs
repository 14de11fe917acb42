//! Each project's style guide, glossary and n-gram model, kept in memory and renewed as text is accepted.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use copilot::Domain;
use copilot::draft::{Collection, Order};
use quick_cache::sync::Cache;
use transcript::guide::Guide;

use crate::App;
use crate::error::Result;
use crate::store::clips::Clip;
use crate::store::{settings, submissions};

const PROJECTS_CACHED: usize = 64;
const TEXTS_COUNTED: i64 = 20_000;
const RENEWED_AFTER: Duration = Duration::from_secs(60);

struct Language {
    guide: Arc<Guide>,
    domain: Domain,
    /// What was counted for each clip, to be taken out again for help on that clip.
    texts: HashMap<i64, Vec<String>>,
    built: Instant,
    is_being_renewed: AtomicBool,
}

/// By project and settings version.
pub struct Languages {
    languages: Cache<(i64, i32), Arc<Language>>,
    visiting: Cache<(i64, i32), (Order, Arc<Collection>)>,
}

impl Languages {
    pub fn new() -> Self {
        Self { languages: Cache::new(PROJECTS_CACHED), visiting: Cache::new(PROJECTS_CACHED) }
    }

    /// How the words of the project's drafts are visited.
    pub async fn visiting(&self, app: &App, clip: &Clip) -> Result<(Order, Arc<Collection>)> {
        let index = async {
            let order = settings::get(&app.db, clip.project_id).await?.draft_order.into();
            let text = settings::collection(&app.db, clip.project_id).await?;
            let index = move || Arc::new(Collection::new(&text.split("\n\n").collect::<Vec<_>>()));
            Ok((order, tokio::task::spawn_blocking(index).await.map_err(anyhow::Error::from)?))
        };
        self.visiting.get_or_insert_async(&(clip.project_id, clip.settings_version), index).await
    }

    pub async fn for_clip(&self, app: &App, clip: &Clip) -> Result<(Domain, Arc<Guide>)> {
        let key = (clip.project_id, clip.settings_version);
        let language =
            self.languages.get_or_insert_async(&key, build(app, clip.project_id)).await?;
        if language.built.elapsed() > RENEWED_AFTER
            && !language.is_being_renewed.swap(true, Ordering::Relaxed)
        {
            let app = app.clone();
            tokio::spawn(async move {
                match build(&app, key.0).await {
                    Ok(language) => app.help.languages.languages.insert(key, language),
                    Err(_) => drop(app.help.languages.languages.remove(&key)),
                }
            });
        }
        let own = language.texts.get(&clip.id).map_or(&[][..], Vec::as_slice);
        Ok((language.domain.without(own), language.guide.clone()))
    }
}

async fn build(app: &App, project: i64) -> Result<Arc<Language>> {
    let glossary = settings::get(&app.db, project).await?.glossary;
    let guide = Arc::new(settings::guide(&app.db, project).await?);
    let accepted = submissions::accepted_texts(&app.db, project, TEXTS_COUNTED).await?;
    let count = move || {
        let domain = Domain::from_texts(&accepted.iter().map(|(_, text)| text).collect::<Vec<_>>())
            .with_glossary(&glossary);
        let mut texts: HashMap<i64, Vec<String>> = HashMap::new();
        accepted.into_iter().for_each(|(clip, text)| texts.entry(clip).or_default().push(text));
        Arc::new(Language {
            guide,
            domain,
            texts,
            built: Instant::now(),
            is_being_renewed: AtomicBool::new(false),
        })
    };
    Ok(tokio::task::spawn_blocking(count).await.map_err(anyhow::Error::from)?)
}
