//! How many connections a process may have, and what for.

use url::Url;

use crate::error::{Error, Result};

/// The parameter of the URL that limits a process's connections.
const SIZE_PARAMETER: &str = "pool_size";
/// Two for Onceward's own work, so that a group commit does not hold up the rest, and one for users' handlers.
const LEAST_SIZE: u32 = 3;
const USUAL_SIZE: u32 = 24;

#[derive(Clone, Copy)]
pub(in crate::store) struct Sizes {
    pub own: u32,
    pub handlers: u32,
}

impl Sizes {
    fn of(total: u32) -> Self {
        let own = (total / 3).max(LEAST_SIZE - 1);
        Self { own, handlers: total - own }
    }

    /// Beside a user's own pool, which has this many connections.
    #[cfg(feature = "sqlx09")]
    pub fn beside(handlers: u32) -> Self {
        Self { handlers, ..Self::of(USUAL_SIZE) }
    }

    /// A quarter, so that three nodes at their busiest leave room for `status` and for the application.
    pub fn for_server(max_connections: u32) -> Self {
        Self::of((max_connections / 4).clamp(LEAST_SIZE, USUAL_SIZE))
    }

    /// Takes the parameter out of `url`, since a driver would not know it.
    pub fn take_from(url: &mut Url) -> Result<Option<Self>> {
        let (sizes, others): (Vec<_>, Vec<_>) =
            url.query_pairs().into_owned().partition(|(name, _)| name == SIZE_PARAMETER);
        url.query_pairs_mut().clear().extend_pairs(others);
        let sizes = sizes.last().map(|(_, size)| {
            let size = size.parse().ok().filter(|size| (LEAST_SIZE..=1000).contains(size));
            size.map(Self::of).ok_or_else(|| {
                Error::invalid(format_args!("{SIZE_PARAMETER} must be from {LEAST_SIZE} to 1000"))
            })
        });
        sizes.transpose()
    }
}
