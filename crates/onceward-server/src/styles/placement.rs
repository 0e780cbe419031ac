//! Where a request to a provider carries its key, and how its body is encoded. A style has defaults for both.

use std::str::FromStr;

use http::HeaderName;
use serde::Deserialize;

use crate::from_text::deserialize_from_text;

/// The name of a header that the config may set, in lower case.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Header(pub String);

impl FromStr for Header {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = HeaderName::from_str(text).map_err(|_| format!("{text:?} is not the name of a header"))?;
        match name.as_str() {
            "host" | "content-length" | "transfer-encoding" | "connection" | "upgrade" => {
                Err(format!("the {text} header belongs to the connection, and cannot be set"))
            }
            name => Ok(Self(name.to_owned())),
        }
    }
}

deserialize_from_text!(Header);

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Header(Header),
    /// A JSON pointer into the body. A `*` stands for every item of a list.
    Json(String),
    /// In a form body, or else in the query.
    Param(String),
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    Json,
    /// `a[b][0]=c`.
    Form,
    /// `a.b.1=c`.
    AwsQuery,
    Xml,
    Text,
}
