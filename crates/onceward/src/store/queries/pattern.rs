//! Patterns for `LIKE … ESCAPE '\'`.

use crate::model::records::ANY_TEXT;

/// Matches what contains `text`, in which [`ANY_TEXT`] is the only wildcard.
pub(super) fn containing(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
    format!("%{}%", escaped.replace(ANY_TEXT, "%"))
}
