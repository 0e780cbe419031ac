//! Who may call the admin API, and what they may do.

use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use onceward::admin::Operator;
use serde::Serialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use utoipa::ToSchema;

use super::token_file::TokenFile;
use crate::admin::choices;
use crate::config::admin::{Role, Token};
use crate::config::values::Secret;
use crate::listener::problem::Problem;

/// Routes that need no token, because they reveal no stored data.
const OPEN: [&str; 5] = ["/", "/assets/{name}", "/healthz", "/readyz", "/openapi.json"];
/// The writes that an application makes. Any other write needs an operator, so a new route is restricted by default.
const FOR_APPS: [&str; 6] = [
    "/v1/effects",
    "/v1/ledger/entries",
    "/v1/ledger/reverse",
    "/v1/ledger/recompute",
    "/v1/ledger/refund",
    "/v1/ledger/transfer",
];
const FOR_WORKERS: [&str; 5] =
    ["/v1/types/{type}", "/v1/calls/poll", "/v1/calls/renew", "/v1/calls/report", "/v1/calls/wake"];

const HOW_TO_SIGN_IN: &str =
    "Send a token as Authorization: Bearer …. If the config has none, `serve` keeps one in onceward.token.";

/// Who is calling.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Session {
    /// The token's name. The token in onceward.token has none, so whoever uses it gives their own name.
    #[schema(required)]
    name: Option<String>,
    #[schema(value_type = choices::Role)]
    role: Role,
}

impl Session {
    /// The audit log gets the token's name if it has one, whatever name the body gives.
    pub fn operator(&self, claimed: Option<&str>, reason: Option<&str>) -> Result<Operator, Problem> {
        Ok(Operator::new(self.name.as_deref().or(claimed).unwrap_or_default(), reason.unwrap_or_default())?)
    }
}

/// The digest of each valid token's secret, with that token's name and role.
#[derive(Debug)]
pub struct Access(Vec<([u8; 32], Session)>);

impl Access {
    pub fn new(tokens: &[Token], file: Option<&TokenFile>) -> Self {
        let entry = |secret: &Secret, name, role| (digest(secret.expose()), Session { name, role });
        let named = tokens.iter().map(|token| entry(&token.secret, Some(token.name.clone()), token.role));
        Self(named.chain(file.map(|file| entry(&file.secret, None, Role::Operator))).collect())
    }

    fn sign_in(&self, headers: &HeaderMap) -> Option<Session> {
        let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let given = scheme.eq_ignore_ascii_case("bearer").then(|| digest(secret))?;
        // All digests have the same length, so the comparison's timing reveals nothing about a secret.
        self.0.iter().find(|(known, _)| given.ct_eq(known).into()).map(|(_, session)| session.clone())
    }
}

fn digest(secret: &str) -> [u8; 32] {
    Sha256::digest(secret.trim()).into()
}

/// The role that a route needs, and that role's name. `None` if the route needs no token.
pub(super) fn least_role(method: &str, route: &str) -> Option<(Role, &'static str)> {
    match method {
        _ if OPEN.contains(&route) => None,
        _ if FOR_WORKERS.contains(&route) => Some((Role::Worker, "worker")),
        "GET" | "HEAD" => Some((Role::Viewer, "viewer")),
        _ if FOR_APPS.contains(&route) => Some((Role::App, "app")),
        _ => Some((Role::Operator, "operator")),
    }
}

pub async fn admit(
    State(access): State<Arc<Access>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    check_origin(request.headers())?;
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    if let Some((needed, name)) = least_role(request.method().as_str(), route) {
        let session = access
            .sign_in(request.headers())
            .ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "token_invalid", HOW_TO_SIGN_IN))?;
        if !session.role.includes(needed) {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "role_too_low",
                format!("This needs a token with the role {name}."),
            ));
        }
        request.extensions_mut().insert(session);
    }
    let mut response = next.run(request).await;
    for (name, value) in [
        ("cache-control", "no-store"),
        ("x-content-type-options", "nosniff"),
        ("cross-origin-resource-policy", "same-origin"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    Ok(response)
}

fn check_origin(headers: &HeaderMap) -> Result<(), Problem> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let host = text("host").unwrap_or("localhost");
    // Behind a proxy that rewrites Host, only the browser knows that the origin is the same.
    let same_origin = text("sec-fetch-site") == Some("same-origin")
        || text("origin")
            .is_none_or(|origin| origin.split_once("://").is_some_and(|(_, authority)| authority == host));
    if same_origin {
        return Ok(());
    }
    Err(Problem::new(
        StatusCode::FORBIDDEN,
        "origin_forbidden",
        "The API does not accept requests from other origins.",
    ))
}
