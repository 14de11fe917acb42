//! Hashing passwords, and checking them within a limit on guesses.

use std::net::{IpAddr, Ipv6Addr};

use anyhow::anyhow;
use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash};
use tokio::sync::Semaphore;

use crate::App;
use crate::error::{Error, Result};
use crate::store::{accounts, audit, credentials};

pub const SHORTEST_PASSWORD: usize = 10;
const GUESSES_FOR_ACCOUNT: i32 = 10;
/// A whole office may share one address.
const GUESSES_FROM_ADDRESS: i32 = 100;
/// Each hash takes 19 MB, so only a few run at once.
static HASHING: Semaphore = Semaphore::const_new(2);

async fn with_argon2<T: Send + 'static>(
    work: impl FnOnce(Argon2) -> Option<T> + Send + 'static,
) -> Result<Option<T>> {
    let _turn = HASHING.acquire().await.map_err(anyhow::Error::from)?;
    Ok(tokio::task::spawn_blocking(|| work(Argon2::default()))
        .await
        .map_err(anyhow::Error::from)?)
}

pub async fn hash(password: &str) -> Result<String> {
    if password.chars().count() < SHORTEST_PASSWORD {
        return Err(Error::Invalid(format!(
            "A password has at least {SHORTEST_PASSWORD} characters."
        )));
    }
    let password = password.to_string();
    let hash = with_argon2(move |argon2| {
        Some(argon2.hash_password(password.as_bytes()).ok()?.to_string())
    })
    .await?;
    Ok(hash.ok_or_else(|| anyhow!("cannot hash a password"))?)
}

/// The account, if the password is its own.
pub async fn check(app: &App, email: &str, password: &str, client: IpAddr) -> Result<Option<i64>> {
    let (known, password) = (accounts::credentials(&app.db, email).await?, password.to_string());
    // One IPv6 customer has a whole /64.
    let network = match client {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    };
    // A new password has a new hash, so a reset lifts the limit.
    let target = known
        .as_ref()
        .and_then(|known| known.password_hash.clone())
        .unwrap_or_else(|| email.to_lowercase());
    let limits = [
        (format!("from {network}"), GUESSES_FROM_ADDRESS),
        (format!("for {target}"), GUESSES_FOR_ACCOUNT),
    ];
    for (key, most) in &limits {
        credentials::count_attempt(&app.db, key, *most).await?;
    }
    let exists = known.is_some();
    let verify = move |argon2: Argon2| match known
        .and_then(|known| Some((known.id, known.password_hash?)))
    {
        Some((user, hash)) => argon2
            .verify_password(password.as_bytes(), &PasswordHash::new(&hash).ok()?)
            .ok()
            .map(|()| user),
        // The same work for an unknown address, so that timing does not tell which exist.
        None => argon2.hash_password(password.as_bytes()).ok().and(None),
    };
    let user = with_argon2(verify).await?;
    if user.is_some() {
        for (key, _) in &limits {
            credentials::take_back_attempt(&app.db, key).await?;
        }
    } else {
        // An unknown address may be a password in the wrong field.
        let detail =
            format!("for {} from {client}", if exists { email } else { "an unknown address" });
        audit::record(&app.db, None, None, "gave a wrong password", &detail).await?;
    }
    Ok(user)
}
