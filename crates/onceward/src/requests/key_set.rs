//! The keys that verify tokens.

use std::sync::Arc;

use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey};

use crate::error::{Error, Result};

/// Each key with its id, if it has one.
#[derive(Clone, Default)]
pub(super) struct KeySet(Arc<[(Option<String>, DecodingKey)]>);

impl KeySet {
    pub fn one(key: DecodingKey) -> Self {
        Self([(None, key)].into())
    }

    pub fn read(json: &[u8]) -> Result<Self> {
        Self::read_those(json, |_| true)
    }

    /// For a set that anyone may have read. A shared secret in it would let them sign.
    pub fn read_public(json: &[u8]) -> Result<Self> {
        Self::read_those(json, |key| !key.family().algorithms().contains(&Algorithm::HS256))
    }

    fn read_those(json: &[u8], is_wanted: fn(&DecodingKey) -> bool) -> Result<Self> {
        let set: JwkSet = serde_json::from_slice(json)
            .map_err(|error| Error::invalid(format_args!("it is not a JSON Web Key Set: {error}")))?;
        let keys = set.keys.iter().filter_map(|key| {
            Some((key.common.key_id.clone(), DecodingKey::from_jwk(key).ok().filter(is_wanted)?))
        });
        let usable = Some(Self(keys.collect())).filter(|set| !set.0.is_empty());
        usable.ok_or_else(|| Error::invalid("the key set has no usable key"))
    }

    /// The keys that a token with this key id may be signed with.
    pub fn named(&self, wanted: Option<&str>) -> impl Iterator<Item = &DecodingKey> {
        let named =
            self.0.iter().filter(move |(id, _)| id.is_none() || wanted.is_none() || id.as_deref() == wanted);
        named.map(|(_, key)| key)
    }
}
