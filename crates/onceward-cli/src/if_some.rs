//! Optional settings in a builder's chain.

pub trait IfSome: Sized {
    /// Applies `setting` if it is given.
    fn if_some<T>(self, setting: Option<T>, apply: impl FnOnce(Self, T) -> Self) -> Self {
        match setting {
            Some(setting) => apply(self, setting),
            None => self,
        }
    }
}

impl<Builder> IfSome for Builder {}
