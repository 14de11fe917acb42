//! The models at work in the server: loading them, and preparing each clip for the co-pilot.

mod language;
pub mod threads;
pub mod wire;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use copilot::{Context, Copilot, Domain, Hearing, Memory, Settings};
use quick_cache::sync::Cache;
use recognizer::{Evidence, Recognizer};
use tokio::sync::SetOnce;
use transcript::guide::Guide;

use crate::App;
use crate::error::{Error, Result};
use crate::models::Models;
use crate::objects::AudioKey;
use crate::store::clips::Clip;
use language::Languages;
use threads::Threads;

const CLIPS_CACHED: usize = 1_000;
const MODELS_CACHED: usize = 16;
const RECOGNIZERS_CACHED: usize = 4;
const RETRY_AFTER: Duration = Duration::from_secs(30);

/// The clip, its recogniser and its imported recogniser text.
type HearingKey = (i64, Option<String>, Option<String>);

pub struct Help {
    pub models: Models,
    pub recognizer_name: String,
    pub recognizer: SetOnce<Arc<Recognizer>>,
    /// Those that leads have named, each with its name in evidence.
    named: Cache<String, (String, Arc<Recognizer>)>,
    pub shipped: SetOnce<Copilot>,
    /// Why a model did not load, while it is tried again.
    problem: Mutex<Option<String>>,
    pub threads: Threads,
    /// The error, if any, of each recent recognition. Jobs that want the same audio share one.
    pub recognitions: Cache<(String, AudioKey), Option<String>>,
    /// When each clip was last put before the backlog.
    pub hurried: Cache<i64, Instant>,
    trained: Cache<String, Copilot>,
    hearings: Cache<HearingKey, Arc<Hearing>>,
    /// By what a hearing is known by, and the versions of the settings and weights.
    memories: Cache<(HearingKey, i32, Option<String>), Arc<Memory>>,
    pub languages: Languages,
}

/// The co-pilot, ready to work on one clip.
pub struct Assistant {
    pub copilot: Copilot,
    pub guide: Arc<Guide>,
    pub memory: Arc<Memory>,
    hearing: Arc<Hearing>,
    domain: Domain,
    settings: Settings,
}

impl Assistant {
    pub fn context(&self) -> Context<'_> {
        Context { hearing: &self.hearing, domain: &self.domain, settings: self.settings }
    }
}

impl Help {
    pub fn new(models: Models) -> anyhow::Result<Self> {
        Ok(Self {
            recognizer_name: models.recognizer_name()?,
            models,
            recognizer: SetOnce::new(),
            named: Cache::new(RECOGNIZERS_CACHED),
            shipped: SetOnce::new(),
            problem: Mutex::default(),
            threads: Threads::new()?,
            recognitions: Cache::new(CLIPS_CACHED),
            hurried: Cache::new(CLIPS_CACHED),
            trained: Cache::new(MODELS_CACHED),
            hearings: Cache::new(CLIPS_CACHED),
            memories: Cache::new(CLIPS_CACHED),
            languages: Languages::new(),
        })
    }

    /// Loads the small text models first, so that typing gets help while the recogniser downloads.
    pub async fn load(&self) {
        let copilot =
            self.persist(|| async { Copilot::shipped(self.models.pretrained().await?) }).await;
        let _ = self.shipped.set(copilot);
        let recognizer = self.persist(|| self.models.recognizer(&self.recognizer_name)).await;
        let _ = self.recognizer.set(Arc::new(recognizer));
        tracing::info!("the models are ready");
    }

    async fn persist<T, Loading: Future<Output = anyhow::Result<T>>>(
        &self,
        load: impl Fn() -> Loading,
    ) -> T {
        loop {
            let result = load().await;
            let problem = result.as_ref().err().map(|error| format!("{error:#}"));
            self.problem.lock().expect("nothing panics under this lock").clone_from(&problem);
            match result {
                Ok(loaded) => return loaded,
                Err(error) => {
                    tracing::error!("{error:#}; trying again in {} seconds", RETRY_AFTER.as_secs())
                }
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    /// What keeps the models from being ready, if anything.
    pub fn status(&self) -> Option<String> {
        let bar = &self.models.progress;
        let status = match (
            self.problem.lock().expect("nothing panics under this lock").clone(),
            bar.length(),
        ) {
            (_, Some(length)) if !bar.is_finished() => {
                format!("Downloading {}: {}%.", bar.message(), 100 * bar.position() / length.max(1))
            }
            (Some(problem), _) => {
                format!("A model did not load, and will be tried again: {problem}.")
            }
            _ => "Loading the models.".into(),
        };
        (!self.recognizer.initialized()).then_some(status)
    }

    /// The version of the weights that help on this clip, once they are loaded.
    pub fn version(&self, clip: &Clip) -> Option<String> {
        let shipped = self.shipped.get()?;
        Some(clip.model_version.clone().unwrap_or_else(|| shipped.version().into()))
    }
}

impl App {
    /// The recogniser for a clip's project, with its name in evidence.
    pub async fn recognizer(&self, clip: &Clip) -> anyhow::Result<(String, Arc<Recognizer>)> {
        let help = &self.help;
        let Some(name) = &clip.project_recognizer else {
            anyhow::ensure!(clip.is_english, "the project names no recogniser for its language");
            return Ok((help.recognizer_name.clone(), help.recognizer.wait().await.clone()));
        };
        let load = async {
            let models = help.models.with_recognizer(name, &self.data);
            let named = models.clone();
            let name = tokio::task::spawn_blocking(move || named.recognizer_name()).await??;
            let recognizer = match name == help.recognizer_name {
                true => help.recognizer.wait().await.clone(),
                false => Arc::new(models.recognizer(&name).await?),
            };
            Ok((name, recognizer))
        };
        help.named.get_or_insert_async(name, load).await
    }

    pub async fn assistant(&self, clip: &Clip) -> Result<Assistant> {
        let help = &self.help;
        let shipped = help
            .shipped
            .get()
            .ok_or_else(|| Error::Unavailable("Help starts when its models have loaded.".into()))?;
        let pretrained = shipped.pretrained().clone();
        let copilot = match &clip.model_version {
            Some(version) => {
                let load = async {
                    Copilot::load(pretrained.clone(), &self.objects.weights(version).await?)
                };
                help.trained.get_or_insert_async(version, load).await?
            }
            None => shipped.clone(),
        };
        let hear = async {
            let posteriors = self.objects.clip_evidence(clip).await?;
            let imported = clip.recognizer_text.clone();
            let hear = move || {
                Hearing::new(&pretrained, posteriors.map(Evidence::new), imported.as_deref())
            };
            help.threads.interactive(hear).await.map(Arc::new)
        };
        let key = (clip.id, clip.recognizer.clone(), clip.recognizer_text.clone());
        let (domain, guide) = help.languages.for_clip(self, clip).await?;
        let remembered = (key.clone(), clip.settings_version, clip.model_version.clone());
        Ok(Assistant {
            memory: help.memories.get_or_insert_with(&remembered, || Result::Ok(Arc::default()))?,
            copilot,
            guide,
            domain,
            hearing: help.hearings.get_or_insert_async(&key, hear).await?,
            settings: Settings {
                sensitivity: clip.sensitivity.into(),
                is_english: clip.is_english,
                ..Settings::default()
            },
        })
    }
}
