//! Removes from the broker's frames whatever the AMQP client could not parse.
//!
//! RabbitMQ passes on any bytes as a routing key, a property or a header's name. Both lapin and amqprs expect UTF-8
//! there, and drop the connection at anything else. Each reconnection then counts as a delivery of every unacknowledged
//! message, until a quorum queue drops them all. So unreadable fields are removed before the client sees them, as are
//! headers that make a frame larger than the negotiated size.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::{Buf, BufMut};
use lapin::types::parsing::parse_field_table;

const METHOD: u8 = 1;
const CONTENT_HEADER: u8 = 2;
/// The class and method of `basic.deliver`.
const DELIVER: [u8; 4] = [0, 60, 0, 60];
/// The class and method of `connection.tune`.
const TUNE: [u8; 4] = [0, 10, 0, 30];
/// A frame's bytes besides its payload.
const FRAMING: usize = 8;

#[derive(Clone, Copy)]
enum Property {
    Text(&'static str),
    Headers,
    Bytes(usize),
}

/// A message's properties, in the order of their flags, from the highest bit down.
#[rustfmt::skip]
const PROPERTIES: [Property; 14] = {
    use Property::{Bytes, Headers, Text};
    [
        Text("content_type"), Text("content_encoding"), Headers, Bytes(1), Bytes(1), Text("correlation_id"),
        Text("reply_to"), Text("expiration"), Text("message_id"), Bytes(8), Text("type"), Text("user_id"),
        Text("app_id"), Text("cluster_id"),
    ]
};

/// The fields that were removed from each message of one connection, by delivery tag.
#[derive(Clone, Debug, Default)]
pub struct Flaws(Arc<Mutex<BTreeMap<u64, Vec<&'static str>>>>);

impl Flaws {
    /// Why the message must be set aside, if it must.
    pub fn take(&self, delivery_tag: u64) -> Option<String> {
        let cut = self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&delivery_tag)?;
        Some(format!(
            "not valid UTF-8, too large or otherwise unreadable, and so left out: {}",
            cut.join(", ")
        ))
    }
}

pub struct Sanitizer {
    flaws: Flaws,
    /// Identifies the message whose frames are arriving.
    delivery_tag: u64,
    cut: Vec<&'static str>,
    largest_frame: usize,
}

impl Sanitizer {
    pub fn new(flaws: Flaws, largest_frame: Option<u32>) -> Self {
        let largest_frame = largest_frame.filter(|size| *size > 0).map_or(usize::MAX, |size| size as usize);
        Self { flaws, delivery_tag: 0, cut: Vec::new(), largest_frame }
    }

    /// A replacement for a frame's payload, if fields had to be removed. It is never longer than the original.
    pub fn sanitize(&mut self, frame_type: u8, payload: &[u8]) -> Option<Vec<u8>> {
        self.cut.clear();
        let sanitized = match frame_type {
            METHOD if payload.starts_with(&DELIVER) => self.delivery(payload),
            METHOD if payload.starts_with(&TUNE) => {
                let offered = payload.get(6..10)?.get_u32() as usize;
                self.largest_frame = self.largest_frame.min(if offered == 0 { usize::MAX } else { offered });
                None
            }
            CONTENT_HEADER => self.properties(payload),
            _ => None,
        };
        let sanitized = sanitized.filter(|_| !self.cut.is_empty())?;
        let mut flaws = self.flaws.0.lock().unwrap_or_else(PoisonError::into_inner);
        flaws.entry(self.delivery_tag).or_default().append(&mut self.cut);
        Some(sanitized)
    }

    fn delivery(&mut self, payload: &[u8]) -> Option<Vec<u8>> {
        let mut rest = &payload[DELIVER.len()..];
        let _consumer_tag = sized(&mut rest, 1)?;
        self.delivery_tag = rest.try_get_u64().ok()?;
        let _redelivered = rest.try_get_u8().ok()?;
        let mut sanitized = payload[..payload.len() - rest.len()].to_vec();
        for name in ["exchange", "routing key"] {
            sanitized.extend(self.text(sized(&mut rest, 1)?, name).unwrap_or(&[0]));
        }
        Some(sanitized)
    }

    fn properties(&mut self, mut rest: &[u8]) -> Option<Vec<u8>> {
        let excess = (rest.len() + FRAMING).saturating_sub(self.largest_frame);
        let class_weight_and_size = rest.split_off(..12)?;
        let (mut flags, mut kept) = (rest.try_get_u16().ok()?, Vec::new());
        for (place, property) in PROPERTIES.into_iter().enumerate() {
            let flag = 0x8000 >> place;
            match property {
                _ if flags & flag == 0 => {}
                Property::Bytes(count) => kept.extend(rest.split_off(..count)?),
                Property::Headers => kept.extend(self.headers(sized(&mut rest, 4)?, excess)),
                Property::Text(name) => match self.text(sized(&mut rest, 1)?, name) {
                    Some(text) => kept.extend(text),
                    None => flags &= !flag,
                },
            }
        }
        Some([class_weight_and_size, &flags.to_be_bytes(), &kept].concat())
    }

    fn text<'a>(&mut self, with_length: &'a [u8], name: &'static str) -> Option<&'a [u8]> {
        let is_text = str::from_utf8(&with_length[1..]).is_ok();
        self.cut.extend((!is_text).then_some(name));
        is_text.then_some(with_length)
    }

    /// Keeps each header that the client can read, since one of them may be the event's id.
    fn headers(&mut self, table: &[u8], excess: usize) -> Vec<u8> {
        if excess == 0 && parse_field_table(table).is_ok() {
            return table.to_vec();
        }
        self.cut.push("a header");
        let mut rest = &table[4..];
        let mut room = rest.len().saturating_sub(excess);
        let readable = std::iter::from_fn(|| entry(&mut rest)).filter(|entry| {
            let is_kept = entry.len() <= room && parse_field_table(&*as_table(entry)).is_ok();
            room -= if is_kept { entry.len() } else { 0 };
            is_kept
        });
        as_table(&Vec::from_iter(readable).concat())
    }
}

/// Takes a field that starts with its length, which is `width` bytes wide. The result includes that prefix.
fn sized<'a>(rest: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
    let length = rest.get(..width)?.get_uint(width);
    rest.split_off(..width.checked_add(length.try_into().ok()?)?)
}

/// Takes a table's next name and value.
fn entry<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let whole = *rest;
    sized(rest, 1)?;
    match rest.try_get_u8().ok()? {
        b'V' => rest.split_off(..0),
        b't' | b'b' | b'B' => rest.split_off(..1),
        b's' | b'u' | b'U' => rest.split_off(..2),
        b'I' | b'i' | b'f' => rest.split_off(..4),
        b'D' => rest.split_off(..5),
        b'l' | b'L' | b'd' | b'T' => rest.split_off(..8),
        _ => sized(rest, 4),
    }?;
    Some(&whole[..whole.len() - rest.len()])
}

fn as_table(entries: &[u8]) -> Vec<u8> {
    let mut table = Vec::new();
    table.put_u32(entries.len() as u32);
    table.put_slice(entries);
    table
}
