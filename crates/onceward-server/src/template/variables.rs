//! `${NAME}` that stays unexpanded while a template is rendered and stored, so its value is never stored.
//!
//! The name is marked by a NUL on each side. No payload, event id or recipient can hold a NUL, so none can refer to a
//! variable.

pub const MARK: char = '\0';

/// Marks each variable that `is_set`, outside the template's tags. The config parser handles the other variables.
pub fn defer(mut source: &str, is_set: &dyn Fn(&str) -> bool) -> String {
    let mut marked = String::new();
    while let Some(first) = source.chars().next() {
        let variable = source.strip_prefix("${").and_then(|rest| rest.split_once('}'));
        if let Some((name, rest)) = variable.filter(|(name, _)| is_name(name) && is_set(name))
            && !marked.ends_with('$')
        {
            marked += &format!("{MARK}{name}{MARK}");
            source = rest;
            continue;
        }
        let tag = [("{{", "}}"), ("{%", "%}")].into_iter().find(|(open, _)| source.starts_with(open));
        let length = tag.and_then(|(_, close)| source.find(close)).unwrap_or(first.len_utf8());
        marked += &source[..length];
        source = &source[length..];
    }
    marked
}

pub fn is_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub fn names(marked: &str) -> impl Iterator<Item = &str> {
    marked.split(MARK).skip(1).step_by(2)
}

/// The text with each name replaced by what `value` gives for it.
pub fn fill<E>(marked: &str, value: impl Fn(&str) -> Result<String, E>) -> Result<String, E> {
    let piece =
        |(index, piece): (usize, &str)| if index % 2 == 0 { Ok(piece.to_owned()) } else { value(piece) };
    marked.split(MARK).enumerate().map(piece).collect()
}

/// The text as it was written in the config.
pub fn shown(marked: &str) -> String {
    let Ok(shown) = fill(marked, |name| Ok::<_, std::convert::Infallible>(format!("${{{name}}}")));
    shown
}

/// Restores the marks that percent-encoding has escaped.
pub fn marked_url(encoded: &str) -> String {
    encoded.replace("%00", "\0")
}

/// Restores the marks that JSON has escaped.
pub fn marked_json(json: &str) -> String {
    json.split(r"\\").map(|piece| piece.replace(r"\u0000", "\0")).collect::<Vec<_>>().join(r"\\")
}
