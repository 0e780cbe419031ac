//! SMTP transactions, a command at a time, because the phase of a failure decides what it means.

use std::collections::BTreeMap;
use std::time::Duration;

use lettre::Address;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::client::AsyncSmtpConnection;
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{Extension, MailParameter};
use lettre::transport::smtp::response::Response;
use onceward::{Attempt, Outcome};
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use super::Server;
use super::letter::Message;

/// The time limit for connecting and sending the envelope. Giving up before the message leaves no doubt.
const ENVELOPE_TIMEOUT: Duration = Duration::from_secs(30);
const QUIT_TIMEOUT: Duration = Duration::from_millis(500);
/// "Authentication required" is about our credentials and not the mail, like HTTP's 401.
const NEEDS_LOGIN: u16 = 530;

/// Why a transaction did not deliver the mail, or may not have.
enum Failure {
    Outage(String),
    /// The server cannot accept a recipient just now.
    Deferred(String),
    Declined(String),
    Unknown(String),
}

struct Delivery<'a> {
    server: &'a Server,
    message: &'a Message,
    attempt: &'a Attempt,
    deadline: Instant,
    /// The recipients for whom the server has accepted the message.
    accepted: Vec<&'a Address>,
    /// Each address that the server declined permanently, with its reply.
    refused: BTreeMap<String, String>,
    /// The recipients who are not in a transaction yet.
    waiting: &'a [Address],
}

pub async fn deliver(server: &Server, message: &Message, attempt: &Attempt) -> Outcome {
    let (deadline, waiting) = (Instant::now() + attempt.timeout(), &message.recipients[..]);
    let mut delivery = Delivery {
        server,
        message,
        attempt,
        deadline,
        accepted: Vec::new(),
        refused: BTreeMap::new(),
        waiting,
    };
    let ended = delivery.run().await;
    let Delivery { accepted, refused, .. } = delivery;
    let reached =
        format!("the mail was sent to {} of {} recipients", accepted.len(), message.recipients.len());
    let outcome = match &ended {
        Ok(_) if refused.is_empty() => Outcome::applied(),
        Ok(_) => Outcome::partial(refusals(&refused)),
        Err(Failure::Outage(why)) if accepted.is_empty() => return Outcome::not_applied(why),
        Err(Failure::Deferred(why)) if accepted.is_empty() => return Outcome::not_applied(why).no_outage(),
        Err(Failure::Declined(why)) if accepted.is_empty() => return Outcome::refused(why),
        Err(Failure::Unknown(why)) if accepted.is_empty() => return Outcome::unknown(why),
        Err(Failure::Unknown(why)) => {
            Outcome::partial(format_args!("{reached}, and may have been sent to others: {why}"))
        }
        Err(Failure::Outage(why) | Failure::Deferred(why) | Failure::Declined(why)) => {
            Outcome::partial(format_args!("{reached}, and not to the others: {why}"))
        }
    };
    let reply = ended.ok();
    outcome.response(&json!({
        "status": reply.as_ref().map(|reply| u16::from(reply.code())),
        "body": Vec::from_iter(reply.iter().flat_map(Response::message)).join("\n"),
        "message_id": message.id,
        "accepted": Vec::from_iter(accepted.iter().map(ToString::to_string)),
        "refused": refused,
    }))
}

impl<'a> Delivery<'a> {
    /// Runs one transaction, or several if the server limits the number of recipients. Returns the last reply.
    async fn run(&mut self) -> Result<Response, Failure> {
        let (server, mut limit) = (self.server, self.envelope_deadline());
        let silence = |_| Failure::Outage("not sent: the mail server did not answer in time".to_owned());
        let mut connection = timeout_at(limit, server.connect(Some(self.message.sender.domain())))
            .await
            .map_err(silence)?
            .map_err(|error| {
                Failure::Outage(format!("cannot use the mail server: {}", server.describe(&error)))
            })?;
        loop {
            let recipients = timeout_at(limit, self.envelope(&mut connection)).await.map_err(silence)??;
            let reply = self.send(&mut connection).await?;
            self.accepted.extend(recipients);
            if self.waiting.is_empty() {
                // The server has accepted the mail, so the result of QUIT does not matter.
                let _ = timeout(QUIT_TIMEOUT, connection.quit()).await;
                return Ok(reply);
            }
            limit = self.envelope_deadline();
        }
    }

    fn envelope_deadline(&self) -> Instant {
        self.deadline.min(Instant::now() + ENVELOPE_TIMEOUT)
    }

    /// Sends MAIL, RCPT and DATA, and returns the recipients that the server accepted.
    async fn envelope(&mut self, connection: &mut AsyncSmtpConnection) -> Result<Vec<&'a Address>, Failure> {
        let Self { server, message, .. } = *self;
        let mut parameters = Vec::new();
        let mut addresses = message.recipients.iter().chain([&message.sender]);
        if !message.bytes.is_ascii() || addresses.any(|address| !address.to_string().is_ascii()) {
            if !connection.server_info().supports_feature(Extension::SmtpUtfEight) {
                let why = "an address or a header is not ASCII, and the server lacks SMTPUTF8";
                return Err(Failure::Declined(why.to_owned()));
            }
            parameters.push(MailParameter::SmtpUtfEight);
        }
        let from = connection.command(Mail::new(Some(message.sender.clone()), parameters)).await;
        from.map_err(|error| not_taken(server, "the sender", &error))?;

        let mut taken = Vec::new();
        while let [recipient, rest @ ..] = self.waiting {
            match connection.command(Rcpt::new(recipient.clone(), Vec::new())).await {
                Ok(_) => taken.push(recipient),
                Err(error) if is_too_many(&error) && !taken.is_empty() => break,
                Err(error) if is_final(&error) && !is_too_many(&error) => {
                    self.refused.insert(recipient.to_string(), server.describe(&error));
                }
                // Nobody in this transaction has the mail yet, so all can wait for a retry. Going on would either lose
                // this recipient or send the others a second copy.
                Err(error)
                    if error.status().is_some_and(|code| matches!(code.into(), 450..=452 | 552_u16)) =>
                {
                    return Err(Failure::Deferred(declined(server, recipient.as_ref(), &error)));
                }
                Err(error) => return Err(not_taken(server, recipient.as_ref(), &error)),
            }
            self.waiting = rest;
        }
        if taken.is_empty() {
            return Err(Failure::Declined(refusals(&self.refused)));
        }
        match connection.command(Data).await {
            Ok(reply) if reply.has_code(354) => Ok(taken),
            Ok(reply) => Err(Failure::Outage(format!("the reply to DATA was {}", reply.code()))),
            Err(error) => Err(not_taken(server, "DATA", &error)),
        }
    }

    async fn send(&self, connection: &mut AsyncSmtpConnection) -> Result<Response, Failure> {
        if !self.attempt.holds_lease() {
            return Err(Failure::Outage("not sent: the worker's lease ran out first".to_owned()));
        }
        Err(match timeout_at(self.deadline, connection.message(&self.message.bytes)).await {
            Ok(Ok(reply)) if (200..300).contains(&u16::from(reply.code())) => return Ok(reply),
            Ok(Ok(reply)) => Failure::Unknown(format!("the reply to the message was {}", reply.code())),
            Ok(Err(error)) if error.status().is_some() => not_taken(self.server, "the message", &error),
            Ok(Err(error)) => {
                Failure::Unknown(format!("no reply to the message: {}", self.server.describe(&error)))
            }
            Err(_) => Failure::Unknown("the mail server did not reply to the message in time".to_owned()),
        })
    }
}

fn is_final(error: &Error) -> bool {
    error.is_permanent() && error.status().map(u16::from) != Some(NEEDS_LOGIN)
}

/// RFC 5321, 4.5.3.1.10: the code is 452, or on older servers 552. Both are also given for a full mailbox.
fn is_too_many(error: &Error) -> bool {
    let text = error.to_string().to_ascii_lowercase();
    matches!(error.status().map(u16::from), Some(452 | 552))
        && [".5.3", "too many", "recipients"].iter().any(|words| text.contains(words))
}

fn not_taken(server: &Server, what: &str, error: &Error) -> Failure {
    let why = declined(server, what, error);
    if is_final(error) { Failure::Declined(why) } else { Failure::Outage(why) }
}

fn declined(server: &Server, what: &str, error: &Error) -> String {
    format!("the mail server did not take {what}: {}", server.describe(error))
}

fn refusals(refused: &BTreeMap<String, String>) -> String {
    let each = refused.iter().map(|(address, reply)| format!("{address}: {reply}"));
    format!("the mail server declined {}", Vec::from_iter(each).join("; "))
}
