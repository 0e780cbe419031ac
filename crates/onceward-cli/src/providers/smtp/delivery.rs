//! One SMTP transaction, a command at a time, because the phase of a failure decides what it means.

use std::collections::BTreeMap;
use std::time::Duration;

use lettre::transport::smtp::Error;
use lettre::transport::smtp::client::AsyncSmtpConnection;
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{Extension, MailParameter};
use onceward::{Attempt, Outcome};
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use super::Server;
use super::letter::Message;

/// The longest that everything before the message may take. Giving up there causes no doubt.
const ENVELOPE_TIMEOUT: Duration = Duration::from_secs(30);
const QUIT_TIMEOUT: Duration = Duration::from_millis(500);
/// "Authentication required" is about us and not the mail, like HTTP's 401.
const NEEDS_LOGIN: u16 = 530;

/// A server that is waiting for the message.
struct Ready {
    connection: AsyncSmtpConnection,
    accepted: Vec<String>,
    /// Each address that it will never take, with its reply.
    refused: BTreeMap<String, String>,
}

pub async fn deliver(server: &Server, message: &Message, attempt: &Attempt) -> Outcome {
    let deadline = Instant::now() + attempt.timeout();
    let ready = timeout(attempt.timeout().min(ENVELOPE_TIMEOUT), envelope(server, message)).await;
    let Ready { mut connection, accepted, refused } = match ready {
        Ok(Ok(ready)) => ready,
        Ok(Err(outcome)) => return outcome,
        Err(_) => return Outcome::not_applied("not sent: the mail server did not answer in time"),
    };
    if !attempt.holds_lease() {
        return Outcome::not_applied("not sent: the right to send it ran out first");
    }
    let reply = match timeout_at(deadline, connection.message(&message.bytes)).await {
        Ok(Ok(reply)) if (200..300).contains(&u16::from(reply.code())) => reply,
        Ok(Ok(reply)) => {
            return Outcome::unknown(format_args!("the reply to the message was {}", reply.code()));
        }
        Ok(Err(error)) if error.status().is_some() => return not_taken(server, "the message", &error),
        Ok(Err(error)) => {
            return Outcome::unknown(format_args!("no reply to the message: {}", server.describe(&error)));
        }
        Err(_) => return Outcome::unknown("the mail server did not reply to the message in time"),
    };
    // The mail is taken, whatever happens to the goodbye.
    let _ = timeout(QUIT_TIMEOUT, connection.quit()).await;
    let outcome = if refused.is_empty() { Outcome::applied() } else { Outcome::partial(refusals(&refused)) };
    outcome.response(&json!({
        "status": u16::from(reply.code()),
        "body": Vec::from_iter(reply.message()).join("\n"),
        "message_id": message.id,
        "accepted": accepted,
        "refused": refused,
    }))
}

async fn envelope(server: &Server, message: &Message) -> Result<Ready, Outcome> {
    let mut connection = server.connect(Some(message.sender.domain())).await.map_err(|error| {
        Outcome::not_applied(format_args!("cannot use the mail server: {}", server.describe(&error)))
    })?;
    let mut parameters = Vec::new();
    let mut addresses = message.recipients.iter().chain([&message.sender]);
    if !message.bytes.is_ascii() || addresses.any(|address| !address.to_string().is_ascii()) {
        if !connection.server_info().supports_feature(Extension::SmtpUtfEight) {
            return Err(Outcome::refused(
                "an address or a header is not ASCII, and the server lacks SMTPUTF8",
            ));
        }
        parameters.push(MailParameter::SmtpUtfEight);
    }
    let from = connection.command(Mail::new(Some(message.sender.clone()), parameters)).await;
    from.map_err(|error| not_taken(server, "the sender", &error))?;

    let (mut accepted, mut refused) = (Vec::new(), BTreeMap::new());
    for recipient in &message.recipients {
        match connection.command(Rcpt::new(recipient.clone(), Vec::new())).await {
            Ok(_) => accepted.push(recipient.to_string()),
            Err(error) if is_too_many(&error) => {
                let why = server.describe(&error);
                return Err(Outcome::not_applied(format_args!(
                    "the mail server did not take {recipient}: {why}"
                )));
            }
            Err(error) if is_final(&error) => {
                drop(refused.insert(recipient.to_string(), server.describe(&error)))
            }
            // Nobody has it yet, so all can wait. Going on would lose this one, or repeat to the others.
            Err(error) => return Err(not_taken(server, recipient.as_ref(), &error)),
        }
    }
    if accepted.is_empty() {
        return Err(Outcome::refused(refusals(&refused)));
    }
    match connection.command(Data).await {
        Ok(reply) if reply.has_code(354) => Ok(Ready { connection, accepted, refused }),
        Ok(reply) => Err(Outcome::not_applied(format_args!("the reply to DATA was {}", reply.code()))),
        Err(error) => Err(not_taken(server, "DATA", &error)),
    }
}

fn is_final(error: &Error) -> bool {
    error.is_permanent() && error.status().map(u16::from) != Some(NEEDS_LOGIN)
}

/// RFC 5321, 4.5.3.1.10: older servers answer a recipient with 552 where they mean 452. But with an enhanced
/// code for a mailbox (5.2) or for the mail's size (5.3), it means just what it says.
fn is_too_many(error: &Error) -> bool {
    let text = error.to_string();
    error.status().map(u16::from) == Some(552) && !text.contains(" 5.2.") && !text.contains(" 5.3.")
}

fn not_taken(server: &Server, what: &str, error: &Error) -> Outcome {
    let why = format!("the mail server did not take {what}: {}", server.describe(error));
    if is_final(error) { Outcome::refused(why) } else { Outcome::not_applied(why) }
}

fn refusals(refused: &BTreeMap<String, String>) -> String {
    let each = refused.iter().map(|(address, reply)| format!("{address}: {reply}"));
    format!("the mail server refused {}", Vec::from_iter(each).join("; "))
}
