//! Stores that earlier versions filled, which this one must open and carry on from.
//!
//! `scripts/freeze-formats` makes them, and `scripts/formats/history.py` says what is in them.

mod carry_on;
mod fixture;
mod newer;
mod upgrade;

use sha2::{Digest, Sha256};

use crate::support::{Store, World};

#[tokio::test]
async fn a_released_migration_never_changes() {
    let world = World::new(Store::Sqlite).await;
    for folder in fixture::versions() {
        for (url, released) in fixture::read_json(&folder.join("migrations.json")).as_object().unwrap() {
            let today = world.json(&["migrate", "--print", "--database", url]).await;
            assert!(released[0].is_string());
            for (index, checksum) in released.as_array().unwrap().iter().enumerate() {
                let today = hex::encode(Sha256::digest(today[index]["sql"].as_str().unwrap()));
                assert_eq!(*checksum, today, "migration {} for {url} has changed; add a new one", index + 1);
            }
        }
    }
}
