//! Showing, retrying and dismissing events that were set aside.

use anyhow::{Result, ensure};
use base64::prelude::*;
use encoding_rs::UTF_8;
use onceward::admin::{
    Admin, AuditFilter, AuditRecord, EventRecord, EventState, KeptEvent, MAX_PAGE, Operator,
};
use onceward_util::encoding;
use serde::Serialize;
use utoipa::ToSchema;

use crate::consumers::{ConfiguredConsumer, headers, reason};

/// A set-aside event, with its headers and body.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = EventDetail)]
pub struct Detail {
    #[serde(flatten)]
    pub record: EventRecord,
    /// Pairs of name and value.
    #[schema(value_type = Vec<Vec<String>>)]
    pub headers: Vec<(String, String)>,
    /// The body as text. Null if the body is not UTF-8.
    #[schema(required)]
    pub body: Option<String>,
    /// The body in base64. Null if the body is UTF-8.
    #[schema(required)]
    pub body_base64: Option<String>,
    /// A body that is not UTF-8, as text. Null unless a byte-order mark or the `charset` names its encoding.
    #[schema(required)]
    pub decoded_body: Option<String>,
    /// What operators have done to it.
    pub audit: Vec<AuditRecord>,
}

impl Detail {
    pub async fn of(
        admin: &Admin,
        KeptEvent { record, mut headers, body, .. }: KeptEvent,
    ) -> onceward::Result<Self> {
        for (_, value) in headers.iter_mut().filter(|(name, _)| headers::may_be_secret(name)) {
            "[redacted]".clone_into(value);
        }
        let media_type =
            headers.iter().find(|(name, _)| name == "content-type").map(|(_, value)| value.to_lowercase());
        let charset = media_type.as_ref().and_then(|value| value.split_once("charset=")?.1.split(';').next());
        let charset =
            charset.and_then(|name| encoding::named(name.trim().trim_matches('"'))).unwrap_or(UTF_8);
        // UTF-16 with no mark can be valid UTF-8, full of NULs.
        let text = str::from_utf8(&body).ok().map(str::to_owned);
        let decoded = encoding::decode_as(&body, charset)
            .ok()
            .filter(|_| text.as_ref().is_none_or(|text| text.contains('\0')));
        Ok(Self {
            audit: admin.audit(&AuditFilter::on("events", &record.id.to_string()), 0, MAX_PAGE).await?,
            record,
            headers,
            decoded_body: decoded.filter(|decoded| Some(&**decoded) != text.as_deref()).map(String::from),
            body_base64: text.is_none().then(|| BASE64_STANDARD.encode(&body)),
            body: text,
        })
    }
}

/// What an operator's action on an event did.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = EventActionResult)]
pub struct Acted {
    pub id: i64,
    pub result: &'static str,
    #[schema(required)]
    pub reason: Option<String>,
}

/// Call this before [`retry`], which runs the items of a batch before it marks the set-aside event as retried.
pub fn check_retry(
    EventRecord { id, state, event_id, cleared, .. }: &EventRecord,
    as_id: Option<&str>,
) -> Result<()> {
    // Under a new id, a rejected or refused event would be applied again when its sender repeats it.
    ensure!(
        as_id.is_none() || *state == EventState::Conflict,
        "event {id} is {}, and only a conflict can be given another id",
        state.as_str()
    );
    ensure!(
        as_id.is_none_or(|new| !new.trim().is_empty() && Some(new) != event_id.as_deref()),
        "the new id must not be blank, or the same as the event's own"
    );
    ensure!(*state != EventState::Retried, "event {id} has been retried already");
    ensure!(!cleared, "event {id} has been cleared, so it cannot be retried");
    Ok(())
}

pub async fn retry(
    consumer: &ConfiguredConsumer,
    event: KeptEvent,
    as_id: Option<&str>,
    by: &Operator,
    dry_run: bool,
) -> onceward::Result<Acted> {
    let id = event.record.id;
    if dry_run {
        return Ok(Acted { id, result: "would_retry", reason: None });
    }
    let handled = consumer.retry(event, as_id, by).await?;
    Ok(Acted { id, result: handled.as_str(), reason: reason(&handled).map(str::to_owned) })
}

pub async fn dismiss(admin: &Admin, id: i64, by: &Operator, dry_run: bool) -> onceward::Result<Acted> {
    admin.clone().dry_run(dry_run).dismiss_event(id, by).await?;
    Ok(Acted { id, result: if dry_run { "would_dismiss" } else { "dismissed" }, reason: None })
}
