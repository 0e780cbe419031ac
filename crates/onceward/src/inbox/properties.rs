//! Event ids: how they are stored, and that different ids stay different.

use proptest::prelude::*;

use crate::model::event_id::{of_effects, of_mark};
use crate::model::properties::seeded;
use crate::model::text::MAX_EVENT_ID;
use crate::model::time::Time;

#[test]
fn stored_format_of_event_ids() {
    assert_eq!(of_effects("shop", "1001", Some(Time(1_700_000_000_000))), "shop.1001@1700000000000");
    assert_eq!(of_mark(&"a".repeat(500)).unwrap(), "a".repeat(500));
    assert_eq!(
        of_mark(&"a".repeat(501)).unwrap(),
        "a".repeat(400) + "...016ba1bfbe77dec87c43a8a8bb4590f423f7676e8a"
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn ids_that_differ_only_at_the_end_stay_apart(
        start in "a{0,3}",
        length in 120..200usize,
        ends in ["[aé]{0,2}", "[aé]{0,2}"],
        prefixes in ["[pq]{1,2}", "[pq]{1,2}"],
    ) {
        let ids = ends.clone().map(|end| format!("{start}{}{end}", "김".repeat(length)));
        let marks = ids.each_ref().map(|id| of_mark(id).unwrap());
        prop_assert_eq!(marks[0] == marks[1], ends[0] == ends[1]);

        let of_effects = [0, 1].map(|side| of_effects(&prefixes[side], &marks[side], Some(Time(1))));
        prop_assert_eq!(of_effects[0] == of_effects[1], ends[0] == ends[1] && prefixes[0] == prefixes[1]);
        prop_assert!(marks.iter().chain(&of_effects).all(|id| id.len() <= MAX_EVENT_ID));
    }
}
