//! The names that consumers have in the database.

use std::collections::BTreeMap;

/// For each consumer that was renamed, the name that its marks are stored under.
#[derive(Debug, Default)]
pub struct StoredNames(pub(crate) BTreeMap<String, String>);

impl StoredNames {
    pub fn of<'a>(&'a self, consumer: &'a str) -> &'a str {
        self.0.get(consumer).map_or(consumer, String::as_str)
    }
}
