//! A request's *particulars*: digests that its record stores beside its id and its fingerprint.
//!
//! Particulars are not part of the record's id. A request that differs only in them is neither run nor replayed.
//!
//! Version 1: the version (1 byte), whether it came over TLS (1), then 12 bytes of each digest, in the
//! order of [`Part`]. A later version may add to the end.

use crate::model::digest::Digest;

const VERSION: u8 = 1;
const HEAD: usize = 2;
const PART: usize = 12;
const LEN: usize = HEAD + 4 * PART;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Part {
    /// The headers that may identify the caller.
    Headers,
    /// The requested host, and the API behind it.
    Site,
    /// The start of the path, if a nested router has stripped it.
    Mount,
    /// The method and the body, which a redirect keeps.
    Content,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Particulars([u8; LEN]);

impl Particulars {
    /// `parts` are in the order of [`Part`].
    pub fn new(is_secure: bool, parts: [Digest; 4]) -> Self {
        let mut bytes = [0; LEN];
        bytes[..HEAD].copy_from_slice(&[VERSION, is_secure.into()]);
        for (place, digest) in bytes[HEAD..].chunks_mut(PART).zip(parts) {
            place.copy_from_slice(&digest.0[1..=PART]);
        }
        Self(bytes)
    }

    pub fn decode(stored: &[u8]) -> Option<Self> {
        stored.first_chunk().filter(|bytes| bytes[0] == VERSION).copied().map(Self)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_secure(&self) -> bool {
        self.0[1] != 0
    }

    pub fn agree_on(&self, other: &Self, part: Part) -> bool {
        let start = HEAD + part as usize * PART;
        self.0[start..start + PART] == other.0[start..start + PART]
    }

    /// Whether both requests were sent to the same site and mount.
    pub fn share_destination(&self, other: &Self) -> bool {
        self.agree_on(other, Part::Site) && self.agree_on(other, Part::Mount)
    }
}

#[cfg(test)]
impl Particulars {
    pub fn of(headers: &str, site: &str) -> Self {
        Self::new(false, [headers, site, "", ""].map(|text| Digest::of(text, &[])))
    }
}
