//! Reading TOML, with the values of `${NAME}` and with errors that show their line.

use std::ops::Range;

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::template::fits_a_double;
use crate::template::variables::is_name;

type Variables<'a> = &'a dyn Fn(&str) -> Result<String>;

const SHORTEST_SECRET: usize = 6;

struct Mistake {
    message: String,
    span: Option<Range<usize>>,
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self { message: error.message().to_owned(), span: error.span() }
    }
}

/// `select` may remove settings. Their variables are then not needed.
pub fn toml<T: DeserializeOwned>(
    name: &str,
    text: &str,
    select: impl Fn(&mut DeTable<'_>),
    variable: impl Fn(&str) -> Result<String>,
) -> Result<T> {
    let parse = || -> Result<T, Mistake> {
        let mut table = DeTable::parse(text)?;
        select(table.get_mut());
        super::effects::defer_variables(table.get_mut(), &|name| variable(name).is_ok());
        // Variables are expanded after parsing, so that a variable's value can never be read as TOML.
        table.get_mut().iter_mut().try_for_each(|(_, value)| fill(value, &variable))?;
        Ok(T::deserialize(Deserializer::from(table))?)
    };
    parse().map_err(|Mistake { message, span }| {
        let message = reworded(&with_names(message, text, &variable));
        let Some(before) = span.and_then(|span| text.get(..span.start)) else {
            return anyhow!("{name}: {message}");
        };
        let number = before.matches('\n').count() + 1;
        let line = text.lines().nth(number - 1).unwrap_or_default();
        let hint = hint(line, &message).map(|hint| format!("; {hint}")).unwrap_or_default();
        let line = without_secrets(line.split('\r').next().unwrap_or_default());
        anyhow!("{name}, line {number}: {message}{hint}\n  {number} | {line}")
    })
}

fn fill(value: &mut Spanned<DeValue<'_>>, variable: Variables<'_>) -> Result<(), Mistake> {
    let span = Some(value.span());
    match value.get_mut() {
        DeValue::String(text) => {
            *text = expand(text, variable).map_err(|message| Mistake { message, span })?.into()
        }
        DeValue::Float(number) if !fits_a_double(number.as_str()) => {
            let message =
                format!("{number} cannot be kept exactly as a TOML number; write \"{{{{ {number} }}}}\"");
            return Err(Mistake { message, span });
        }
        DeValue::Array(items) => items.iter_mut().try_for_each(|item| fill(item, variable))?,
        DeValue::Table(table) => table.iter_mut().try_for_each(|(_, member)| fill(member, variable))?,
        _ => {}
    }
    Ok(())
}

/// `$${NAME}` is the text `${NAME}`, and `${{ … }}` is a dollar sign before a template.
fn expand(mut text: &str, variable: Variables<'_>) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once("${") {
        expanded += before;
        text = after;
        match after.split_once('}').filter(|(name, _)| is_name(name)) {
            Some(_) if before.ends_with('$') => expanded += "{",
            Some((name, rest)) => {
                expanded += &variable(name).map_err(|error| format!("{error:#}"))?;
                text = rest;
            }
            None if after.starts_with(['{', '%']) => expanded += "${",
            None => {
                return Err(
                    "write a variable as ${NAME}, with only letters, digits and underscores".to_owned()
                );
            }
        }
    }
    Ok(expanded + text)
}

/// Replaces each variable's value in `message` with `${NAME}`, because the value may be a secret.
fn with_names(mut message: String, text: &str, variable: Variables<'_>) -> String {
    let names = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    for name in names.filter(|name| is_name(name)) {
        // A short value is no secret, and would be found inside the message's own words.
        if let Some(value) = variable(name).ok().filter(|value| value.len() >= SHORTEST_SECRET) {
            let shown = format!("${{{name}}}");
            message = message.replace(&value.escape_debug().to_string(), &shown).replace(&value, &shown);
        }
    }
    message
}

/// Rewords serde's message in the config's terms. For a likely typo, it suggests one name and does not list them all.
fn reworded(message: &str) -> String {
    let message = message.trim().replacen("unknown field", "unknown setting", 1);
    let message = message.replacen("missing field", "missing setting", 1).replacen(
        "unknown variant",
        "unknown choice",
        1,
    );
    let message = match message.split_once("expected struct ") {
        Some((start, _)) => format!("{start}expected a table, as in {{ name = \"value\" }}"),
        None => message,
    };
    let mut quoted = message.split('`').skip(1).step_by(2);
    let (Some((what, _)), Some(given)) = (message.split_once(", expected"), quoted.next()) else {
        return message;
    };
    let likeness = |known: &&str| (strsim::jaro_winkler(&given.to_lowercase(), known) * 100.0) as u32;
    match quoted.max_by_key(likeness).filter(|known| what.starts_with("unknown") && likeness(known) >= 85) {
        Some(meant) => format!("{what}; did you mean `{meant}`?"),
        None => message,
    }
}

/// Advice on damage that is hard to see, which an editor or a chat window may have done to the line.
fn hint(line: &str, message: &str) -> Option<&'static str> {
    if line.contains('\r') {
        Some("save the file with LF or CRLF line ends")
    } else if line.contains(['\u{a0}', '\u{202f}', '\u{3000}', '\u{200b}', '\u{feff}']) {
        Some("the line has a non-breaking, wide or invisible space")
    } else if line.contains(['“', '”', '‘', '’']) && message.contains("quoted") {
        Some("use straight quotes, not curly ones")
    } else if line.contains('\\') && (message.contains("escape") || message.contains("unicode")) {
        Some("put text with backslashes in single quotes")
    } else {
        None
    }
}

/// Cuts the line off before its value, if the value may be a credential.
fn without_secrets(line: &str) -> String {
    let lower = line.to_ascii_lowercase();
    // The setting's own name may be the typo, so these include word stems and the tables that hold secrets.
    let words = ["secr", "pass", "token", "auth", "bearer", "api-key", "api_key", "jwt", "verify", "headers"];
    let sensitive =
        words.iter().any(|word| lower.contains(word)) || (line.contains("://") && line.contains('@'));
    match line.split_once(['"', '\'']) {
        Some((start, _)) if sensitive => format!("{start}…"),
        _ => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_a_variable_and_not_its_value() {
        for text in
            ["[admin]\ntokens = [\"${KEY}\"]", "[providers.p]\nauth = \"${KEY}\"", "lease = \"${KEY}\""]
        {
            let error = toml::<crate::config::Config>("f", text, |_| (), |_| Ok("sk_live_\"1".to_owned()))
                .unwrap_err()
                .to_string();
            assert!(error.contains("${KEY}") && !error.contains("sk_live"), "{error}");
        }
    }

    #[test]
    fn expands_variables() {
        let variable = |name: &str| (name == "A").then(|| "${B}\"".to_owned()).ok_or(anyhow!("no {name}"));
        for (text, expected) in [
            ("x${A}y", Ok("x${B}\"y")),
            ("$${A}", Ok("${A}")),
            ("${{ price }}", Ok("${{ price }}")),
            ("${B}", Err("no B")),
        ] {
            assert_eq!(expand(text, &variable).as_deref().map_err(String::as_str), expected);
        }
        assert!(expand("${A:-default}", &variable).is_err());
    }
}
