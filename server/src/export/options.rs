//! What to export. The command line, the page and the API all take these.

use std::str::FromStr;

use chrono::NaiveDate;
use clap::ValueEnum;
use serde::Deserialize;

use crate::store::exports::Filter;
use crate::store::projects::Mode;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// The four stages, as JSON Lines
    #[default]
    Jsonl,
    /// The four stages, as CSV for a spreadsheet
    Csv,
    /// The four stages, as Parquet
    Parquet,
    /// The edit log, as JSON Lines
    Log,
    /// A training set for NeMo
    Nemo,
    /// A training set for Kaldi
    Kaldi,
    /// A training set for Lhotse
    Lhotse,
    /// A training set as a Hugging Face audiofolder
    Audiofolder,
    /// sclite trn
    Trn,
    /// sclite stm
    Stm,
    /// sclite ctm
    Ctm,
    /// SRT subtitles
    Srt,
    /// WebVTT subtitles, with word times
    Vtt,
    /// Praat TextGrid, with word times
    Textgrid,
    /// Label Studio tasks, with cut audio
    LabelStudio,
}

impl Format {
    /// The file name ending and media type of a format that is one file.
    pub fn single_file(self) -> Option<(&'static str, &'static str)> {
        const TEXT: &str = "text/plain; charset=utf-8";
        Some(match self {
            Self::Jsonl | Self::Log => ("jsonl", "application/jsonl; charset=utf-8"),
            Self::Csv => ("csv", "text/csv; charset=utf-8"),
            Self::Parquet => ("parquet", "application/vnd.apache.parquet"),
            Self::Trn => ("trn", TEXT),
            Self::Stm => ("stm", TEXT),
            Self::Ctm => ("ctm", TEXT),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Text {
    /// The reference, or else the latest submission
    #[default]
    Best,
    /// The reference only
    Reference,
    /// The raw stage
    Raw,
    /// The checker stage
    Checker,
    /// The filler stage
    Filler,
    /// The final stage
    Final,
}

impl Text {
    pub fn key(self) -> &'static str {
        ["best", "reference", "raw", "checker", "filler", "final"][self as usize]
    }
}

/// A metadata field and its value.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Field(String, String);

impl FromStr for Field {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) =
            text.split_once('=').ok_or("write the metadata filter as FIELD=VALUE")?;
        Ok(Self(name.trim().into(), value.trim().into()))
    }
}

impl TryFrom<String> for Field {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

#[derive(Clone, Deserialize, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Options {
    #[arg(long, value_enum, default_value_t)]
    #[serde(default)]
    pub format: Format,
    /// Which text, for formats with one a clip
    #[arg(long, value_enum, default_value_t)]
    #[serde(default)]
    pub text: Text,
    /// Only this annotator's work, by name or email address
    #[arg(long, value_name = "NAME")]
    annotator: Option<String>,
    /// Only work in this mode: live, blind_first, off or draft
    #[arg(long, value_parser = crate::cli::named::<Mode>)]
    mode: Option<Mode>,
    /// Only work submitted on or after this day, in UTC
    #[arg(long, value_name = "YYYY-MM-DD")]
    since: Option<NaiveDate>,
    /// Only work submitted on or before this day
    #[arg(long, value_name = "YYYY-MM-DD")]
    until: Option<NaiveDate>,
    /// Only clips that have a reference
    #[arg(long)]
    #[serde(default)]
    with_reference: bool,
    /// Only clips with this metadata
    #[arg(long, value_name = "FIELD=VALUE")]
    metadata: Option<Field>,
    /// Replace the names of annotators and speakers, and leave comments out
    #[arg(long)]
    #[serde(default)]
    pub pseudonyms: bool,
    /// The percentage of a training set that goes to each of dev and test [default: 10]
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..=40))]
    pub held_out: Option<u8>,
}

impl Options {
    pub fn filter(&self) -> Filter {
        let Self { mode, since, until, with_reference, .. } = *self;
        let field = self.metadata.clone().map(|Field(name, value)| (name, value));
        Filter { annotator: self.annotator.clone(), mode, since, until, with_reference, field }
    }
}
