//! Finds the pretrained models: in a folder that the operator names, or in the Hugging Face cache.

pub mod download;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, ensure};
use copilot::Pretrained;
use indicatif::{ProgressBar, ProgressStyle};
use recognizer::Recognizer;
use serde::Deserialize;

use download::PinnedFile;

pub const DEFAULT_RECOGNIZER: &str = "parakeet-ctc-0.6b";
const PINNED_RECOGNIZERS: [&str; 2] = [DEFAULT_RECOGNIZER, "wav2vec2-base-960h"];
/// In the data folder, for the operator's own.
const RECOGNIZER_FOLDER: &str = "recognizers";
const ENCODER: &str = "all-MiniLM-L6-v2";
const INFILLER: &str = "t5-small";
const CHECKPOINT: &str = "model.safetensors";

#[derive(Deserialize)]
struct Pinned {
    repository: String,
    revision: String,
    files: Vec<PinnedFile>,
}

static PINNED: LazyLock<Vec<Pinned>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../models/downloads.json"))
        .expect("the list of downloads is valid")
});

fn pinned(name: &str) -> Option<&'static Pinned> {
    PINNED
        .iter()
        .find(|model| model.repository == name || model.repository.rsplit('/').next() == Some(name))
}

impl Pinned {
    fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Models")]
pub struct ModelOptions {
    /// parakeet-ctc-0.6b, wav2vec2-base-960h, or a folder with a model of either kind
    #[arg(long, global = true, env = "HTEC_RECOGNIZER", default_value = DEFAULT_RECOGNIZER, value_name = "NAME")]
    pub recognizer: String,
    /// Load the models from folders in DIR, each named after its model, and download nothing
    #[arg(long, global = true, env = "HTEC_MODELS", value_name = "DIR")]
    pub models: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Models {
    options: ModelOptions,
    /// The download under way, which pages report too.
    pub progress: ProgressBar,
}

fn setting(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// A folder of the Hugging Face cache, found as `huggingface_hub` finds it.
fn cache(variable: &str, name: &str) -> Result<PathBuf> {
    let user_cache =
        || setting("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
    let home = setting("HF_HOME").or_else(|| Some(user_cache()?.join("huggingface")));
    setting(variable)
        .or(home.map(|home| home.join(name)))
        .context("there is no home folder for the models: set HF_HOME")
}

/// The recognisers that a lead can name.
pub fn recognizers(data: &Path) -> Vec<String> {
    let folders = std::fs::read_dir(data.join(RECOGNIZER_FOLDER)).into_iter().flatten().flatten();
    let models = folders.filter(|folder| folder.path().join(CHECKPOINT).is_file());
    let mut own: Vec<String> =
        models.filter_map(|folder| folder.file_name().into_string().ok()).collect();
    own.sort();
    own.into_iter().chain(PINNED_RECOGNIZERS.map(String::from)).collect()
}

impl Models {
    /// `name` is one of [`recognizers`].
    pub fn with_recognizer(&self, name: &str, data: &Path) -> Self {
        let mut models = self.clone();
        models.options.recognizer = match pinned(name) {
            Some(_) => name.into(),
            None => data.join(RECOGNIZER_FOLDER).join(name).to_string_lossy().into(),
        };
        models
    }

    pub fn new(options: ModelOptions) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
        Self {
            options,
            progress: ProgressBar::no_length().with_style(style.expect("the template is valid")),
        }
    }

    /// The folder of a pinned model, after downloading what is missing.
    pub async fn folder(&self, name: &str) -> Result<PathBuf> {
        let model = pinned(name).with_context(|| format!("htec does not know the model {name}"))?;
        if let Some(models) = &self.options.models {
            let folder = models.join(model.name());
            for file in &model.files {
                ensure!(
                    folder.join(&file.name).is_file(),
                    "{} has no {}",
                    folder.display(),
                    file.name
                );
            }
            return Ok(folder);
        }
        let repository = format!("models--{}", model.repository.replace('/', "--"));
        let folder =
            cache("HF_HUB_CACHE", "hub")?.join(repository).join("snapshots").join(&model.revision);
        let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        if model.files.iter().any(|file| !folder.join(&file.name).exists()) {
            let megabytes = model.files.iter().map(|file| file.bytes).sum::<u64>() / 1_000_000;
            eprintln!("Downloading {} ({megabytes} MB), once.", model.repository);
        }
        self.progress.set_message(model.name());
        for file in &model.files {
            let url = format!(
                "{}/{}/resolve/{}/{}",
                hub.trim_end_matches('/'),
                model.repository,
                model.revision,
                file.name
            );
            let download = download::download(&url, file, &folder, &self.progress).await;
            download.with_context(|| {
                format!("cannot download {} of {}", file.name, model.repository)
            })?;
        }
        Ok(folder)
    }

    pub async fn pretrained(&self) -> Result<Arc<Pretrained>> {
        let (encoder, infiller) = (self.folder(ENCODER).await?, self.folder(INFILLER).await?);
        Ok(Arc::new(
            tokio::task::spawn_blocking(move || Pretrained::load(&encoder, &infiller)).await??,
        ))
    }

    /// The recogniser and its version, as evidence names it. This loads and downloads nothing.
    pub fn recognizer_name(&self) -> Result<String> {
        let chosen = &self.options.recognizer;
        let (name, hash) = match pinned(chosen) {
            Some(model) => {
                let checkpoint = model.files.iter().find(|file| file.name == CHECKPOINT);
                (
                    model.name().to_string(),
                    checkpoint.context("every model has a checkpoint")?.sha256.clone(),
                )
            }
            None => {
                let unknown = || {
                    format!(
                        "the recogniser {chosen} is neither a name that htec knows nor a folder with a {CHECKPOINT}"
                    )
                };
                let hash = crate::objects::content_hash(&Path::new(chosen).join(CHECKPOINT))
                    .with_context(unknown)?;
                ("local".to_string(), hash)
            }
        };
        Ok(format!("{name}-{}-int8", &hash[..8]))
    }

    /// Its weights are converted to int8 the first time, and kept for the next start.
    pub async fn recognizer(&self, name: &str) -> Result<Recognizer> {
        let chosen = &self.options.recognizer;
        let folder =
            if pinned(chosen).is_some() { self.folder(chosen).await? } else { chosen.into() };
        let converted =
            cache("HF_ASSETS_CACHE", "assets")?.join("htec").join(format!("{name}.safetensors"));
        let name = name.to_string();
        let load = move || {
            if !converted.exists() {
                Recognizer::quantize(&folder.join(CHECKPOINT), &converted)?;
            }
            Recognizer::load(&name, &folder, &converted)
        };
        tokio::task::spawn_blocking(load).await?.context("cannot load the recogniser")
    }
}
