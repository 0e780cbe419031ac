//! Effect keys. Providers remember these, so their format can never change.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'@').remove(b'-');

fn part(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}

/// `type:event_id[:recipient]`.
pub(crate) fn effect_key(kind: &str, event_id: &str, recipient: &str) -> String {
    match recipient {
        "" => format!("{}:{}", part(kind), part(event_id)),
        _ => format!("{}:{}:{}", part(kind), part(event_id), part(recipient)),
    }
}

/// `[namespace:]key[~generation]`. A `~` in a part is escaped, so no key can look like it has a generation suffix.
pub(crate) fn provider_key(namespace: Option<&str>, key: &str, generation: u32) -> String {
    let prefix = namespace.map(|name| format!("{}:", part(name))).unwrap_or_default();
    match generation {
        1 => format!("{prefix}{key}"),
        _ => format!("{prefix}{key}~{generation}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_keys() {
        assert_eq!(effect_key("point", "evt-1", ""), "point:evt-1");
        assert_eq!(effect_key("email.paid", "a:b~2", "김@x"), "email.paid:a%3Ab%7E2:%EA%B9%80@x");
        assert_eq!(provider_key(None, "point:evt-1", 1), "point:evt-1");
        assert_eq!(provider_key(Some("shop"), "point:evt-1", 2), "shop:point:evt-1~2");
    }
}
