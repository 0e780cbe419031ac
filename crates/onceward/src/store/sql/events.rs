//! Writes to marks, to the events that were set aside, and to the reports of stuck consumers.

use std::collections::HashSet;
use std::time::Duration;

use bytes::Bytes;

use super::connection::Connection;
use super::statement::{Statement, statements};
use super::value::{Value, column, params};
use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::intent::Intent;
use crate::model::records::EventState;
use crate::model::token::Token;

statements!("events.sql": SET_INTENT, MARK_REFUSED, FORGET_REFUSAL, REPORT_STUCK, FORGET_STUCK);
statements!("events.sql": SET_ASIDE, MARK_RETRIED, DISMISS, SUPERSEDE);

/// A process that has not renewed its report for this long is assumed to be dead.
pub(crate) const STUCK_REPORT_LIFE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub(crate) struct NewMark<'a> {
    pub event_id: &'a str,
    pub intent: Option<Intent>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum MarkChange {
    SetIntent(Intent),
    Refuse,
    /// Removes the mark if its event was refused.
    ForgetRefusal,
}

#[derive(Debug)]
pub(crate) struct NewEvent<'a> {
    pub consumer: &'a str,
    pub event_id: Option<&'a str>,
    pub state: EventState,
    pub reason: &'a str,
    pub headers: &'a [(String, String)],
    pub body: &'a Bytes,
    /// Set for a conflict, which is identified by its intent because its bytes may change between deliveries.
    pub intent: Option<Intent>,
    /// Whether to reopen the event's record if an operator has already closed it.
    pub reopens: bool,
}

/// Why a set-aside event no longer waits for an operator.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Closing<'a> {
    Retried {
        record: i64,
        consumer: &'a str,
    },
    Dismissed {
        record: i64,
    },
    /// A later delivery of the event has been processed.
    Superseded {
        consumer: &'a str,
        event_id: &'a str,
        body: &'a Bytes,
    },
}

/// Runs a database's statement for [`receive`](crate::store::operations::Operations::receive), which returns the
/// ids that were new.
pub(crate) async fn receive_by(
    statement: &'static Statement,
    db: &mut dyn Connection,
    consumer: &str,
    window: Option<Duration>,
    marks: &[NewMark<'_>],
) -> Result<Vec<bool>> {
    let rows = marks.iter().map(|mark| mark_row(consumer, window, mark));
    let mut new: HashSet<String> = column(&db.batch(statement, rows).await?, "event_id")?;
    Ok(marks.iter().map(|mark| new.remove(mark.event_id)).collect())
}

pub(crate) fn mark_row<'a>(
    consumer: &'a str,
    window: Option<Duration>,
    mark: &NewMark<'a>,
) -> [Value<'a>; 5] {
    let NewMark { event_id, intent } = *mark;
    params![consumer, event_id, intent.map(|intent| intent.rules), intent.map(|intent| intent.writes), window]
}

pub(crate) async fn change_mark(
    db: &mut dyn Connection,
    consumer: &str,
    event_id: &str,
    change: MarkChange,
) -> Result<()> {
    match change {
        MarkChange::SetIntent(Intent { rules, writes }) => {
            db.run(&SET_INTENT, &params![consumer, event_id, rules, writes]).await
        }
        MarkChange::Refuse => db.run(&MARK_REFUSED, &params![consumer, event_id]).await,
        MarkChange::ForgetRefusal => db.run(&FORGET_REFUSAL, &params![consumer, event_id]).await,
    }
}

pub(crate) async fn set_aside(db: &mut dyn Connection, event: &NewEvent<'_>) -> Result<()> {
    let NewEvent { consumer, event_id, state, reason, headers, body, intent, reopens } = *event;
    let headers = serde_json::to_string(headers).map_err(Error::store)?;
    let digest = match intent {
        Some(Intent { rules, writes }) => {
            Digest::of("conflict", &[&rules.to_be_bytes(), &writes.to_be_bytes()])
        }
        // With no id, the headers may be all that tells two events apart.
        None => Digest::of("event", &[event_id.unwrap_or(&headers).as_bytes(), body]),
    };
    db.run(&SET_ASIDE, &params![consumer, &digest, event_id, state.as_str(), reason, &headers, body, reopens])
        .await
}

pub(crate) async fn close(db: &mut dyn Connection, closing: Closing<'_>) -> Result<bool> {
    let closed = match closing {
        Closing::Retried { record, consumer } => db.first(&MARK_RETRIED, &params![record, consumer]).await,
        Closing::Dismissed { record } => db.first(&DISMISS, &params![record]).await,
        Closing::Superseded { consumer, event_id, body } => {
            db.first(&SUPERSEDE, &params![consumer, event_id, body]).await
        }
    };
    Ok(closed?.is_some())
}

pub(crate) async fn report_stuck(
    db: &mut dyn Connection,
    process: Token,
    consumer: &str,
    reason: Option<&str>,
) -> Result<()> {
    match reason {
        Some(reason) => db.run(&REPORT_STUCK, &params![process, consumer, reason]).await,
        // This also removes the reports of dead processes.
        None => db.run(&FORGET_STUCK, &params![process, STUCK_REPORT_LIFE]).await,
    }
}
