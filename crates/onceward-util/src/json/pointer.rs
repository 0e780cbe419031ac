//! RFC 6901 pointers.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

/// The value at `pointer` in `text`, as written. `None` if there is none, or `text` is not JSON.
pub fn at_pointer<'a>(text: &'a [u8], pointer: &str) -> Option<&'a RawValue> {
    within(serde_json::from_slice(text).ok()?, pointer)
}

/// Like [`at_pointer`], for JSON that is known to be valid. If two members have the same name, the last wins.
pub fn within<'a>(root: &'a RawValue, pointer: &str) -> Option<&'a RawValue> {
    pointer.split('/').skip(1).try_fold(root, |value, step| {
        if value.get().starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(value.get()).ok()?;
            return items.get(step.parse::<usize>().ok()?).copied();
        }
        serde_json::from_str::<BTreeMap<String, &RawValue>>(value.get()).ok()?.remove(&member_name(step))
    })
}

/// The name that one step of a pointer stands for.
pub fn member_name(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

/// A string's contents or a number's digits.
pub fn scalar_text(value: &RawValue) -> Option<String> {
    match value.get().as_bytes().first()? {
        b'-' | b'0'..=b'9' => Some(value.get().to_owned()),
        _ => serde_json::from_str(value.get()).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_pointers() {
        let text = br#"{"a/b":[{"id":123456789012345678901234567890}]}"#;
        let id = at_pointer(text, "/a~1b/0/id").and_then(scalar_text);
        assert_eq!(id.unwrap(), "123456789012345678901234567890");
        assert!(at_pointer(text, "/a~1b/1").is_none());
    }
}
