//! The stores whose records depend on names.

use onceward::admin::Admin;
use onceward::{Database, KeyStore};

/// Where to check whether any record depends on a name.
#[derive(Debug)]
pub struct Stores {
    pub database: Admin,
    /// With the gateway's key store, which may be Redis.
    pub(super) with_keys: Admin,
    pub(super) keys: KeyStore,
}

impl Stores {
    pub fn new(db: &Database, keys: KeyStore, dry_run: bool) -> Self {
        let with_keys = Admin::new(db).key_store(keys.clone());
        Self { database: Admin::new(db).dry_run(dry_run), with_keys, keys }
    }
}
