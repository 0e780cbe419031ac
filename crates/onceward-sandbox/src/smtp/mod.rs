//! A mail server that delivers to the journal. It has no TLS and accepts any credentials.

mod delivery;
mod wire;

use std::io;
use std::sync::Arc;

use tokio::net::TcpStream;

use self::delivery::Delivery;
use self::wire::{MAX_MESSAGE_BYTES, Wire};
use super::state::World;

/// The least that RFC 5321 lets a server accept.
const MAX_RECIPIENTS: usize = 100;

pub async fn serve(world: Arc<World>, stream: TcpStream) {
    let session = Session { world: &world, wire: Wire::new(stream), recipients: None };
    // Faults break connections on purpose, so errors are not reported.
    let _ = session.run().await;
}

struct Session<'a> {
    world: &'a World,
    wire: Wire,
    /// Present from MAIL until the message ends.
    recipients: Option<Vec<String>>,
}

impl Session<'_> {
    async fn run(mut self) -> io::Result<()> {
        self.wire.send("220 sandbox ESMTP").await?;
        loop {
            let line = self.wire.command().await?;
            let (verb, argument) = line.split_once(' ').unwrap_or((&line, ""));
            let reply = match verb.to_ascii_uppercase().as_str() {
                "EHLO" => self.start_over(&format!(
                    "250-sandbox\r\n250-8BITMIME\r\n250-SMTPUTF8\r\n\
                     250-SIZE {MAX_MESSAGE_BYTES}\r\n250 AUTH PLAIN LOGIN"
                )),
                "HELO" => self.start_over("250 sandbox"),
                "RSET" => self.start_over("250 2.0.0 reset"),
                "AUTH" => self.authenticate(argument).await?.to_owned(),
                "MAIL" => self.mail(argument).to_owned(),
                "RCPT" => self.recipient(argument).to_owned(),
                "DATA" => self.data().await?,
                "NOOP" => "250 2.0.0 ok".to_owned(),
                "QUIT" => return self.wire.send("221 2.0.0 goodbye").await,
                _ => "502 5.5.1 command not implemented".to_owned(),
            };
            self.wire.send(&reply).await?;
        }
    }

    fn start_over(&mut self, reply: &str) -> String {
        self.recipients = None;
        reply.to_owned()
    }

    async fn authenticate(&mut self, argument: &str) -> io::Result<&'static str> {
        // "Username:" and "Password:", in base64.
        const LOGIN_PROMPTS: &[&str] = &["334 VXNlcm5hbWU6", "334 UGFzc3dvcmQ6"];

        let mut words = argument.split_whitespace();
        let prompts = match words.next().map(str::to_ascii_uppercase).as_deref() {
            Some("PLAIN") => &["334 "],
            Some("LOGIN") => LOGIN_PROMPTS,
            _ => return Ok("504 5.5.4 the mechanisms are PLAIN and LOGIN"),
        };
        let already_answered = usize::from(words.next().is_some());
        for prompt in &prompts[already_answered..] {
            self.wire.send(prompt).await?;
            if self.wire.command().await? == "*" {
                return Ok("501 5.7.0 authentication cancelled");
            }
        }
        Ok("235 2.7.0 authenticated")
    }

    fn mail(&mut self, argument: &str) -> &'static str {
        if self.recipients.is_some() {
            return "503 5.5.1 a message is already under way";
        }
        if address(argument, "FROM:").is_none() {
            return "501 5.5.4 expected MAIL FROM:<address>";
        }
        self.recipients = Some(Vec::new());
        "250 2.1.0 sender accepted"
    }

    fn recipient(&mut self, argument: &str) -> &'static str {
        let Some(recipients) = &mut self.recipients else {
            return "503 5.5.1 MAIL comes first";
        };
        let Some(recipient) = address(argument, "TO:").filter(|address| !address.is_empty()) else {
            return "501 5.5.4 expected RCPT TO:<address>";
        };
        if recipients.len() >= MAX_RECIPIENTS {
            return "452 4.5.3 too many recipients";
        }
        if let Some(refusal) = delivery::refusal(self.world, recipient) {
            return refusal;
        }
        recipients.push(recipient.to_owned());
        "250 2.1.5 recipient accepted"
    }

    async fn data(&mut self) -> io::Result<String> {
        let Some(recipients) = self.recipients.take_if(|recipients| !recipients.is_empty()) else {
            return Ok("503 5.5.1 no recipient has been accepted".to_owned());
        };
        let reply = Delivery::new(self.world, recipients).receive(&mut self.wire).await?;
        reply.when_due().await.ok_or_else(|| io::ErrorKind::ConnectionAborted.into())
    }
}

/// The address in an argument such as `TO:<a@example.com> NOTIFY=NEVER`.
fn address<'a>(argument: &'a str, keyword: &str) -> Option<&'a str> {
    let (found, rest) = argument.split_at_checked(keyword.len())?;
    let (address, _parameters) = rest.trim_start().strip_prefix('<')?.split_once('>')?;
    found.eq_ignore_ascii_case(keyword).then_some(address)
}
