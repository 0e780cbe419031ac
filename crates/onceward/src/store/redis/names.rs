//! The names of Redis keys. They are part of the stored format.
//!
//! Everything that one write touches shares one of 256 hash tags, and so one cluster node.

use crate::model::digest::Digest;
use crate::model::request::RequestId;
use crate::model::token::Token;

pub(super) const NEVER_SET: &str = "onceward:ping";
pub(super) const ALL_RECORDS: &str = "onceward:{??}:r:*";

/// The names that belong to one request key.
pub(super) struct Names {
    /// The start of the key's digest: its shard, then enough to find its records by.
    key: [u8; 4],
}

impl Names {
    pub fn of(key: &str) -> Self {
        let [_version, a, b, c, d, ..] = Digest::of("key", &[key.as_bytes()]).0;
        Self { key: [a, b, c, d] }
    }

    /// The record. It has no TTL while it could become unknown.
    pub fn record(&self, id: &RequestId) -> Vec<u8> {
        self.record_of(id, id.caller)
    }

    /// The record that `caller` has of the same key and scope.
    pub fn record_of(&self, id: &RequestId, caller: Digest) -> Vec<u8> {
        self.name(b'r', &identify("record", id, caller))
    }

    /// A pattern for this key's records, in every scope and of every caller. Other keys' records may match too.
    pub fn records(&self) -> Vec<u8> {
        [&self.name(b'r', &[])[..], b"*"].concat()
    }

    /// The twin, which names the record that has this key and fingerprint, whoever the caller is.
    pub fn twin(&self, id: &RequestId, fingerprint: Digest) -> Vec<u8> {
        self.name(b't', &identify("twin", id, fingerprint))
    }

    /// A marker that blocks a claim which arrives after its sender withdrew it.
    pub fn withdrawn(&self, token: Token) -> Vec<u8> {
        self.name(b'w', &token.0.to_be_bytes())
    }

    pub fn open(&self) -> Vec<u8> {
        open(self.key[0])
    }

    /// `onceward:{shard}:kind:key:rest`.
    fn name(&self, kind: u8, rest: &[u8]) -> Vec<u8> {
        let mut name = tagged(self.key[0]);
        name.extend([kind, b':']);
        push_hex(&mut name, &self.key[1..]);
        name.push(b':');
        push_hex(&mut name, rest);
        name
    }
}

/// A set of the shard's records that have started and have no answer.
pub(super) fn open(shard: u8) -> Vec<u8> {
    let mut name = tagged(shard);
    name.extend(b"open");
    name
}

pub(super) fn lock(name: Digest) -> String {
    format!("onceward:lock:{name}")
}

fn identify(purpose: &str, id: &RequestId, whose: Digest) -> [u8; 16] {
    let digest = Digest::of(purpose, &[id.key.as_bytes(), id.scope.as_bytes(), &whose.0]);
    std::array::from_fn(|index| digest.0[1 + index])
}

fn tagged(shard: u8) -> Vec<u8> {
    let mut name = Vec::with_capacity(64);
    name.extend(b"onceward:{");
    push_hex(&mut name, &[shard]);
    name.extend(b"}:");
    name
}

fn push_hex(name: &mut Vec<u8>, bytes: &[u8]) {
    let start = name.len();
    name.resize(start + 2 * bytes.len(), 0);
    hex::encode_to_slice(bytes, &mut name[start..]).expect("there are two digits for each byte");
}
