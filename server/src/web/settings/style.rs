//! The form for a project's language and style guide.

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use transcript::guide::{
    Case, CutOffs, GAP_CHARACTERS, Guide, Numbers, Punctuation, Tag, Verbatim, is_tag,
};
use transcript::token::{tokens, words};

use super::{Outcome, lines};
use crate::error::{Error, Result};
use crate::jobs::backlog;
use crate::jobs::recognize::Recognize;
use crate::store::clips;
use crate::store::settings::{self, Style};
use crate::web::access::{Lead, Member};
use crate::web::page::{Frame, render, render_rejected, to_tab};
use crate::{App, analysis};

const MOST_TAGS: usize = 100;
const MOST_SPELLINGS: usize = 2_000;
const MOST_FILLERS: usize = 100;
const LONGEST_GUIDELINES: usize = 50_000;

/// One choice of the guide: its field, its title, and each option's key and wording.
struct Rule {
    name: &'static str,
    title: &'static str,
    options: &'static [(&'static str, &'static str)],
}

const NO_RULE: (&str, &str) = ("any", "No rule");
const RULES: [Rule; 5] = [
    Rule {
        name: "verbatim",
        title: "Verbatim",
        options: &[
            NO_RULE,
            ("full", "Full: keep fillers and repeats"),
            ("clean", "Clean: no fillers, repeats or cut-off words"),
        ],
    },
    Rule {
        name: "cut_offs",
        title: "Cut-off words",
        options: &[NO_RULE, ("hyphen", "End in a hyphen: tr-"), ("omit", "Leave them out")],
    },
    Rule {
        name: "numbers",
        title: "Numbers",
        options: &[
            NO_RULE,
            ("words", "In words"),
            ("digits", "In digits"),
            ("digits_from_ten", "In words up to nine, then digits"),
        ],
    },
    Rule {
        name: "case",
        title: "Case",
        options: &[
            NO_RULE,
            ("sentence", "A capital starts each sentence"),
            ("lower", "All lower case"),
            ("upper", "All capitals"),
        ],
    },
    Rule {
        name: "punctuation",
        title: "Punctuation",
        options: &[NO_RULE, ("required", "Punctuate, and end with a stop"), ("none", "None")],
    },
];

impl Rule {
    fn chosen_in(&self, choices: &impl Serialize) -> String {
        serde_json::json!(choices)[self.name].as_str().unwrap_or_default().into()
    }
}

/// The rules that are set, in words for annotators.
pub fn rules(guide: &Guide) -> Vec<String> {
    let wording = |rule: &Rule| {
        let chosen = rule.chosen_in(guide);
        let (_, wording) = rule.options[1..].iter().find(|(key, _)| *key == chosen)?;
        Some(format!("{}. {wording}.", rule.title))
    };
    RULES.iter().filter_map(wording).collect()
}

#[derive(Serialize, Deserialize)]
pub struct StyleForm {
    language: String,
    recognizer: String,
    guidelines: String,
    verbatim: Verbatim,
    fillers: String,
    cut_offs: CutOffs,
    numbers: Numbers,
    case: Case,
    punctuation: Punctuation,
    #[serde(default)]
    is_form_scored: bool,
    tags: String,
    unclear: String,
    spellings: String,
    gap: char,
}

impl StyleForm {
    fn new(Style { guide, guidelines, recognizer }: Style) -> Self {
        let Guide { verbatim, cut_offs, numbers, case, punctuation, is_form_scored, gap, .. } =
            guide;
        let tags = guide
            .tags
            .iter()
            .map(|tag| format!("{} {}", tag.text, tag.meaning).trim().to_string() + "\n");
        Self {
            recognizer: recognizer.unwrap_or_default(),
            guidelines,
            fillers: guide.fillers.join(", "),
            tags: tags.collect(),
            spellings: guide
                .spellings
                .groups()
                .iter()
                .map(|group| group.join(" = ") + "\n")
                .collect(),
            language: guide.language,
            unclear: guide.unclear,
            verbatim,
            cut_offs,
            numbers,
            case,
            punctuation,
            is_form_scored,
            gap,
        }
    }

    fn style(&self, recognizers: &[String]) -> Result<Style> {
        let Self { verbatim, cut_offs, numbers, case, punctuation, is_form_scored, gap, .. } =
            *self;
        let require =
            |holds: bool, message: &str| if holds { Ok(()) } else { Err(Error::invalid(message)) };
        let language = self.language.trim().replace('_', "-");
        let is_subtag = |part: &str| {
            (2..=8).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric())
        };
        require(
            language.len() < 36
                && language.split('-').all(is_subtag)
                && language.split('-').next().is_some_and(|code| code.len() < 4),
            "Give the language as a code, such as en, de or pt-BR.",
        )?;
        let recognizer = Some(self.recognizer.clone()).filter(|name| !name.is_empty());
        require(
            recognizer.as_ref().is_none_or(|name| recognizers.contains(name)),
            "The server has no such recogniser.",
        )?;
        require(GAP_CHARACTERS.contains(gap), &format!("The gap is one of {GAP_CHARACTERS}."))?;
        require(
            is_tag(self.unclear.trim()),
            "The unclear tag stands in brackets, such as [unclear] or <unk>.",
        )?;
        require(
            self.guidelines.chars().count() <= LONGEST_GUIDELINES,
            &format!("Guidelines have at most {LONGEST_GUIDELINES} characters."),
        )?;
        let tag = |line: &str| match tokens(line).first().filter(|first| is_tag(first.text)) {
            Some(tag) => Ok(Tag {
                text: tag.text.into(),
                meaning: line[tag.span.end..].trim_start_matches([' ', ':', '=', '-', '\t']).into(),
            }),
            None => Err(Error::Invalid(format!(
                "“{line}” does not start with a tag in brackets, such as [noise]."
            ))),
        };
        let group = |line: &str| {
            let group: Vec<String> = line
                .split(['=', ',', ';', '\t'])
                .map(str::trim)
                .filter(|one| !words(one).is_empty())
                .map(String::from)
                .collect();
            require(
                group.len() > 1,
                &format!("“{line}” needs two spellings or more, such as okay = ok."),
            )
            .map(|()| group)
        };
        let tags = lines(&self.tags).map(tag).collect::<Result<Vec<_>>>()?;
        let spellings = lines(&self.spellings).map(group).collect::<Result<Vec<_>>>()?;
        let fillers = words(&self.fillers);
        require(
            tags.len() <= MOST_TAGS
                && spellings.len() <= MOST_SPELLINGS
                && fillers.len() <= MOST_FILLERS,
            &format!(
                "A guide has at most {MOST_TAGS} tags, {MOST_FILLERS} fillers and {MOST_SPELLINGS} lines of spellings."
            ),
        )?;
        let guide = Guide {
            language,
            fillers,
            tags,
            unclear: self.unclear.trim().into(),
            spellings: spellings.into(),
            verbatim,
            cut_offs,
            numbers,
            case,
            punctuation,
            is_form_scored,
            gap,
        };
        Ok(Style { guide, guidelines: self.guidelines.trim().replace("\r\n", "\n"), recognizer })
    }
}

#[derive(Template)]
#[template(path = "settings/style.html")]
struct StylePage {
    frame: Frame,
    form: StyleForm,
    recognizers: Vec<String>,
    saved: bool,
    error: Option<String>,
}

impl StylePage {
    fn new(app: &App, lead: &Member, form: StyleForm) -> Self {
        let recognizers = crate::models::recognizers(&app.data);
        Self { frame: lead.frame("settings"), form, recognizers, saved: false, error: None }
    }
}

pub(super) async fn show(
    State(app): State<App>,
    Lead(lead): Lead,
    Query(Outcome { saved }): Query<Outcome>,
) -> Result<Response> {
    let form = StyleForm::new(settings::style(&app.db, lead.project.id).await?);
    render(StylePage { saved, ..StylePage::new(&app, &lead, form) })
}

pub(super) async fn save(
    State(app): State<App>,
    Lead(lead): Lead,
    Form(form): Form<StyleForm>,
) -> Result<Response> {
    let (page, project) = (StylePage::new(&app, &lead, form), lead.project.id);
    let save = async {
        let new = page.form.style(&page.recognizers)?;
        let mut transaction = app.db.begin().await?;
        let old = settings::style(&mut *transaction, project).await?;
        settings::save_style(&mut transaction, project, &new).await?;
        if old.guide != new.guide {
            analysis::guide_changed(&app.db, &mut transaction, project).await?;
        }
        if (&old.recognizer, old.guide.is_english()) != (&new.recognizer, new.guide.is_english()) {
            let unheard = clips::forget_evidence(&mut transaction, project).await?;
            backlog::add::<Recognize>(&app.db, &mut transaction, project, &unheard).await?;
        }
        Ok(transaction.commit().await?)
    };
    match save.await {
        Err(Error::Invalid(error)) => render_rejected(StylePage { error: Some(error), ..page }),
        saved => saved.map(|()| to_tab(project, "settings/style?saved=true")),
    }
}
