//! What a lead sets for a project: its help, its style and its drafts.

use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool};
use transcript::guide::Guide;

use super::choices;
use super::projects::{LONGEST_NAME, Mode, Sensitivity};
use crate::error::{Error, Result};

const MOST_TERMS: usize = 5_000;

choices!(DraftSource as "draft_source" {
    Recognizer = "recognizer" "The recogniser's text",
    Imported = "imported" "The imported transcript, where a clip has one",
});
choices!(DraftOrder as "draft_order" {
    LeftToRight = "left_to_right" "Left to right",
    Widest = "widest" "Widest confusion network first",
    ExpectedGain = "expected_gain" "Likeliest error first, by Trans-Checker",
    ClosestPassage = "closest_passage" "Least like the collection's closest passage first",
    CoOccurrence = "co_occurrence" "Least often in a document with the words before it first",
});

pub struct Settings {
    pub mode: Mode,
    pub sensitivity: Sensitivity,
    pub glossary: Vec<String>,
    pub recognizer: Option<String>,
    pub draft_source: DraftSource,
    pub draft_order: Option<DraftOrder>,
}

pub async fn get(db: impl PgExecutor<'_>, project: i64) -> Result<Settings> {
    let query = sqlx::query_as!(
        Settings,
        r#"SELECT mode AS "mode: Mode", sensitivity AS "sensitivity: Sensitivity", glossary, recognizer,
                  draft_source AS "draft_source: DraftSource", draft_order AS "draft_order: DraftOrder"
           FROM projects WHERE id = $1 FOR NO KEY UPDATE"#,
        project
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn save(db: &mut PgConnection, project: i64, settings: &Settings) -> Result<()> {
    let Settings { mode, sensitivity, glossary, recognizer, draft_source, draft_order } = settings;
    if glossary.len() > MOST_TERMS
        || glossary.iter().any(|term| term.chars().count() > LONGEST_NAME)
    {
        return Err(Error::Invalid(format!(
            "A glossary has at most {MOST_TERMS} terms, one a line, each of at most {LONGEST_NAME} characters."
        )));
    }
    sqlx::query!(
        "UPDATE projects SET mode = $2, sensitivity = $3, glossary = $4, recognizer = $5, draft_source = $6, draft_order = $7,
                             settings_version = settings_version + 1 WHERE id = $1",
        project, *mode as Mode, *sensitivity as Sensitivity, glossary, recognizer.as_deref(),
        *draft_source as DraftSource, *draft_order as Option<DraftOrder>
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn add_to_glossary(db: &PgPool, project: i64, term: &str) -> Result<()> {
    let mut transaction = db.begin().await?;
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
