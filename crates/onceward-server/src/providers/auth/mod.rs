//! Credentials, added to a request at each send. They come only from the config.

mod headers;
mod signing;
mod tokens;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue, Request};

use self::headers::{basic, sensitive};
use self::tokens::Tokens;
use crate::config::auth::{Aws, Basic, InHeader, Settings};
use crate::config::values::Secret;
use crate::standard_webhooks;

pub struct Auth {
    scheme: Scheme,
    secrets: Vec<Secret>,
}

enum Scheme {
    None,
    Header(HeaderName, HeaderValue),
    Token(Box<Tokens>),
    Aws(Aws),
    Webhook(Vec<u8>),
}

impl Auth {
    pub fn new(settings: Option<&Settings>, ca_file: Option<&Path>) -> Result<Self> {
        let Some(settings) = settings else { return Ok(Self { scheme: Scheme::None, secrets: Vec::new() }) };
        let header = |name, value: &str| anyhow::Ok(Scheme::Header(name, sensitive(value)?));
        let (scheme, secrets) = match settings {
            Settings::Bearer(token) => {
                (header(AUTHORIZATION, &format!("Bearer {}", token.expose()))?, vec![token.clone()])
            }
            Settings::Basic(Basic { username, password }) => {
                ensure!(!username.expose().contains(':'), "a user name cannot have a colon");
                let password = password.as_ref().filter(|password| !password.expose().is_empty());
                let encoded = basic(username.expose(), password.map_or("", Secret::expose));
                // With no password, the user name is the API key.
                let secrets = vec![password.unwrap_or(username).clone(), encoded.as_str().into()];
                (header(AUTHORIZATION, &format!("Basic {encoded}"))?, secrets)
            }
            Settings::Header(InHeader { name, value }) => {
                (header(name.0.parse()?, value.expose())?, vec![value.clone()])
            }
            Settings::Oauth2(client) => {
                (Scheme::Token(Tokens::for_client(client, ca_file)?.into()), Vec::new())
            }
            Settings::Google(account) => {
                (Scheme::Token(Tokens::for_google(account, ca_file)?.into()), Vec::new())
            }
            Settings::Aws(aws) => {
                let secrets = aws.session_token.iter().chain([&aws.secret_access_key]).cloned().collect();
                (Scheme::Aws(aws.clone()), secrets)
            }
            Settings::StandardWebhooks(secret) => {
                (Scheme::Webhook(standard_webhooks::key(secret.expose())?), Vec::new())
            }
        };
        ensure!(secrets.iter().all(|secret| !secret.expose().is_empty()), "a credential is empty");
        Ok(Self { scheme, secrets })
    }

    /// The bytes that identify the account to the provider. A webhook signature identifies none.
    pub fn identity(&self) -> Vec<u8> {
        match &self.scheme {
            Scheme::None | Scheme::Webhook(_) => Vec::new(),
            Scheme::Header(_, value) => value.as_bytes().to_vec(),
            Scheme::Token(tokens) => tokens.client.clone().into(),
            Scheme::Aws(aws) => format!("{} {}", aws.region, aws.access_key_id.expose()).into(),
        }
    }

    /// The secrets that a provider might echo, besides the token that [`sign`](Self::sign) returns.
    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    /// Adds credentials to a finished request. Returns the access token, if one was used.
    pub async fn sign(&self, request: &mut Request<Bytes>, key: &str) -> Result<Option<Secret>> {
        match &self.scheme {
            Scheme::None => {}
            Scheme::Header(name, value) => drop(request.headers_mut().insert(name, value.clone())),
            Scheme::Aws(aws) => signing::aws(request, aws)?,
            Scheme::Webhook(secret) => signing::webhook(request, secret, key)?,
            Scheme::Token(tokens) => {
                let token = tokens.current().await.context("cannot get an access token")?;
                request
                    .headers_mut()
                    .insert(AUTHORIZATION, sensitive(&format!("Bearer {}", token.expose()))?);
                return Ok(Some(token));
            }
        }
        Ok(None)
    }

    /// Drops an access token that got a 401, so that the next call fetches another.
    pub fn forget(&self, token: &Secret) {
        if let Scheme::Token(tokens) = &self.scheme {
            tokens.forget(token);
        }
    }
}
