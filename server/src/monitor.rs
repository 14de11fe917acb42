//! What operators watch: liveness, readiness, Prometheus metrics, and a log line for each request.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tokio::time::timeout;

use crate::App;
use crate::error::{Error, Result};
use crate::store::health;

const PATIENCE: Duration = Duration::from_secs(3);
const BUCKET_SECONDS: [f64; 9] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, f64::INFINITY];

#[derive(Default)]
struct Histogram {
    at_most: [u64; BUCKET_SECONDS.len()],
    seconds: f64,
}

/// By route and status.
static REQUESTS: Mutex<BTreeMap<(String, u16), Histogram>> = Mutex::new(BTreeMap::new());

pub fn checks() -> Router<App> {
    Router::new().route("/healthz", get(async || "ok")).route("/readyz", get(ready))
}

/// For a port of its own, since metrics are not for the public.
pub fn router(app: App) -> Router {
    checks().route("/metrics", get(metrics)).with_state(app)
}

/// Models may still be loading: everything else works without them.
async fn ready(State(app): State<App>) -> Result<&'static str> {
    let missing = match tokio::join!(
        timeout(PATIENCE, health::version(&app.db)),
        timeout(PATIENCE, app.objects.ping())
    ) {
        (Ok(Ok(_)), Ok(Ok(()))) => return Ok("ok"),
        (Ok(Ok(_)), _) => "object store",
        _ => "database",
    };
    Err(Error::Unavailable(format!("The {missing} does not answer.")))
}

/// It names the route, never the address, which may hold a token.
pub async fn observe(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str);
    let (route, method, started) = (route.to_string(), request.method().clone(), Instant::now());
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    tracing::info!(target: "requests", %method, route, status, seconds);
    let mut requests = REQUESTS.lock().expect("nothing panics under this lock");
    let histogram = requests.entry((route, status)).or_default();
    histogram.seconds += seconds;
    for (count, limit) in histogram.at_most.iter_mut().zip(BUCKET_SECONDS) {
        *count += u64::from(seconds <= limit);
    }
    response
}

async fn metrics(State(app): State<App>) -> impl IntoResponse {
    let backlog = timeout(PATIENCE, health::backlog(&app.db)).await.ok().and_then(Result::ok);
    let mut text = String::new();
    for (name, value) in [
        ("htec_database_up", u32::from(backlog.is_some())),
        ("htec_database_connections", app.db.size()),
        ("htec_models_ready", u32::from(app.help.status().is_none())),
    ] {
        text += &format!("# TYPE {name} gauge\n{name} {value}\n");
    }
    for (n, name) in
        ["htec_jobs", "htec_jobs_failing", "htec_jobs_oldest_seconds"].iter().enumerate()
    {
        text += &format!("# TYPE {name} gauge\n");
        for of in backlog.iter().flatten() {
            let value = [of.jobs as f64, of.failing as f64, of.oldest_seconds][n];
            text += &format!("{name}{{kind=\"{}\"}} {value}\n", of.kind);
        }
    }
    let name = "htec_request_seconds";
    text += &format!("# TYPE {name} histogram\n");
    for ((route, status), histogram) in
        REQUESTS.lock().expect("nothing panics under this lock").iter()
    {
        let labels = format!("route=\"{route}\",status=\"{status}\"");
        for (count, limit) in histogram.at_most.iter().zip(BUCKET_SECONDS) {
            let limit = limit.to_string().replace("inf", "+Inf");
            text += &format!("{name}_bucket{{{labels},le=\"{limit}\"}} {count}\n");
        }
        let (seconds, [.., count]) = (histogram.seconds, histogram.at_most);
        text += &format!("{name}_sum{{{labels}}} {seconds}\n{name}_count{{{labels}}} {count}\n");
    }
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text)
}
