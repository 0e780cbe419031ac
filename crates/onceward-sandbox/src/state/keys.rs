//! The providers' memory of keys.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use sha2::{Digest as _, Sha256};

use super::limits::MAX_RECORDS;
use crate::answer::Answer;

pub type Digest = [u8; 32];

/// Hashes each part with its length, so that `["ab", "c"]` and `["a", "bc"]` differ.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Digest {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_ref().len().to_be_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// What is known about one key.
#[derive(Debug)]
pub enum Slot {
    /// The first call is still under way. Other calls get `refusal`.
    InFlight {
        fingerprint: Digest,
        refusal: Answer,
    },
    Answered {
        fingerprint: Digest,
        answer: Answer,
        at: Instant,
        retention: Duration,
    },
}

impl Slot {
    pub fn fingerprint(&self) -> &Digest {
        let (Self::InFlight { fingerprint, .. } | Self::Answered { fingerprint, .. }) = self;
        fingerprint
    }

    fn is_forgotten(&self) -> bool {
        matches!(self, Self::Answered { at, retention, .. } if at.elapsed() >= *retention)
    }
}

/// Forgotten keys are not swept: nearly every one has a journal entry, which stays in any case.
#[derive(Debug, Default)]
pub struct Keys(HashMap<Digest, Slot>);

impl Keys {
    pub fn get(&self, id: &Digest) -> Option<&Slot> {
        self.0.get(id).filter(|slot| !slot.is_forgotten())
    }

    /// Takes the key if it is free, and returns whether it was.
    pub fn claim(&mut self, id: Digest, slot: Slot) -> bool {
        let is_free = self.get(&id).is_none();
        if is_free {
            self.0.insert(id, slot);
        }
        is_free
    }

    pub fn release(&mut self, id: &Digest) {
        self.0.remove(id);
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MAX_RECORDS
    }
}
