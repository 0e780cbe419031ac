//! The names of Redis keys. They are part of the stored format.
//!
//! Everything that one script touches shares one of 256 hash tags, and so one cluster node.

use crate::model::digest::Digest;
use crate::model::request::RequestId;
use crate::model::token::Token;

pub(super) const ALL_RECORDS: &str = "onceward:{??}:record:*";

pub(super) struct Names {
    shard: u8,
    key: Digest,
}

impl Names {
    pub fn of(key: &str) -> Self {
        let key = Digest::of("key", &[key.as_bytes()]);
        Self { shard: key.0[1], key }
    }

    /// A hash with the record's fields. It has no TTL while it could become unknown.
    pub fn record(&self, id: &RequestId) -> String {
        self.name("record", Digest::of("record", &[id.scope.as_bytes(), &id.caller.0]))
    }

    /// A pattern for this key's records, in every scope and of every caller.
    pub fn records(&self) -> String {
        self.name("record", "*")
    }

    /// Names the record that has this key and fingerprint, whoever the caller is.
    pub fn twin(&self, id: &RequestId, fingerprint: Digest) -> String {
        self.name("twin", Digest::of("twin", &[id.scope.as_bytes(), &fingerprint.0]))
    }

    /// Turns away a claim that arrives after its maker gave up on it.
    pub fn withdrawn(&self, token: Token) -> String {
        self.name("withdrawn", token.0)
    }

    pub fn open(&self) -> String {
        open(self.shard)
    }

    fn name(&self, kind: &str, rest: impl std::fmt::Display) -> String {
        format!("onceward:{{{:02x}}}:{kind}:{}:{rest}", self.shard, self.key)
    }
}

/// A set of the shard's records that have started and have no answer.
pub(super) fn open(shard: u8) -> String {
    format!("onceward:{{{shard:02x}}}:open")
}

pub(super) fn lock(name: Digest) -> String {
    format!("onceward:lock:{name}")
}
