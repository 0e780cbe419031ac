//! Signatures, which cover the time of the send and so are made afresh for each.

use std::time::SystemTime;

use anyhow::Result;
use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use bytes::Bytes;
use http::Request;

use super::headers::sensitive;
use crate::config::auth::Aws;
use crate::standard_webhooks;

/// AWS Signature Version 4.
pub fn aws(request: &mut Request<Bytes>, aws: &Aws) -> Result<()> {
    let token = aws.session_token.as_ref().map(|token| token.expose().to_owned());
    let (id, secret) = (aws.access_key_id.expose(), aws.secret_access_key.expose());
    let identity = Credentials::new(id, secret, token, None, "config").into();
    let params = SigningParams::builder()
        .identity(&identity)
        .region(&aws.region)
        .name(&aws.service)
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let headers =
        request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let (method, body) = (request.method().as_str(), SignableBody::Bytes(request.body()));
    let signable = SignableRequest::new(method, request.uri().to_string(), headers, body)?;
    let (instructions, _) = sign(signable, &params.into())?.into_parts();
    for header in instructions.into_parts().0 {
        request.headers_mut().insert(header.name(), sensitive(header.value())?);
    }
    Ok(())
}

/// Standard Webhooks. The id is the effect's key, unless the request has one.
pub fn webhook(request: &mut Request<Bytes>, secret: &[u8], key: &str) -> Result<()> {
    let given = request.headers().get("webhook-id").and_then(|id| id.to_str().ok());
    let id = standard_webhooks::id(given.unwrap_or(key));
    let timestamp = jiff::Timestamp::now().as_second().to_string();
    let signature = format!("v1,{}", standard_webhooks::proof(secret, &id, &timestamp, request.body()));
    for (name, value) in
        [("webhook-id", id), ("webhook-timestamp", timestamp), ("webhook-signature", signature)]
    {
        request.headers_mut().insert(name, value.try_into()?);
    }
    Ok(())
}
