//! A running `htec serve`, and people who use it over HTTP.

use std::process::Command;
use std::time::{Duration, Instant};

use htec::postgres::PrivatePostgres;
use reqwest::{Method, RequestBuilder, Response, StatusCode, header};
use serde_json::{Value, json};
use sqlx::PgPool;

use super::{Process, Workspace, found};

pub const PASSWORD: &str = "correct horse battery";
/// Long enough for the first test to download the models.
const PATIENCE: Duration = Duration::from_secs(1_200);

pub struct Server {
    pub process: Process,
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
        Self::start_in(Workspace::new(), configure).await
    }

    pub async fn start_in(
        workspace: Workspace,
        configure: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Self {
        let mut command = workspace.command(&["serve"]);
        configure(command.env("RUST_LOG", "warn"));
        let mut process = Process::start(command);
        let (address, setup_link) = (process.address.clone(), process.link());
        let postgres = workspace.postgres().await;
        let db = PgPool::connect_with(postgres.options().unwrap()).await.unwrap();
        Self { process, address, setup_link, db, _postgres: postgres, workspace }
    }

    pub fn stranger(&self) -> Person {
        Person::at(&self.address)
    }

    pub async fn count(&self, rows: &str) -> i64 {
        let query = sqlx::AssertSqlSafe(format!("SELECT count(*) FROM {rows}"));
        sqlx::query_scalar(query).fetch_one(&self.db).await.unwrap()
    }

    pub async fn join(&self, link: &str, name: &str) -> Person {
        self.stranger().join(link, name).await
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

#[derive(Clone)]
pub struct Person {
    client: reqwest::Client,
    pub address: String,
    cookie: String,
}

/// A revision that types `text` into an empty clip.
pub fn typing(text: &str) -> Value {
    json!({ "base": 0, "events": [{ "at": 1000, "type": "edit", "start": 0, "end": 0, "text": text }] })
}

impl Person {
    pub fn at(address: &str) -> Self {
        htec::install_tls();
        let client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .build()
            .unwrap();
        Self { client, address: address.into(), cookie: String::new() }
    }

    pub async fn join(mut self, link: &str, name: &str) -> Self {
        let email = format!("{}@example.org", hex::encode(name));
        let joined =
            self.form(link, &[("name", name), ("email", &email), ("password", PASSWORD)]).await;
        self.keep_session(&joined);
        self
    }

    pub async fn api_token(&self) -> String {
        found(&self.form("/tokens", &[("name", "test")]).await.text().await.unwrap(), "htec_")
            .into()
    }

    /// Sends files to project 1, which leads to their preview.
    pub async fn upload(&self, files: &[(&str, &[u8])]) -> reqwest::Result<Response> {
        let mut form = Vec::new();
        for (name, content) in files {
            let head = format!(
                "--cut\r\nContent-Disposition: form-data; name=\"files\"; filename=\"{name}\"\r\n\r\n"
            );
            form.extend([head.as_bytes(), content, b"\r\n"].concat());
        }
        form.extend(b"--cut--\r\n");
        let request = self.request(Method::POST, "/projects/1/imports");
        request
            .header(header::CONTENT_TYPE, "multipart/form-data; boundary=cut")
            .body(form)
            .send()
            .await
    }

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
        found(&page, "/join/").into()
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
