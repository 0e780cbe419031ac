//! Fencing tokens.

/// Names one claim. It is made before the claim is written, so a write whose reply was lost can be recognised and
/// repeated, and a write from a holder that has been replaced can be ignored.
///
/// Tokens are only ever compared on one record, for which 64 random bits are plenty.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Token(pub i64);

impl Token {
    pub fn random() -> Self {
        Self(rand::random())
    }
}
