//! All SQL, a file for each feature.

pub mod accounts;
pub mod administration;
pub mod analysis;
pub mod audit;
pub mod clip_list;
pub mod clips;
pub mod comments;
pub mod corrections;
pub mod credentials;
mod database;
pub mod deletion;
pub mod dump;
pub mod exports;
pub mod health;
pub mod imports;
pub mod judges;
pub mod models;
pub mod passes;
pub mod plans;
pub mod projects;
pub mod references;
pub mod reviews;
pub mod segments;
pub mod settings;
pub mod submissions;
pub mod tasks;
pub mod tokens;
pub mod webhooks;

use sha2::{Digest, Sha256};

pub use database::{Database, DatabaseOptions, refresh_statistics};

/// Declares an enum that Postgres, forms, JSON and templates all know by the same names.
macro_rules! choices {
    ($name:ident as $sql:literal { $($variant:ident = $key:literal $label:literal,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, sqlx::Type)]
        #[serde(rename_all = "snake_case")]
        #[sqlx(type_name = $sql, rename_all = "snake_case")]
        pub enum $name { $($variant),+ }

        #[allow(dead_code, reason = "not every enum is offered in a form")]
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn key(self) -> &'static str {
                match self { $(Self::$variant => $key),+ }
            }

            pub fn label(self) -> &'static str {
                match self { $(Self::$variant => $label),+ }
            }
        }
    };
}
use choices;

/// 256 random bits, in hex.
pub fn new_token() -> anyhow::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow::anyhow!("the system gives no random numbers: {error}"))?;
    Ok(hex::encode(bytes))
}

/// Only this is stored, so that a copy of the database lets nobody in.
fn token_hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}
