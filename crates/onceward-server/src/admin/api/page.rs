//! Lists, a page at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use onceward::admin::MAX_PAGE;
use serde::Serialize;
use utoipa::openapi::{Content, RefOr, Response, ResponseBuilder};
use utoipa::{IntoResponses, PartialSchema, ToSchema};

use crate::config::values::Span;
use crate::listener::problem::Problem;

const DEFAULT_LIMIT: u64 = 100;

#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `after` of the next page, if there may be one.
    #[schema(required)]
    pub next: Option<String>,
}

/// For `responses(Page<T>)`. This refers to the schema of `T`, where `body = Page<T>` would copy it. utoipa collects
/// no schemas from here, so another route's body must have a `T` in it.
impl<T> IntoResponses for Page<T>
where
    Self: PartialSchema,
{
    fn responses() -> BTreeMap<String, RefOr<Response>> {
        let page = ResponseBuilder::new().content("application/json", Content::new(Some(Self::schema())));
        BTreeMap::from([("200".to_owned(), page.build().into())])
    }
}

/// The part of a list that a query asks for.
#[derive(Clone, Copy, Debug)]
pub struct Paging {
    pub after: i64,
    pub limit: usize,
}

/// An empty parameter is the same as none.
pub fn given(parameter: Option<String>) -> Option<String> {
    parameter.filter(|value| !value.is_empty())
}

pub fn since(parameter: Option<String>) -> Result<Option<Duration>, Problem> {
    given(parameter).map(|since| since.parse().map(|Span(since)| since)).transpose().map_err(Problem::invalid)
}

pub fn is_newest_first(order: Option<String>) -> Result<bool, Problem> {
    match given(order).as_deref() {
        None | Some("oldest") => Ok(false),
        Some("newest") => Ok(true),
        Some(_) => Err(Problem::invalid("order must be oldest or newest.")),
    }
}

impl Paging {
    pub fn new(after: Option<String>, limit: Option<String>) -> Result<Self, Problem> {
        let number = |name: &str, value, default: u64| {
            let number = given(value).map_or(Ok(default), |value| value.parse());
            number.map_err(|_| Problem::invalid(format!("{name} must be a whole number.")))
        };
        Ok(Self {
            after: number("after", after, 0)?.try_into().unwrap_or(i64::MAX),
            limit: number("limit", limit, DEFAULT_LIMIT)?.clamp(1, MAX_PAGE as u64) as usize,
        })
    }

    pub fn page<T>(self, items: Vec<T>, id: impl Fn(&T) -> i64) -> Page<T> {
        let next = items.last().filter(|_| items.len() == self.limit).map(|last| id(last).to_string());
        Page { items, next }
    }
}
