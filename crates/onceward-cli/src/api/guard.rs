//! Who may call the admin API, and what they may do.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use onceward::admin::Operator;
use serde::Serialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::problem::Problem;
use crate::config::admin::{Role, Token};

/// These hold no data.
const OPEN: [&str; 5] = ["/", "/assets/{name}", "/healthz", "/readyz", "/openapi.json"];
/// The writes that an application makes. Any other needs an operator, so a new route starts closed.
const FOR_APPS: [&str; 4] =
    ["/v1/effects", "/v1/ledger/entries", "/v1/ledger/reverse", "/v1/ledger/recompute"];

/// Who is calling, in a request's extensions.
#[derive(Clone, Debug, Serialize)]
pub struct Session {
    /// The token's name. With no tokens there is none, and whoever reaches loopback is an operator.
    name: Option<String>,
    role: Role,
}

impl Session {
    /// The audited name is the token's, whatever the body claims.
    pub fn operator(&self, claimed: Option<&str>, reason: Option<&str>) -> Result<Operator, Problem> {
        Ok(Operator::new(self.name.as_deref().or(claimed).unwrap_or_default(), reason.unwrap_or_default())?)
    }
}

pub async fn admit(
    State(tokens): State<Arc<[Token]>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    check_origin(request.headers(), !tokens.is_empty())?;
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    if !OPEN.contains(&route) {
        let session = sign_in(&tokens, request.headers())?;
        let (needed, name) = match *request.method() {
            Method::GET | Method::HEAD => (Role::Viewer, "viewer"),
            _ if FOR_APPS.contains(&route) => (Role::App, "app"),
            _ => (Role::Operator, "operator"),
        };
        if session.role < needed {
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

fn sign_in(tokens: &[Token], headers: &HeaderMap) -> Result<Session, Problem> {
    if tokens.is_empty() {
        return Ok(Session { name: None, role: Role::Operator });
    }
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = given
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, secret)| Sha256::digest(secret.trim()));
    // Digests have one length, so the comparison gives away nothing.
    let is_given = |token: &&Token| {
        given.is_some_and(|given| given[..].ct_eq(&Sha256::digest(token.secret.expose().trim())[..]).into())
    };
    let token = tokens.iter().find(is_given);
    let token = token.ok_or_else(|| {
        Problem::new(StatusCode::UNAUTHORIZED, "token_invalid", "Send a token as Authorization: Bearer …")
    })?;
    Ok(Session { name: Some(token.name.clone()), role: token.role })
}

fn check_origin(headers: &HeaderMap, has_tokens: bool) -> Result<(), Problem> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let host = text("host").unwrap_or("localhost");
    // A page can point a name of its own at 127.0.0.1, and is then of the same origin. It has no token, though.
    let is_ours = has_tokens
        || host.parse::<Authority>().is_ok_and(|authority| {
            let name = authority.host().trim_matches(['[', ']']);
            name == "localhost" || name.parse::<IpAddr>().is_ok()
        });
    // Behind a proxy that rewrites Host, only the browser knows that the origin is the same.
    let same_origin = text("sec-fetch-site") == Some("same-origin")
        || text("origin")
            .is_none_or(|origin| origin.split_once("://").is_some_and(|(_, authority)| authority == host));
    if is_ours && same_origin {
        return Ok(());
    }
    Err(Problem::new(
        StatusCode::FORBIDDEN,
        "origin_forbidden",
        "The API takes no requests from other origins.",
    ))
}
