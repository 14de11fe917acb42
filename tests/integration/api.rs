//! The JSON API, against its OpenAPI description; what imports may read; and webhooks.

use std::time::Duration;

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Method, StatusCode, header};
use serde_json::{Value, json};

use crate::support::{Person, Server, demo_clip, json_lines, typing};

fn between<'a>(page: &'a str, start: &str) -> &'a str {
    page[page.find(start).unwrap()..].split('<').next().unwrap()
}

struct Client<'a> {
    server: &'a Server,
    token: String,
    description: Value,
    called: Vec<String>,
}

impl<'a> Client<'a> {
    async fn of(server: &'a Server, person: &Person) -> Self {
        let page = person.form("/tokens", &[("name", "test")]).await.text().await.unwrap();
        let description = serde_json::from_str(&person.page("/static/openapi.json").await).unwrap();
        Self { server, token: between(&page, "htec_").into(), description, called: Vec::new() }
    }

    fn check(&self, value: &Value, schema: &Value) {
        let schema = schema["$ref"]
            .as_str()
            .map_or(schema, |target| self.description.pointer(&target[1..]).unwrap());
        let kinds = [
            (value.is_null(), "null"),
            (value.is_i64(), "integer"),
            (value.is_number(), "number"),
            (value.is_string(), "string"),
            (value.is_boolean(), "boolean"),
            (value.is_array(), "array"),
            (value.is_object(), "object"),
        ];
        assert!(
            kinds.iter().any(|(is, kind)| *is && schema["type"].to_string().contains(kind)),
            "{value} is no {schema}"
        );
        assert!(
            schema["enum"].as_array().is_none_or(|all| all.contains(value)),
            "{value} is no {schema}"
        );
        value.as_array().into_iter().flatten().for_each(|item| self.check(item, &schema["items"]));
        if let Some((fields, described)) = value.as_object().zip(schema["properties"].as_object()) {
            let mut required = schema["required"].as_array().unwrap().iter();
            assert!(
                required.all(|name| fields.contains_key(name.as_str().unwrap())),
                "{value} is no {schema}"
            );
            fields.iter().for_each(|(name, value)| self.check(value, &described[name]));
        }
    }

    /// `route` is as the description has it, and each of its parameters is 1.
    async fn send(&mut self, route: &str, kind: &str, body: Vec<u8>) -> (StatusCode, Vec<u8>) {
        let (method, template) = route.split_once(' ').unwrap();
        let path: Vec<&str> = template
            .split('/')
            .map(|part| if part.starts_with('{') { "1" } else { part })
            .collect();
        let request = self
            .server
            .stranger()
            .request(method.to_uppercase().parse().unwrap(), &format!("/api/v1{}", path.join("/")));
        let response = request
            .bearer_auth(&self.token)
            .header(header::CONTENT_TYPE, kind)
            .body(body)
            .send()
            .await
            .unwrap();
        let (status, bytes) = (response.status(), response.bytes().await.unwrap().to_vec());
        let schema = &self.description["paths"][template][method]["responses"][status.as_str()]["content"]
            ["application/json"]["schema"];
        if !schema.is_null() {
            self.check(&serde_json::from_slice(&bytes).unwrap(), schema);
        }
        self.called.push(route.into());
        (status, bytes)
    }

    async fn call(&mut self, route: &str, body: Value) -> Value {
        let (status, bytes) = self.send(route, "application/json", body.to_string().into()).await;
        assert!(status.is_success(), "{route}: {}", String::from_utf8_lossy(&bytes));
        serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into())
    }

    /// A name with a dot is a file's.
    async fn import(&mut self, fields: &[(&str, &[u8])]) -> StatusCode {
        let mut form = Vec::new();
        for (name, content) in fields {
            let name = if name.contains('.') {
                format!("files\"; filename=\"{name}")
            } else {
                name.to_string()
            };
            form.extend(
                [
                    format!(
                        "--cut-here\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n"
                    )
                    .as_bytes(),
                    content,
                    b"\r\n",
                ]
                .concat(),
            );
        }
        form.extend(b"--cut-here--\r\n");
        let (status, _) = self
            .send(
                "post /projects/{project}/imports",
                "multipart/form-data; boundary=cut-here",
                form,
            )
            .await;
        self.server.settle().await;
        status
    }
}

#[tokio::test]
async fn a_program_does_a_projects_whole_round_as_the_description_says() {
    let server = Server::start().await;
    let lead = server.join(&server.setup_link, "Lead").await;
    let mut api = Client::of(&server, &lead).await;
    api.call("post /projects", json!({ "name": "work" })).await;
    assert_eq!(
        api.call("get /projects", json!({})).await,
        json!([{ "id": 1, "name": "work", "role": "lead" }])
    );

    let table = "file;said\nsound/a.opus;Open the kitchen window and start the dishwasher.\nb.opus;Stop the music.\nc.opus;Gone\n";
    let [first, second] = [15, 20].map(|number| std::fs::read(demo_clip(number)).unwrap());
    assert_eq!(
        api.import(&[
            ("list.csv", table.as_bytes()),
            ("a.opus", &first),
            ("b.opus", &second),
            ("column", b"said=gold")
        ])
        .await,
        StatusCode::ACCEPTED
    );
    let import = api.call("get /projects/{project}/imports/{import}", json!({})).await;
    assert_eq!(
        json!([import["state"], import["rows"], import["report"]["added"]]),
        json!(["done", 3, 2])
    );
    assert!(
        api.call("get /projects/{project}/imports/{import}/problems.csv", json!({}))
            .await
            .as_str()
            .unwrap()
            .contains("line 4")
    );

    assert_eq!(
        api.call("post /projects/{project}/tasks/next", json!({})).await["task"]["audio"],
        "/api/v1/clips/1/audio"
    );
    assert!(
        api.call("get /clips/{clip}/audio", json!({})).await.as_str().unwrap().starts_with("RIFF")
    );
    let text = json!({ "text": "open the chicken window and start the dishwasher" });
    assert_eq!(api.call("post /passes/{pass}/check", text.clone()).await["flags"][0]["start"], 9);
    assert_eq!(
        api.call("post /passes/{pass}/fill", json!({ "text": "open the ? window" })).await["gaps"]
            [0]["candidates"][0],
        "kitchen"
    );
    for route in
        ["post /passes/{pass}/submit", "post /passes/{pass}/submit", "post /passes/{pass}/skip"]
    {
        api.call(route, text.clone()).await;
    }
    server.settle().await;
    assert_eq!(
        api.call("get /projects/{project}/metrics", json!({})).await[0]["stages"]["final"]["wer"]["value"],
        0.125
    );
    assert_eq!(api.call("get /projects/{project}/export", json!({})).await["final_wer"], 0.125);

    let paths = api.description["paths"].as_object().unwrap().clone();
    for route in paths.iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{method} {path}"))
    }) {
        assert!(api.called.contains(&route), "{route} is not tested");
    }
    assert!(lead.page("/api").await.contains("gaps[].candidates"));
    for (route, body) in [
        ("post /projects", "{"),
        ("get /projects/1/export?format=doc", ""),
        ("get /projects/1/export?format=nemo&mode=draft", ""),
    ] {
        let (status, answer) = api.send(route, "application/json", body.into()).await;
        assert!(
            status.is_client_error()
                && json_lines(&String::from_utf8(answer).unwrap())[0]["error"].is_string(),
            "{route}"
        );
    }

    assert_eq!(lead.get("/api/v1/projects").await.status(), StatusCode::UNAUTHORIZED);
    assert_eq!(
        server
            .stranger()
            .request(Method::GET, "/tokens")
            .bearer_auth(&api.token)
            .send()
            .await
            .unwrap()
            .status(),
        StatusCode::UNAUTHORIZED
    );
    lead.form("/tokens/1/revoke", &[]).await;
    assert_eq!(api.send("get /projects", "", Vec::new()).await.0, StatusCode::UNAUTHORIZED);
}

#[tokio::test]
async fn an_import_reads_only_its_upload_and_the_allowed_folder() {
    let server = Server::start_with(|command| command.args(["--import-root", "allowed"])).await;
    let lead = server.lead_of(&[json!({ "audio_filepath": demo_clip(20) })]).await;
    let (allowed, outside) =
        (server.workspace.path("allowed"), server.workspace.path("outside.opus"));
    std::fs::create_dir(&allowed).unwrap();
    std::fs::copy(demo_clip(20), allowed.join("inside.opus")).unwrap();
    std::fs::copy(demo_clip(20), &outside).unwrap();
    std::os::unix::fs::symlink(&outside, allowed.join("link.opus")).unwrap();

    let mut api = Client::of(&server, &lead).await;
    let paths = [
        allowed.join("inside.opus"),
        allowed.join("link.opus"),
        outside,
        "../../../outside.opus".into(),
        format!("{}/a.opus", server.address).into(),
    ];
    let manifest: String =
        paths.iter().map(|path| format!("{}\n", json!({ "audio_filepath": path }))).collect();
    api.import(&[("list.jsonl", manifest.as_bytes())]).await;
    let report = api.call("get /projects/1/imports/1", json!({})).await["report"].take();
    assert_eq!(json!([report["added"], report["failed"]]), json!([1, 4]));
    for refused in
        [("path", &b"../outside.opus"[..]), ("path", b"link.opus"), ("../escape.opus", b"x")]
    {
        assert_eq!(api.import(&[refused]).await, StatusCode::UNPROCESSABLE_ENTITY);
    }
    assert_eq!(api.import(&[("path", b"inside.opus")]).await, StatusCode::ACCEPTED);
    assert_eq!(api.call("get /projects/1/imports/2", json!({})).await["report"]["added"], 1);
    assert_eq!(std::fs::read_dir(server.workspace.path("data/uploads")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_webhook_is_signed_and_tried_again_and_needs_leave_for_a_private_host() {
    let (sender, mut received) = tokio::sync::mpsc::unbounded_channel();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let receiver = axum::routing::post(async move |headers: HeaderMap, body: String| {
        sender.send((headers, body)).unwrap();
        StatusCode::SERVICE_UNAVAILABLE
    });
    tokio::spawn(async { axum::serve(listener, axum::Router::new().route("/", receiver)).await });

    let server = Server::start_with(|command| {
        command.args(["--models", "nowhere", "--webhook-host", "127.0.0.1"]).env("RUST_LOG", "off")
    })
    .await;
    let lead = server.lead_of(&[json!({ "id": "a", "audio_filepath": demo_clip(20) })]).await;
    let add = async |host| {
        lead.form("/projects/1/settings/webhooks", &[("url", &format!("http://{host}:{port}/"))])
            .await
            .text()
            .await
            .unwrap()
    };
    assert!(add("localhost").await.contains("private network"));
    let key = BASE64_STANDARD.decode(&between(&add("127.0.0.1").await, "whsec_")[6..]).unwrap();
    lead.call(&format!("{}/submit", lead.next_pass().await), &typing("stop")).await;

    let mut ids = Vec::new();
    for _ in 0..2 {
        let (headers, body) =
            tokio::time::timeout(Duration::from_secs(60), received.recv()).await.unwrap().unwrap();
        let [id, time, signature] = ["id", "timestamp", "signature"]
            .map(|name| headers[format!("webhook-{name}")].to_str().unwrap().to_string());
        let mac = Hmac::<sha2::Sha256>::new_from_slice(&key)
            .unwrap()
            .chain_update(format!("{id}.{time}.{body}"));
        mac.verify_slice(&BASE64_STANDARD.decode(&signature[3..]).unwrap()).unwrap();
        assert_eq!(json_lines(&body)[0]["data"]["final"], "stop");
        ids.push(id);
    }
    assert_eq!(ids[0], ids[1]);
    assert!(lead.page("/projects/1/settings/webhooks").await.contains("it answered 503"));
}
