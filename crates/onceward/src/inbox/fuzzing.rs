//! The fuzz target for event ids.

use crate::model::event_id;
use crate::model::text;

pub fn event_id(data: &[u8]) {
    let long = String::from_utf8_lossy(data).repeat(32);
    let Ok(mark) = event_id::of_mark(&long) else { return };
    assert_ne!(mark, event_id::of_mark(&format!("{long}a")).unwrap());
    text::check("event id", &event_id::of_effects("shop", &mark, None), text::MAX_EVENT_ID).unwrap();
}
