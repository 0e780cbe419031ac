//! A provider's `auth`.

use std::path::PathBuf;

use serde::Deserialize;

use crate::config::values::Secret;
use crate::styles::placement::Header;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Settings {
    Bearer(Secret),
    Basic(Basic),
    Header(InHeader),
    Oauth2(Oauth2),
    Google(Google),
    Aws(Aws),
    StandardWebhooks(Secret),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Basic {
    pub username: Secret,
    pub password: Option<Secret>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InHeader {
    pub name: Header,
    pub value: Secret,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oauth2 {
    pub token_url: Secret,
    pub client_id: Secret,
    pub client_secret: Secret,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// For token servers that do not take the client's credentials in a Basic header.
    #[serde(default)]
    pub credentials_in_body: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Google {
    /// A service account's JSON key.
    pub key: Option<Secret>,
    pub key_file: Option<PathBuf>,
    pub scope: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Aws {
    pub region: String,
    pub service: String,
    pub access_key_id: Secret,
    pub secret_access_key: Secret,
    pub session_token: Option<Secret>,
}
