//! A mail's fields, rendered once for each generation, and the message that they make.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use lettre::Address;
use mail_builder::MessageBuilder;
use mail_builder::headers::address::Address as Named;
use mail_builder::headers::raw::Raw;
use minijinja::Value;
use minijinja::value::ValueKind;
use serde::{Deserialize, Serialize};

use super::address::mailbox;
use super::attachment::Attachment;
use crate::config::mail::{ADDRESSES, ATTACHMENTS, TEXTS, check_required};
use crate::config::providers::Headers;
use crate::providers::secrets::Variables;
use crate::providers::withheld;
use crate::template::{Shape, html_escaped, printable};

/// RFC 5321 requires a server to accept at least this many recipients.
const MAX_RECIPIENTS: usize = 100;
/// With its header's name, this fits on the longest line that RFC 5322 allows.
const MAX_LINE: usize = 900;

/// A mail with no secret in it: variables are still names. This is stored.
#[derive(Deserialize, Serialize)]
pub struct Letter {
    /// Some receivers drop a repeat that has the same id and date.
    pub id: String,
    date: i64,
    addresses: BTreeMap<String, Vec<String>>,
    texts: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
}

pub struct Message {
    pub id: String,
    pub sender: Address,
    pub recipients: Vec<Address>,
    pub bytes: Vec<u8>,
}

impl Letter {
    /// With no `body`, the payload has the fields.
    pub fn render(body: Option<&Shape>, headers: &Headers, context: &Value) -> Result<Self> {
        let fields = body.map_or_else(|| Ok(context.get_attr("payload")?), |body| body.body(context));
        let fields = fields.context("body")?;
        let field =
            |name: &str| fields.get_attr(name).ok().filter(|value| !value.is_undefined() && !value.is_none());
        check_required(|name| field(name).is_some()).context("body")?;

        let mut letter = Self {
            id: format!("{:032x}", rand::random::<u128>()),
            date: jiff::Timestamp::now().as_second(),
            addresses: BTreeMap::new(),
            texts: BTreeMap::new(),
            headers: BTreeMap::new(),
            attachments: field(ATTACHMENTS)
                .map_or(Ok(Vec::new()), |list| Attachment::all_of(&list))
                .context("body: attachments")?,
        };
        for (name, value) in ADDRESSES.iter().filter_map(|(name, _)| Some((*name, field(name)?))) {
            let is_list = matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable);
            let items = if is_list { value.try_iter()?.collect() } else { vec![value] };
            letter
                .addresses
                .insert(name.to_owned(), items.iter().map(|item| text(name, item)).collect::<Result<_>>()?);
        }
        for (name, value) in TEXTS.iter().filter_map(|name| Some((*name, field(name)?))) {
            letter.texts.insert(name.to_owned(), text(name, &value)?);
        }
        for (name, template) in headers {
            letter.headers.insert(name.0.clone(), withheld::render(name, template, context)?);
        }
        Ok(letter)
    }

    /// The message, with today's variables in it.
    pub fn seal(&self, variables: &Variables) -> Result<Message> {
        let line = |field: &str, marked: &str| {
            let line =
                variables.fill(marked, str::to_owned)?.replace("\r\n", " ").replace(char::is_control, " ");
            ensure!(line.len() <= MAX_LINE, "{field}: it is over the limit of {MAX_LINE} bytes");
            Ok(line)
        };
        let mut builder = MessageBuilder::new().date(self.date);
        let (mut senders, mut recipients) = (Vec::new(), Vec::new());
        for (field, header) in ADDRESSES {
            let mut named = Vec::new();
            // A template often leaves an optional address empty.
            let is_given = |(_, marked): &(usize, &String)| field == "to" || !marked.trim().is_empty();
            for (index, marked) in
                self.addresses.get(field).into_iter().flatten().enumerate().filter(is_given)
            {
                let (name, address) = mailbox(&line(field, marked)?)
                    .with_context(|| format!("body: {field}, address {}", index + 1))?;
                named.push(Named::new_address(name, address.to_string()));
                match field {
                    "from" => senders.push(address),
                    "reply_to" => {}
                    _ if recipients.contains(&address) => {}
                    _ => recipients.push(address),
                }
                ensure!(
                    recipients.len().max(named.len()) <= MAX_RECIPIENTS,
                    "body: it has over {MAX_RECIPIENTS} recipients"
                );
            }
            if let Some(header) = header.filter(|_| !named.is_empty()) {
                builder = builder.header(header, Named::new_list(named));
            }
        }
        let Ok([sender]) = <[Address; 1]>::try_from(senders) else { bail!("body: from must be one address") };
        ensure!(!recipients.is_empty(), "body: it has no recipient");
        for (field, marked) in &self.texts {
            builder = match field.as_str() {
                "subject" => builder.subject(line(field, marked)?),
                "html" => builder.html_body(without_bare_returns(&variables.fill(marked, html_escaped)?)),
                _ => builder.text_body(without_bare_returns(&variables.fill(marked, str::to_owned)?)),
            };
        }
        for (name, marked) in &self.headers {
            builder = builder.header(name.clone(), Raw::new(line(name, marked)?));
        }
        for attachment in &self.attachments {
            builder = attachment.add_to(builder, variables).context("body: attachments")?;
        }
        let id = format!("{}@{}", self.id, sender.domain());
        Ok(Message { bytes: builder.message_id(id.clone()).write_to_vec()?, id, sender, recipients })
    }
}

fn text(field: &str, value: &Value) -> Result<String> {
    printable(value).map_err(|why| anyhow!("body: {field}: {why}"))
}

/// SMTP forbids a CR on its own, and servers disagree on whether one ends a line.
fn without_bare_returns(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
