//! A page's address. All filters, sorting and paging live in it.

use std::str::FromStr;

use axum::extract::{FromRequestParts, OriginalUri, Query};
use axum::http::request::Parts;

use crate::error::{Error, Result};

#[derive(Clone)]
pub struct Link {
    path: String,
    pub parameters: Vec<(String, String)>,
}

impl<S: Sync> FromRequestParts<S> for Link {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let uri = parts.extensions.get::<OriginalUri>().map_or(&parts.uri, |whole| &whole.0);
        let Query(given) =
            Query::<Vec<(String, String)>>::try_from_uri(uri).map_err(Error::invalid)?;
        let link = Self::to(uri.path().into());
        Ok(given.iter().fold(link, |link, (name, value)| link.with(name, value)))
    }
}

impl Link {
    pub fn to(path: String) -> Self {
        Self { path, parameters: Vec::new() }
    }

    pub fn dashboard(project: i64, page: &str) -> Self {
        Self::to(format!("/projects/{project}/dashboard/{page}").trim_end_matches('/').into())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    pub fn read<T>(&self, name: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let read = |value| {
            parse(value).ok_or_else(|| Error::Invalid(format!("\"{name}\" cannot be \"{value}\".")))
        };
        self.get(name).map(read).transpose()
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.read(name, |value| value.parse().ok())
    }

    /// An empty value takes the parameter out.
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        let value = value.to_string();
        self.parameters.retain(|(key, _)| key != name);
        self.parameters.extend((!value.is_empty()).then(|| (name.into(), value)));
        self
    }

    /// The same parameters on another page.
    pub fn at(self, page: Self) -> Self {
        Self { path: page.path, ..self }
    }

    /// With these parameters as `other` has them.
    pub fn keeping(self, other: &Self, names: &[&str]) -> Self {
        names.iter().fold(self, |link, name| link.with(name, other.get(name).unwrap_or_default()))
    }
}

impl std::fmt::Display for Link {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let url = reqwest::Url::parse_with_params("page:", &self.parameters);
        match url.as_ref().ok().and_then(|url| url.query()).filter(|query| !query.is_empty()) {
            Some(query) => write!(formatter, "{}?{query}", self.path),
            None => formatter.write_str(&self.path),
        }
    }
}
