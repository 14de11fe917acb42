//! What a lead sets for a project: its help, its style and its drafts.

use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool};
use transcript::guide::Guide;

use super::choices;
use super::projects::{LONGEST_NAME, Mode, Sensitivity};
use crate::error::{Error, Result};

const MOST_TERMS: usize = 5_000;
pub const LARGEST_COLLECTION_MB: usize = 5;

choices!(DraftSource as "draft_source" {
    Recognizer = "recognizer" "The recogniser's text",
    Imported = "imported" "Imported text, where a clip has any",
});
choices!(DraftOrder as "draft_order" {
    ExpectedGain = "expected_gain" "Likeliest error first",
    LeftToRight = "left_to_right" "Left to right",
    Widest = "widest" "Widest confusion network first",
    ClosestPassage = "closest_passage" "Furthest from the closest passage first",
    CoOccurrence = "co_occurrence" "Rarest beside the words before it first",
});

impl From<DraftOrder> for copilot::draft::Order {
    fn from(order: DraftOrder) -> Self {
        match order {
            DraftOrder::ExpectedGain => Self::ExpectedGain,
            DraftOrder::LeftToRight => Self::LeftToRight,
            DraftOrder::Widest => Self::Widest,
            DraftOrder::ClosestPassage => Self::ClosestPassage,
            DraftOrder::CoOccurrence => Self::CoOccurrence,
        }
    }
}

pub struct Settings {
    pub mode: Mode,
    pub sensitivity: Sensitivity,
    pub glossary: Vec<String>,
    pub draft_source: DraftSource,
    pub draft_order: DraftOrder,
}

pub async fn get(db: impl PgExecutor<'_>, project: i64) -> Result<Settings> {
    let query = sqlx::query_as!(
        Settings,
        r#"SELECT mode AS "mode: Mode", sensitivity AS "sensitivity: Sensitivity", glossary,
                  draft_source AS "draft_source: DraftSource", draft_order AS "draft_order: DraftOrder"
           FROM projects WHERE id = $1"#,
        project
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn save(db: &mut PgConnection, project: i64, settings: &Settings) -> Result<()> {
    let Settings { mode, sensitivity, glossary, draft_source, draft_order } = settings;
    if glossary.len() > MOST_TERMS
        || glossary.iter().any(|term| term.chars().count() > LONGEST_NAME)
    {
        return Err(Error::Invalid(format!(
            "A glossary has at most {MOST_TERMS} terms, one a line, each of at most {LONGEST_NAME} characters."
        )));
    }
    sqlx::query!(
        "UPDATE projects SET mode = $2, sensitivity = $3, glossary = $4, draft_source = $5, draft_order = $6,
                             settings_version = settings_version + 1 WHERE id = $1",
        project, *mode as Mode, *sensitivity as Sensitivity, glossary,
        *draft_source as DraftSource, *draft_order as DraftOrder
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn add_to_glossary(db: &PgPool, project: i64, term: &str) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!("SELECT id FROM projects WHERE id = $1 FOR NO KEY UPDATE", project)
        .fetch_one(&mut *transaction)
        .await?;
    let (mut settings, term) =
        (get(&mut *transaction, project).await?, super::projects::checked_name(term)?);
    if !settings.glossary.iter().any(|known| known.to_lowercase() == term.to_lowercase()) {
        settings.glossary.push(term.into());
        save(&mut transaction, project, &settings).await?;
    }
    Ok(transaction.commit().await?)
}

pub async fn guide(db: impl PgExecutor<'_>, project: i64) -> Result<Guide> {
    let query = sqlx::query_scalar!(
        r#"SELECT guide AS "guide: Json<Guide>" FROM projects WHERE id = $1"#,
        project
    );
    Ok(query.fetch_one(db).await?.0)
}

pub struct Style {
    pub guide: Guide,
    pub guidelines: String,
    pub recognizer: Option<String>,
}

pub async fn style(db: impl PgExecutor<'_>, project: i64) -> Result<Style> {
    let query = sqlx::query!(
        r#"SELECT guide AS "guide: Json<Guide>", guidelines, recognizer FROM projects WHERE id = $1"#,
        project
    );
    let row = query.fetch_one(db).await?;
    Ok(Style { guide: row.guide.0, guidelines: row.guidelines, recognizer: row.recognizer })
}

pub async fn save_style(db: &mut PgConnection, project: i64, style: &Style) -> Result<()> {
    let is_new = guide(&mut *db, project).await? != style.guide;
    sqlx::query!(
        "UPDATE projects SET guide = $2, guidelines = $3, recognizer = $4, guide_version = guide_version + $5,
                             settings_version = settings_version + 1 WHERE id = $1",
        project, Json(&style.guide) as _, style.guidelines, style.recognizer, i32::from(is_new)
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn collection(db: &PgPool, project: i64) -> Result<String> {
    Ok(sqlx::query_scalar!("SELECT collection FROM projects WHERE id = $1", project)
        .fetch_one(db)
        .await?)
}

pub async fn save_collection(db: &mut PgConnection, project: i64, collection: &str) -> Result<()> {
    if collection.len() > LARGEST_COLLECTION_MB << 20 {
        return Err(Error::Invalid(format!(
            "A text collection holds at most {LARGEST_COLLECTION_MB} MB."
        )));
    }
    sqlx::query!("UPDATE projects SET collection = $2 WHERE id = $1", project, collection)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn require_english(db: &PgPool, project: i64, feature: &str) -> Result<()> {
    match guide(db, project).await?.is_english() {
        true => Ok(()),
        false => Err(Error::Invalid(format!("{feature} works only in English."))),
    }
}
