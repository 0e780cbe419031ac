//! Optional settings in a chain of builder calls.

pub trait WithOptional: Sized {
    /// Calls `apply` with the setting, if the setting is given.
    fn with_optional<T>(self, setting: Option<T>, apply: impl FnOnce(Self, T) -> Self) -> Self {
        match setting {
            Some(setting) => apply(self, setting),
            None => self,
        }
    }
}

impl<Builder> WithOptional for Builder {}
