//! A running `htec serve`, and people who use it over HTTP.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use htec::postgres::PrivatePostgres;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reqwest::{Method, RequestBuilder, Response, StatusCode, header};
use serde_json::{Value, json};
use sqlx::PgPool;

use super::Workspace;

pub const PASSWORD: &str = "correct horse battery";
/// Long enough for the first test to download the models.
const PATIENCE: Duration = Duration::from_secs(1_200);

pub struct Server {
    process: Child,
    pub address: String,
    pub setup_link: String,
    pub db: PgPool,
    _postgres: PrivatePostgres,
    pub workspace: Workspace,
}

impl Server {
    pub async fn start() -> Self {
        Self::start_with(|command| command).await
    }

    /// For tests of pages and storage, which have to work while the models are missing.
    pub async fn without_models() -> Self {
        Self::start_with(|command| command.args(["--models", "nowhere"]).env("RUST_LOG", "off"))
            .await
    }

    pub async fn start_with(configure: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let workspace = Workspace::new();
        let mut command = workspace.command(&["serve", "--listen", "127.0.0.1:0"]);
        configure(command.env("RUST_LOG", "warn"));
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.as_mut().unwrap()).lines().take(2);
        let links: Vec<String> =
            lines.map(|line| line.unwrap().rsplit(' ').next().unwrap().into()).collect();
        let [address, setup_link] =
            links.try_into().expect("the server prints its address and the first link");
        let postgres = workspace.postgres().await;
        let db = PgPool::connect_with(postgres.options().unwrap()).await.unwrap();
        Self { process, address, setup_link, db, _postgres: postgres, workspace }
    }

    pub fn stranger(&self) -> Person {
        htec::install_tls();
        let client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .build()
            .unwrap();
        Person { client, address: self.address.clone(), cookie: String::new() }
    }

    pub async fn join(&self, link: &str, name: &str) -> Person {
        let mut person = self.stranger();
        let email = format!("{}@example.org", hex::encode(name));
        let joined =
            person.form(link, &[("name", name), ("email", &email), ("password", PASSWORD)]).await;
        person.keep_session(&joined);
        person
    }

    /// The first lead, with these clips in project 1.
    pub async fn lead_of(&self, clips: &[Value]) -> Person {
        self.workspace.import("work", clips);
        self.join(&self.setup_link, "Lead").await
    }

    pub async fn member(&self, lead: &Person, role: &str, name: &str) -> Person {
        self.join(&lead.invitation(role).await, name).await
    }

    /// Waits until the job queue is empty, and fails if a job does.
    pub async fn settle(&self) {
        let started = Instant::now();
        loop {
            let errors: Vec<Option<String>> =
                sqlx::query_scalar("SELECT last_error FROM graphile_worker.jobs")
                    .fetch_all(&self.db)
                    .await
                    .unwrap();
            assert!(
                errors.iter().all(Option::is_none) && started.elapsed() < PATIENCE,
                "jobs are left over: {errors:?}"
            );
            if errors.is_empty() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        kill(Pid::from_raw(self.process.id() as i32), Signal::SIGTERM).unwrap();
        let status = self.process.wait().unwrap();
        assert!(status.success() || std::thread::panicking(), "the server ended with {status}");
    }
}

#[derive(Clone)]
pub struct Person {
    client: reqwest::Client,
    address: String,
    cookie: String,
}

/// A revision that types `text` into an empty clip.
pub fn typing(text: &str) -> Value {
    json!({ "base": 0, "events": [{ "at": 1000, "type": "edit", "start": 0, "end": 0, "text": text }] })
}

impl Person {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = reqwest::Url::parse(&self.address).unwrap().join(path).unwrap();
        self.client.request(method, url).header(header::COOKIE, &self.cookie)
    }

    pub async fn get(&self, path: &str) -> Response {
        self.request(Method::GET, path).send().await.unwrap()
    }

    pub async fn page(&self, path: &str) -> String {
        self.get(path).await.error_for_status().unwrap().text().await.unwrap()
    }

    pub async fn form(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        let encoded = reqwest::Url::parse_with_params(&self.address, fields)
            .unwrap()
            .query()
            .unwrap_or_default()
            .to_string();
        self.request(Method::POST, path)
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(encoded)
            .send()
            .await
            .unwrap()
    }

    pub async fn post(&self, path: &str, body: &Value) -> (StatusCode, Value) {
        let request =
            self.request(Method::POST, path).header(header::CONTENT_TYPE, "application/json");
        let response = request.body(body.to_string()).send().await.unwrap();
        (
            response.status(),
            serde_json::from_slice(&response.bytes().await.unwrap()).unwrap_or_default(),
        )
    }

    pub async fn call(&self, path: &str, body: &Value) -> Value {
        let (status, answer) = self.post(path, body).await;
        assert_eq!(status, StatusCode::OK, "{path}: {answer}");
        answer
    }

    /// The path of the person's next pass in project 1.
    pub async fn next_pass(&self) -> String {
        format!("/passes/{}", self.call("/projects/1/next", &json!({})).await["task"]["pass"])
    }

    /// Gives project 1 the default style, but for these fields of the form.
    pub async fn set_style(&self, fields: &[(&str, &str)]) -> Response {
        let rules =
            ["verbatim", "cut_offs", "numbers", "case", "punctuation"].map(|name| (name, "any"));
        let empty = ["recognizer", "guidelines", "tags", "spellings"].map(|name| (name, ""));
        let others =
            [("language", "en"), ("fillers", "uh, um"), ("unclear", "[unclear]"), ("gap", "?")];
        let form: std::collections::HashMap<_, _> =
            [&rules[..], &empty, &others, fields].concat().into_iter().collect();
        self.form("/projects/1/settings/style", &Vec::from_iter(form)).await
    }

    pub async fn invitation(&self, role: &str) -> String {
        let page = self.form("/projects/1/people", &[("role", role)]).await.text().await.unwrap();
        page[page.find("/join/").unwrap()..].split('<').next().unwrap().into()
    }

    pub fn keep_session(&mut self, response: &Response) {
        assert_eq!(response.status(), StatusCode::SEE_OTHER);
        self.cookie = response.headers()[header::SET_COOKIE]
            .to_str()
            .unwrap()
            .split(';')
            .next()
            .unwrap()
            .into();
    }

    pub async fn sign_in(&self, name: &str, password: Option<&str>, next: &str) -> Response {
        let email = format!("{}@EXAMPLE.org", hex::encode(name));
        self.form(
            "/sign-in",
            &[("email", &email), ("password", password.unwrap_or(PASSWORD)), ("next", next)],
        )
        .await
    }
}
