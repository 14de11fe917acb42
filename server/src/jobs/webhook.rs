//! Tells other programs of finished work, signed as the Standard Webhooks specification says.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use graphile_worker::{IntoTaskHandlerResult, JobSpec, TaskHandler, WorkerContext};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Url, header, redirect};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::{PgConnection, PgPool};

use crate::App;
use crate::error::Result;
use crate::store::{new_token, webhooks};

/// The queue waits e to the power of the attempt, in seconds, so these span about a day.
const ATTEMPTS: i16 = 14;
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct Deliver {
    webhook: i64,
    /// The same for each attempt, so that a receiver can tell repeats.
    id: String,
    body: String,
}

/// Queues the event for each of the project's webhooks, as part of the caller's transaction.
pub async fn announce(
    pool: &PgPool,
    db: &mut PgConnection,
    project: i64,
    event: &str,
    mut data: Value,
) -> Result<()> {
    data["project_id"] = project.into();
    for webhook in webhooks::list(&mut *db, project).await? {
        let body =
            json!({ "type": event, "timestamp": chrono::Utc::now(), "data": data }).to_string();
        let job = Deliver { webhook: webhook.id, id: format!("msg_{}", &new_token()?[..32]), body };
        super::enqueue(
            pool,
            db,
            job,
            JobSpec { max_attempts: Some(ATTEMPTS), ..JobSpec::default() },
        )
        .await?;
    }
    Ok(())
}

/// The key as a receiver's library wants it.
pub fn secret(key: &[u8]) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(key))
}

fn signature(key: &[u8], id: &str, timestamp: i64, body: &str) -> anyhow::Result<String> {
    let mac =
        Hmac::<sha2::Sha256>::new_from_slice(key)?.chain_update(format!("{id}.{timestamp}.{body}"));
    Ok(format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())))
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let [first, second, third, _] = address.octets();
            let is_reserved = matches!(
                (first, second, third),
                (0 | 224.., ..) | (100, 64..128, _) | (192, 0, 0) | (198, 18 | 19, _)
            );
            !(is_reserved
                || address.is_loopback()
                || address.is_private()
                || address.is_link_local())
        }
        // Global unicast, but for the two ranges that tunnel to IPv4.
        IpAddr::V6(address) => {
            !matches!(address.segments(), [0..=0x1fff | 0x4000.. | 0x2002, ..] | [0x2001, 0, ..])
        }
    }
}

/// Where the address leads. A lead must not reach the server's own network unless the operator allows that host.
pub async fn resolve(app: &App, url: &str) -> anyhow::Result<(Url, Vec<SocketAddr>)> {
    let url = Url::parse(url.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .context("it is not an http or https address")?;
    let host = url.host_str().context("it names no host")?.trim_matches(['[', ']']).to_string();
    let found = tokio::net::lookup_host((&*host, url.port_or_known_default().unwrap_or(443))).await;
    let addresses: Vec<SocketAddr> =
        found.with_context(|| format!("there is no host {host}"))?.collect();
    let is_allowed =
        app.access.webhook_host.iter().any(|allowed| allowed.eq_ignore_ascii_case(&host));
    ensure!(
        is_allowed || addresses.iter().all(|address| is_public(address.ip())),
        "{host} is on a private network, which the operator has to allow with --webhook-host"
    );
    Ok((url, addresses))
}

impl Deliver {
    async fn send(&self, app: &App, url: &str, key: &[u8]) -> anyhow::Result<()> {
        let (url, addresses) = resolve(app, url).await?;
        crate::install_tls();
        // Only the addresses that were checked are used: no second look-up, proxy or redirect.
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .timeout(TIMEOUT);
        let client =
            client.resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses).build()?;
        let now = chrono::Utc::now().timestamp();
        let request = client
            .post(url)
            .header(header::CONTENT_TYPE, "application/json")
            .header("webhook-id", &self.id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", signature(key, &self.id, now, &self.body)?);
        // An address may hold a secret, and this error is logged.
        let status = request
            .body(self.body.clone())
            .send()
            .await
            .map_err(reqwest::Error::without_url)?
            .status();
        ensure!(status.is_success(), "it answered {status}");
        Ok(())
    }
}

impl TaskHandler for Deliver {
    const IDENTIFIER: &'static str = "webhook";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let app = super::app(&context);
        let Some((url, key)) = webhooks::target(&app.db, self.webhook).await? else {
            return Ok(());
        };
        let outcome = self.send(&app, &url, &key).await;
        webhooks::record(
            &app.db,
            self.webhook,
            outcome.as_ref().err().map(|error| format!("{error:#}")),
        )
        .await?;
        Result::Ok(outcome?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_on_the_internet_are_public() {
        let public = |address: &str| is_public(address.parse().unwrap());
        assert!(["203.0.113.7", "2001:db8::1"].into_iter().all(public));
        assert!(
            ![
                "127.0.0.1",
                "0.0.0.0",
                "10.0.0.1",
                "169.254.1.1",
                "100.64.0.1",
                "::1",
                "fd00::1",
                "::ffff:192.168.0.1",
                "64:ff9b::a00:1"
            ]
            .into_iter()
            .any(public)
        );
    }
}
