//! The ways in which a request can fail. `web` turns each into a response.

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
    Unavailable(String),
    #[error(transparent)]
    Internal(#[from] anyhow::Error),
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
        let cause = error.as_database_error();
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
            _ if cause
                .and_then(|cause| cause.code())
                .is_some_and(|code| BAD_CHARACTER.contains(&&*code)) =>
            {
                Self::invalid("Text cannot hold a NUL character.")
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
