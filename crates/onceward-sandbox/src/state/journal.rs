//! What was really done, in order.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast;

use super::limits::{MAX_RECORDS, MAX_TEXT_BYTES};

/// One of the sandbox's three ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    Shop,
    Provider,
    Smtp,
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Shop => "shop",
            Self::Provider => "provider",
            Self::Smtp => "smtp",
        }
    }
}

/// Something that a service did: a charge, an operation, or a message for one recipient.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Counts from 1, across all services.
    pub number: u64,
    pub at: Timestamp,
    pub service: Service,
    /// `DATA` for mail.
    pub method: String,
    /// With the query; `mailto:` and the recipient for mail.
    pub path: String,
    pub key: Option<String>,
    pub recipient: Option<String>,
    /// Names are in lower case, and credentials are digests.
    pub headers: BTreeMap<String, String>,
    /// Bytes that are not UTF-8 become U+FFFD.
    pub body: String,
}

impl Entry {
    pub(crate) fn mentions(&self, text: &str) -> bool {
        mentions(&self.path, self.key.as_deref(), &self.body, text)
    }
}

/// What a caller asks for. It becomes an [`Entry`] if it is done.
#[derive(Debug)]
pub struct Intent {
    pub service: Service,
    pub method: String,
    pub path: String,
    pub key: Option<String>,
    pub recipient: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Intent {
    pub fn mentions(&self, text: &str) -> bool {
        mentions(&self.path, self.key.as_deref(), &self.body, text)
    }

    fn text_bytes(&self) -> usize {
        let headers = self.headers.iter().flat_map(|(name, value)| [name, value]);
        let rest = [&self.path, &self.body].into_iter().chain(&self.key).chain(&self.recipient);
        headers.chain(rest).map(String::len).sum()
    }
}

fn mentions(path: &str, key: Option<&str>, body: &str, text: &str) -> bool {
    key.is_some_and(|key| key.contains(text)) || path.contains(text) || body.contains(text)
}

/// Entries are shared, so that a reader copies pointers under the lock and does its work outside.
#[derive(Debug)]
pub struct Journal {
    entries: Vec<Arc<Entry>>,
    text_bytes: usize,
    serials: HashMap<Service, u64>,
    first_charges: HashMap<String, (u64, Arc<Entry>)>,
    followers: broadcast::Sender<Arc<Entry>>,
}

impl Journal {
    pub fn new(followers: broadcast::Sender<Arc<Entry>>) -> Self {
        Self {
            entries: Vec::new(),
            text_bytes: 0,
            serials: HashMap::new(),
            first_charges: HashMap::new(),
            followers,
        }
    }

    /// Adds an entry, which is all that "acting" means here. Returns the entry's serial, which counts from 1 within its
    /// service and is used in the answer's ids.
    pub fn record(&mut self, intent: Intent) -> u64 {
        self.text_bytes += intent.text_bytes();
        let serial = self.serials.entry(intent.service).or_default();
        *serial += 1;

        let entry = Arc::new(Entry {
            number: self.entries.len() as u64 + 1,
            at: Timestamp::now(),
            service: intent.service,
            method: intent.method,
            path: intent.path,
            key: intent.key,
            recipient: intent.recipient,
            headers: intent.headers,
            body: intent.body,
        });
        if let (Service::Shop, Some(key)) = (entry.service, &entry.key) {
            self.first_charges.entry(key.clone()).or_insert_with(|| (*serial, Arc::clone(&entry)));
        }
        // Sending fails if there is no follower, which is fine.
        let _ = self.followers.send(Arc::clone(&entry));
        self.entries.push(entry);
        *serial
    }

    /// The entries numbered above `number`.
    pub fn after(&self, number: usize) -> Vec<Arc<Entry>> {
        self.entries.get(number..).unwrap_or_default().to_vec()
    }

    /// The shop's first entry under `key`, with its serial.
    pub fn first_charge(&self, key: &str) -> Option<(u64, Arc<Entry>)> {
        self.first_charges.get(key).cloned()
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() >= MAX_RECORDS || self.text_bytes >= MAX_TEXT_BYTES
    }
}
