//! The values that go into a request at each send, and must stay out of all that is stored.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use percent_encoding::utf8_percent_encode;

use crate::config::values::Secret;
use crate::template::variables::MARK;
use crate::template::{ALL_BUT_UNRESERVED, Template, variables};

/// A shorter value would be found by chance in answers that do not echo it.
const SHORTEST_HIDDEN: usize = 8;

/// The environment variables that one effect type's templates name.
pub struct Variables(BTreeMap<String, Secret>);

impl Variables {
    pub fn of<'a>(templates: impl Iterator<Item = &'a Template>) -> Self {
        let read = |name: &str| Some((name.to_owned(), std::env::var(name).ok()?.as_str().into()));
        Self(templates.flat_map(Template::variables).filter_map(read).collect())
    }

    /// Rendered text with today's values in it, each passed through `escape`.
    pub fn fill(&self, marked: &str, escape: impl Fn(&str) -> String) -> Result<String> {
        variables::fill(marked, |name| {
            let value =
                self.0.get(name).with_context(|| format!("the config no longer names ${{{name}}}"))?;
            Ok(escape(value.expose()))
        })
    }

    /// The values of the variables that any of these rendered texts name.
    pub fn used_in<'a>(&'a self, marked: &'a [&String]) -> impl Iterator<Item = &'a str> {
        let used = self.0.iter().filter(|(name, _)| {
            let mark = format!("{MARK}{name}{MARK}");
            marked.iter().any(|text| text.contains(&mark))
        });
        used.map(|(_, value)| value.expose())
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(Secret::expose)
    }
}

pub fn url_escaped(text: &str) -> String {
    utf8_percent_encode(text, ALL_BUT_UNRESERVED).to_string()
}

pub fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

pub fn html_escaped(text: &str) -> String {
    minijinja::HtmlEscape(text).to_string()
}

/// A provider's answer, with the secrets that it echoed redacted.
pub fn redacted<'a>(said: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    // A credential such as "Token abc" may be echoed without its first word.
    let secrets =
        secrets.into_iter().flat_map(|secret| [secret, secret.rsplit(' ').next().unwrap_or(secret)]);
    let secrets = secrets.filter(|secret| secret.len() >= SHORTEST_HIDDEN);
    let spellings = secrets.flat_map(|secret| {
        [
            secret.to_owned(),
            url_escaped(secret),
            json_escaped(secret),
            json_escaped(secret).replace('/', r"\/"),
        ]
    });
    spellings.fold(said.to_owned(), |said, secret| said.replace(&secret, &mask(&secret)))
}

/// A secret of only digits may be a JSON number, so it is masked with digits to keep the JSON valid.
fn mask(secret: &str) -> String {
    if secret.bytes().all(|byte| byte.is_ascii_digit()) {
        "9".repeat(secret.len())
    } else {
        "[redacted]".to_owned()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn hides_each_spelling_and_keeps_json_whole() {
        let said = r#"{"a":"sk\/abcdefghij","b":"tok_12345678","merchant":12345678901}"#;
        let kept = super::redacted(said, ["sk/abcdefghij", "Token tok_12345678", "12345678901"]);
        assert_eq!(kept, r#"{"a":"[redacted]","b":"[redacted]","merchant":99999999999}"#);
    }
}
