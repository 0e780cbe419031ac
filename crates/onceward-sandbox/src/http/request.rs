//! A request that has arrived whole.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::Method;
use http::request::Parts;
use serde_json::Value;

use super::credentials;
use crate::state::{Digest, Intent, Service, digest};

#[derive(Clone, Debug)]
pub struct Request {
    head: Arc<Parts>,
    body: Bytes,
    json: OnceLock<Value>,
}

impl Request {
    pub fn new(head: Parts, body: Bytes) -> Self {
        Self { head: Arc::new(head), body, json: OnceLock::new() }
    }

    /// One item of this batch, as a request of its own.
    pub fn item(&self, body: Value) -> Self {
        Self { head: Arc::clone(&self.head), body: body.to_string().into(), json: body.into() }
    }

    pub fn method(&self) -> &Method {
        &self.head.method
    }

    pub fn path(&self) -> &str {
        self.head.uri.path()
    }

    pub fn path_and_query(&self) -> &str {
        self.head.uri.path_and_query().map_or("/", |target| target.as_str())
    }

    pub fn header(&self, name: &str) -> Option<String> {
        let value = self.head.headers.get(name)?;
        Some(String::from_utf8_lossy(value.as_bytes()).into_owned())
    }

    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// The body, or null if it is not JSON.
    pub fn json(&self) -> &Value {
        self.json.get_or_init(|| serde_json::from_slice(&self.body).unwrap_or_default())
    }

    /// The string at a JSON pointer into the body.
    pub fn text_at(&self, pointer: &str) -> Option<&str> {
        self.json().pointer(pointer)?.as_str()
    }

    /// `curl -d` labels JSON as a form, so the media type alone does not decide.
    pub fn is_form(&self) -> bool {
        let media_type = self.header("content-type").unwrap_or_default().to_ascii_lowercase();
        media_type.starts_with("application/x-www-form-urlencoded") && self.json().is_null()
    }

    /// The parameters of the query, then those of the body if it is a form.
    pub fn params(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        let query = self.head.uri.query().unwrap_or_default();
        let form = if self.is_form() { self.body() } else { &[] };
        form_urlencoded::parse(query.as_bytes()).chain(form_urlencoded::parse(form))
    }

    pub fn param(&self, name: &str) -> Option<String> {
        self.params().find(|(found, _)| found == name).map(|(_, value)| value.into_owned())
    }

    /// Tells a changed request from a repeat. The order of JSON members and of parameters is ignored.
    pub fn fingerprint(&self) -> Digest {
        let mut params: Vec<_> = self.params().collect();
        params.sort_by(|(left, _), (right, _)| left.cmp(right));
        let params = digest(params.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]));

        let body: Cow<'_, [u8]> = match self.json() {
            Value::Null if self.is_form() => Cow::default(),
            Value::Null => self.body().into(),
            json => {
                let mut json = json.clone();
                json.sort_all_objects();
                json.to_string().into_bytes().into()
            }
        };
        digest([self.method().as_str().as_bytes(), self.path().as_bytes(), &params, &body])
    }

    pub fn intent(&self, service: Service, key: Option<String>) -> Intent {
        Intent {
            service,
            method: self.method().to_string(),
            path: self.path_and_query().to_owned(),
            key,
            recipient: None,
            headers: credentials::redact(&self.head.headers),
            body: String::from_utf8_lossy(&self.body).into_owned(),
        }
    }
}
