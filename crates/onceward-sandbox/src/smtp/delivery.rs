//! Handles a message: checks for a fault, delivers unless the fault prevents it, and replies.

use std::collections::BTreeMap;
use std::io;

use super::wire::{MAX_MESSAGE_BYTES, Wire};
use crate::state::{CallResult, FULL, FiredFault, Intent, MAX_RECORDS, Reply, State, World, digest};
use crate::{Fault, Service, When};

/// Header fields copied to an entry's `headers`. Its body has them all.
const MAX_HEADERS: usize = 100;

/// The error reply for an address that starts with `refused` or, the first time only, `later` or `toomany`.
pub fn refusal(world: &World, recipient: &str) -> Option<&'static str> {
    let mut state = world.lock();
    let (result, reply) = if recipient.starts_with("refused") {
        (CallResult::Invalid, "550 5.1.1 no such mailbox")
    } else if (recipient.starts_with("later") || recipient.starts_with("toomany"))
        && state.deferred.len() < MAX_RECORDS
        && state.deferred.insert(digest([recipient]))
    {
        (
            CallResult::Fault,
            if recipient.starts_with("later") {
                "450 4.2.0 try again later"
            } else {
                "552 too many recipients"
            },
        )
    } else {
        return None;
    };
    state.calls.record(&intent(recipient, ""), result, None);
    Some(reply)
}

/// One message, from the DATA command on.
pub struct Delivery<'a> {
    world: &'a World,
    recipients: Vec<String>,
}

impl<'a> Delivery<'a> {
    pub fn new(world: &'a World, recipients: Vec<String>) -> Self {
        Self { world, recipients }
    }

    /// A "before" fault fires at the DATA command, where the sender can be sure that nothing was sent.
    /// If it matches on the message's text, it waits for the final dot, like an "after" fault.
    pub async fn receive(self, wire: &mut Wire) -> io::Result<Reply<String>> {
        let is_early = |fault: &Fault| fault.when == When::Before && fault.selects(|text| self.is_for(text));
        let early = match self.fire(is_early) {
            Some(fired) if fired.fault.prevents_the_act() => return Ok(self.prevent(fired)),
            delay => delay,
        };

        wire.send("354 end the message with a dot on a line of its own").await?;
        let Some(message) = wire.message().await? else {
            self.arrive(&mut self.world.lock(), CallResult::Invalid, None);
            return Ok(Reply::Now(format!("552 5.3.4 a message is at most {MAX_MESSAGE_BYTES} bytes")));
        };
        let fired = early.or_else(|| {
            self.fire(|fault| {
                !is_early(fault) && fault.selects(|text| self.is_for(text) || message.contains(text))
            })
        });
        Ok(self.conclude(&message, fired).await)
    }

    async fn conclude(&self, message: &str, fired: Option<FiredFault>) -> Reply<String> {
        let deliver_now = |fault| {
            let mut state = self.world.lock();
            let calls = self.arrive(&mut state, CallResult::Fault, fault);
            self.deliver(&mut state, &calls, message)
        };
        match fired {
            None => Reply::Now(deliver_now(None)),
            Some(fired) if fired.fault.prevents_the_act() => self.prevent(fired),
            Some(fired) if fired.fault.delays_the_act() => {
                let calls = self.arrive(&mut self.world.lock(), CallResult::Fault, Some(&fired.fault));
                match self.world.lock_after(&fired).await {
                    Some(mut state) => Reply::Now(self.deliver(&mut state, &calls, message)),
                    None => Reply::Close,
                }
            }
            Some(fired) => {
                let reply = deliver_now(Some(&fired.fault));
                fired.into_reply(Some(reply), failure)
            }
        }
    }

    fn is_for(&self, text: &str) -> bool {
        self.recipients.iter().any(|recipient| path(recipient).contains(text))
    }

    fn fire(&self, matches: impl Fn(&Fault) -> bool) -> Option<FiredFault> {
        self.world.lock().faults.fire(Service::Smtp, matches)
    }

    /// Records a call for each recipient, and returns their numbers.
    fn arrive(&self, state: &mut State, result: CallResult, fault: Option<&Fault>) -> Vec<usize> {
        let intents = self.recipients.iter().map(|recipient| intent(recipient, ""));
        intents.map(|intent| state.calls.record(&intent, result, fault)).collect()
    }

    fn prevent(&self, fired: FiredFault) -> Reply<String> {
        self.arrive(&mut self.world.lock(), CallResult::Fault, Some(&fired.fault));
        fired.into_reply(None, failure)
    }

    /// Delivers to every recipient or to none, since SMTP has one reply for them all.
    fn deliver(&self, state: &mut State, calls: &[usize], message: &str) -> String {
        let (result, reply) = if state.is_full() {
            (CallResult::Invalid, format!("452 4.3.1 {FULL}"))
        } else {
            let mut serial = 0;
            for recipient in &self.recipients {
                serial = state.journal.record(intent(recipient, message));
            }
            (CallResult::Acted, format!("250 2.0.0 queued as msg_{serial}"))
        };
        for &call in calls {
            state.calls.set_result(call, result);
        }
        reply
    }
}

fn failure(fault: &Fault) -> String {
    format!("{} a sandbox fault made this message fail", fault.status)
}

fn path(recipient: &str) -> String {
    format!("mailto:{recipient}")
}

fn intent(recipient: &str, message: &str) -> Intent {
    Intent {
        service: Service::Smtp,
        method: "DATA".to_owned(),
        path: path(recipient),
        key: None,
        recipient: Some(recipient.to_owned()),
        headers: headers(message),
        body: message.to_owned(),
    }
}

/// The message's header fields, unfolded but not decoded.
fn headers(message: &str) -> BTreeMap<String, String> {
    let mut fields: Vec<(String, String)> = Vec::new();
    for line in message.lines().take_while(|line| !line.is_empty()) {
        if line.starts_with([' ', '\t']) {
            if let Some((_, value)) = fields.last_mut() {
                value.push_str(line);
            }
        } else if fields.len() == MAX_HEADERS {
            break;
        } else if let Some((name, value)) = line.split_once(':') {
            fields.push((name.to_ascii_lowercase(), value.trim_start().to_owned()));
        }
    }
    fields.into_iter().collect()
}
