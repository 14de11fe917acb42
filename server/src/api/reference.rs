//! The OpenAPI description, as a page.

use askama::Template;
use axum::response::Response;
use serde_json::Value;

use crate::error::Result;
use crate::store::accounts::User;
use crate::web::page::{Frame, render};

const DESCRIPTION: &str = include_str!("../../../static/openapi.json");

/// Its dotted name, its type and what it means.
type Field = [String; 3];

struct Operation {
    title: String,
    summary: String,
    description: String,
    takes: Vec<Field>,
    gives: Vec<Field>,
}

#[derive(Template)]
#[template(path = "api.html")]
struct ReferencePage {
    frame: Frame,
    introduction: String,
    operations: Vec<Operation>,
}

fn text(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(" | "),
        value => value.as_str().unwrap_or_default().into(),
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn fields(api: &Value, name: &str, schema: &Value) -> Vec<Field> {
    let described = text(&schema["description"]);
    let schema =
        schema["$ref"].as_str().and_then(|target| api.pointer(&target[1..])).unwrap_or(schema);
    let own = [name.into(), text(schema.get("enum").unwrap_or(&schema["type"])), described];
    let dot = if name.is_empty() { "" } else { "." };
    let inside = members(&schema["properties"])
        .flat_map(|(key, schema)| fields(api, &format!("{name}{dot}{key}"), schema));
    let items = schema
        .get("items")
        .into_iter()
        .flat_map(|schema| fields(api, &format!("{name}[]"), schema).into_iter().skip(1));
    [own].into_iter().chain(inside).chain(items).filter(|[name, ..]| !name.is_empty()).collect()
}

pub async fn page(user: Option<User>) -> Result<Response> {
    let api: Value = serde_json::from_str(DESCRIPTION).map_err(anyhow::Error::from)?;
    let body = |holder: &Value| {
        members(&holder["content"])
            .flat_map(|(_, content)| fields(&api, "", &content["schema"]))
            .collect::<Vec<_>>()
    };
    let operation = |title: String, operation: &Value| {
        let query = operation["parameters"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|parameter| parameter["in"] == "query");
        let query = query.flat_map(|parameter| {
            fields(&api, &format!("?{}", text(&parameter["name"])), &parameter["schema"])
        });
        Operation {
            title,
            summary: text(&operation["summary"]),
            description: text(&operation["description"]),
            takes: query.chain(body(&operation["requestBody"])).collect(),
            gives: members(&operation["responses"])
                .flat_map(|(_, response)| body(response))
                .collect(),
        }
    };
    let operation = &operation;
    let paths = members(&api["paths"]).flat_map(|(path, methods)| {
        members(methods).map(move |(method, one)| {
            operation(format!("{} {}{path}", method.to_uppercase(), super::ROOT), one)
        })
    });
    let hooks = members(&api["webhooks"])
        .map(|(name, methods)| operation(format!("Webhook {name}"), &methods["post"]));
    let operations = paths.chain(hooks).collect();
    render(ReferencePage {
        frame: Frame { user, ..Frame::default() },
        introduction: text(&api["info"]["description"]),
        operations,
    })
}
