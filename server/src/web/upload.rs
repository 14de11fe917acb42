//! Receives uploaded files into a folder of their own, and unpacks the zip files among them.

use axum::extract::multipart::MultipartError;
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::header;
use tokio::io::AsyncWriteExt;

use crate::error::{Error, Result};
use crate::import::columns::Columns;
use crate::import::sources::has_extension;
use crate::import::{Cutting, archive};
use crate::jobs::import::{Origin, Plan};
use crate::{App, objects, uploads};

pub const LARGEST_UPLOAD_GB: usize = 4;
const MOST_FILES: usize = 50_000;
const LONGEST_SETTING_BYTES: usize = 4_096;

/// The plan for the files of a multipart form, or for its `path` on the server.
pub struct Upload(pub Plan);

fn broken(error: MultipartError) -> Error {
    Error::Invalid(format!("The upload broke off: {}.", error.body_text()))
}

fn refused(error: anyhow::Error) -> Error {
    match error.into() {
        Error::Internal(error) => Error::Invalid(format!("Nothing was imported: {error:#}.")),
        known => known,
    }
}

impl FromRequest<App> for Upload {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let length = request
            .headers()
            .get(header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
        if length.is_some_and(|length| length > LARGEST_UPLOAD_GB << 30) {
            return Err(Error::Invalid(format!(
                "One upload holds at most {LARGEST_UPLOAD_GB} GB. Use \"htec import\" for more."
            )));
        }
        let mut form = Multipart::from_request(request, app)
            .await
            .map_err(|_| Error::invalid("Send a multipart form."))?;
        let folder = uploads::new_folder(app)?;
        let (mut files, mut path, mut columns, mut cutting) =
            (0, None, Columns::default(), Cutting::DEFAULT);
        while let Some(mut field) = form.next_field().await.map_err(broken)? {
            let Some(name) = field.file_name() else {
                let (name, mut value) = (field.name().unwrap_or_default().to_string(), Vec::new());
                while let Some(chunk) = field
                    .chunk()
                    .await
                    .map_err(broken)?
                    .filter(|_| value.len() < LONGEST_SETTING_BYTES)
                {
                    value.extend(chunk);
                }
                let value = String::from_utf8_lossy(&value);
                match &*name {
                    "path" => path = Some(value.trim().to_string()).filter(|path| !path.is_empty()),
                    "column" if columns.0.len() < Columns::MOST => {
                        columns.0.push(Columns::parse(&value).map_err(Error::Invalid)?)
                    }
                    "whole" => cutting.whole = value != "false",
                    "by_channel" => cutting.by_channel = value != "false",
                    _ => {
                        return Err(Error::Invalid(format!(
                            "An import takes no field \"{name}\"."
                        )));
                    }
                }
                continue;
            };
            let Some(name) = archive::inside(name).map_err(refused)? else { continue };
            files += 1;
            if files > MOST_FILES {
                return Err(Error::Invalid(format!(
                    "One upload holds at most {MOST_FILES} files. Pack them in a zip file."
                )));
            }
            let mut file =
                tokio::fs::File::from_std(archive::create(folder.path(), &name).map_err(refused)?);
            while let Some(chunk) = field.chunk().await.map_err(broken)? {
                objects::room(folder.path())?;
                file.write_all(&chunk).await.map_err(anyhow::Error::from)?;
            }
            file.flush().await.map_err(anyhow::Error::from)?;
            if has_extension(&name, &["zip"]) {
                let (packed, beside) =
                    (folder.path().join(&name), folder.path().join(name.parent().unwrap_or(&name)));
                let unpack = move || {
                    archive::unpack(&packed, &beside)
                        .and_then(|()| Ok(std::fs::remove_file(packed)?))
                };
                tokio::task::spawn_blocking(unpack)
                    .await
                    .map_err(anyhow::Error::from)?
                    .map_err(refused)?;
            }
        }
        let origin = match (files, path) {
            (0, Some(path)) => Origin::Server(path.into()),
            (0, None) => return Err(Error::invalid("Choose some files or a folder first.")),
            (_, Some(_)) => {
                return Err(Error::invalid("Give either files or a path on the server."));
            }
            _ => Origin::Upload(
                folder.keep().file_name().unwrap_or_default().to_string_lossy().into(),
            ),
        };
        Ok(Self(Plan { origin, columns, cutting }))
    }
}
