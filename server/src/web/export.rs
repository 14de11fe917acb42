//! The export page, and its downloads.

use std::io::{BufWriter, Write};

use askama::Template;
use axum::Router;
use axum::extract::{Query, RawQuery, State};
use axum::response::Response;
use axum::routing::get;
use clap::ValueEnum;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::Semaphore;
use tokio_util::io::{ReaderStream, SyncIoBridge};

use super::access::Analyst;
use super::page::{self, Frame, render};
use crate::App;
use crate::error::{Error, Result};
use crate::export::{Destination, Export, Format, Options, Text};
use crate::store::projects::Mode;

const BUFFER_BYTES: usize = 256 << 10;
/// Each takes a thread and a connection to the database for as long as its reader likes.
static UNDER_WAY: Semaphore = Semaphore::const_new(8);

pub fn router() -> Router<App> {
    let show =
        async |Analyst(member): Analyst| render(ExportPage { frame: member.frame("export") });
    Router::new()
        .route("/projects/{project}/export", get(show))
        .route("/projects/{project}/export/file", get(download))
}

#[derive(Template)]
#[template(path = "export.html")]
struct ExportPage {
    frame: Frame,
}

/// Each value's key, and its help on the command line.
fn choices<T: ValueEnum>(values: &[T]) -> Vec<(String, String)> {
    let values = values.iter().filter_map(T::to_possible_value);
    values
        .map(|value| {
            (value.get_name().into(), value.get_help().map(ToString::to_string).unwrap_or_default())
        })
        .collect()
}

pub async fn download(
    State(app): State<App>,
    Analyst(member): Analyst,
    RawQuery(query): RawQuery,
) -> Result<Response> {
    // A form sends its empty fields too.
    let filled: Vec<&str> = query
        .iter()
        .flat_map(|query| query.split('&'))
        .filter(|field| !field.ends_with('='))
        .collect();
    let address = format!("/?{}", filled.join("&")).parse().map_err(Error::invalid)?;
    let Query::<Options>(options) =
        Query::try_from_uri(&address).map_err(|error| Error::Invalid(error.body_text()))?;
    let (name, _) = choices(&[options.format]).remove(0);
    let kind = options.format.single_file().unwrap_or(("zip", "application/zip"));
    let turn = UNDER_WAY.try_acquire().map_err(|_| {
        Error::Unavailable("Too many exports are under way. Try again when one is done.".into())
    })?;
    let export = Export::new(&app.db, &app.objects, member.project.id, options).await?;
    let (reader, writer) = tokio::io::duplex(BUFFER_BYTES);
    let writing = tokio::task::spawn_blocking(move || {
        let (_turn, mut file) =
            (turn, BufWriter::with_capacity(BUFFER_BYTES, SyncIoBridge::new(writer)));
        let outcome = export.write(Destination::Stream(&mut file)).and_then(|()| Ok(file.flush()?));
        // What a failed export has not sent yet is dropped, so that an early failure is a plain error.
        drop(file.into_parts());
        outcome.map_err(|error| error.downcast().unwrap_or_else(Error::Internal))
    });
    let end = stream::once(async {
        writing.await.map_err(anyhow::Error::from)?.map(|()| bytes::Bytes::new())
    });
    let mut blocks = ReaderStream::with_capacity(reader, BUFFER_BYTES)
        .map_err(|error| Error::Internal(error.into()))
        .chain(end)
        .boxed();
    let first = blocks.try_next().await?;
    let name = if name == kind.0 { "work" } else { &name };
    Ok(page::download(&member.project.name, name, kind, stream::iter(first.map(Ok)).chain(blocks)))
}
