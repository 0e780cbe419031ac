//! Digests that are stored. Changing how one is made changes the stored format.

use std::fmt;

use sha2::{Digest as _, Sha256};

const VERSION: u8 = 1;

/// A version byte and the first 160 bits of a SHA-256.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct Digest(pub [u8; 21]);

impl Digest {
    /// The digest of a sequence of fields. `purpose` keeps digests of different things apart.
    pub fn of(purpose: &str, fields: &[&[u8]]) -> Self {
        let mut fielded = Fields::default();
        fielded.push(purpose);
        fields.iter().for_each(|field| fielded.push(field));
        fielded.finish()
    }

    /// Digests of different versions may differ even for the same input.
    pub fn version(self) -> u8 {
        self.0[0]
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [0; 42];
        hex::encode_to_slice(self.0, &mut digits).map_err(|_| fmt::Error)?;
        f.write_str(&String::from_utf8_lossy(&digits))
    }
}

/// Hashes each field with a length prefix, so that no two sequences give the same input.
#[derive(Default)]
pub(crate) struct Fields(Sha256);

impl Fields {
    pub fn push(&mut self, field: impl AsRef<[u8]>) {
        let field = field.as_ref();
        self.0.update((field.len() as u64).to_be_bytes());
        self.0.update(field);
    }

    pub fn finish(self) -> Digest {
        let mut digest = [VERSION; 21];
        digest[1..].copy_from_slice(&self.0.finalize()[..20]);
        Digest(digest)
    }
}
