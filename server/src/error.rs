//! The ways in which a request can fail. `web` turns each into a response.

use std::io::ErrorKind;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Please sign in.")]
    SignedOut,
    #[error("Send a valid token, as \"Authorization: Bearer TOKEN\".")]
    NoToken,
    #[error("Your role does not allow this.")]
    Forbidden,
    #[error("There is nothing here.")]
    NotFound,
    /// The message tells the user what to change.
    #[error("{0}")]
    Invalid(String),
    #[error("This clip was changed in another tab or window.")]
    Conflict,
    #[error("{0}")]
    TooMany(String),
    #[error("{0}")]
    Unavailable(String),
    #[error("The server's disk is full. Ask its operator to make room, and try again.")]
    DiskFull,
    #[error(transparent)]
    Internal(anyhow::Error),
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
        let is_full = |cause: &std::io::Error| {
            matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
        };
        if causes.any(is_full) { Self::DiskFull } else { Self::Internal(error) }
    }
}

impl Error {
    pub fn invalid(message: impl ToString) -> Self {
        Self::Invalid(message.to_string())
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        /// Postgres refuses NUL in text and in JSON with these codes.
        const BAD_CHARACTER: [&str; 2] = ["22021", "22P05"];
        const DISK_FULL: &str = "53100";
        /// Shutting down, crashed, or starting up.
        const AWAY: &str = "57P0";
        let cause = error.as_database_error();
        let code = cause.and_then(|cause| cause.code()).unwrap_or_default();
        match cause.and_then(|cause| cause.constraint()) {
            Some("users_email_key") => {
                Self::invalid("There is already an account with this email address.")
            }
            Some("projects_name_key") => {
                Self::invalid("There is already a project with this name.")
            }
            Some("models_in_training_key") => {
                Self::invalid("A model is already being trained for this project.")
            }
            Some("correction_runs_running_key") => {
                Self::invalid("Autocorrection is already running.")
            }
            _ if BAD_CHARACTER.contains(&&*code) => {
                Self::invalid("Text cannot hold a NUL character.")
            }
            _ if code == DISK_FULL => Self::DiskFull,
            _ if code.starts_with(AWAY)
                || matches!(error, sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut) =>
            {
                Self::Unavailable(
                    "The database does not answer just now. Try again in a moment.".into(),
                )
            }
            _ if matches!(error, sqlx::Error::RowNotFound) => Self::NotFound,
            _ => Self::Internal(error.into()),
        }
    }
}

impl From<transcript::log::LogError> for Error {
    fn from(error: transcript::log::LogError) -> Self {
        Self::Invalid(format!("This cannot be saved: {error}."))
    }
}
