//! A store's URL never shows its password, whatever that is made of.

use proptest::prelude::*;

use super::url::redacted;
use crate::model::properties::seeded;

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_part_of_a_password_is_shown(password in "(X|[:/@?#&= ]|://){1,8}", place in "db(:5432)?(,db2)?(/shop)?") {
        for url in [
            format!("postgres://app:{password}@{place}"),
            format!("redis://:{password}@{place}?sentinel_password={password}"),
            format!("postgres://{place}?password={password}"),
        ] {
            prop_assert!(!redacted(&url).contains('X'), "{url} is shown as {}", redacted(&url));
        }
    }
}
