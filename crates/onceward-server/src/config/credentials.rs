//! Finding credentials that are written into the config, and not named as `${NAME}`.
//!
//! A header that may hold a credential is left out of the stored request (see `providers/withheld.rs`). A path or a
//! body must be stored byte for byte, so a credential there is an error in the config.

use anyhow::{Context, Result, ensure};

use crate::styles::placement::Header;
use crate::template::variables::MARK;
use crate::template::{Shape, Template};

/// Words in the names of credentials, with their punctuation taken out.
const SECRET_WORDS: [&str; 12] = [
    "secret",
    "secretkey",
    "auth",
    "authkey",
    "pwd",
    "password",
    "passwd",
    "token",
    "apikey",
    "accesskey",
    "privatekey",
    "credential",
];
/// Further words that suggest a credential, but only in a header's name.
const SECRET_HEADER_WORDS: [&str; 7] = ["cookie", "key", "pass", "session", "signature", "jwt", "assertion"];
/// The endings of the names of headers that hold no credential, whatever their values look like.
const PLAIN_HEADERS: [&str; 14] = [
    "accept",
    "content-type",
    "cache-control",
    "prefer",
    "user-agent",
    "-encoding",
    "-language",
    "-version",
    "-auth-method",
    "x-amz-target",
    "soapaction",
    "stripe-account",
    "stripe-context",
    "list-id",
];
const SHORTEST_TOKEN: usize = 8;
const SHORTEST_TOKEN_OF_LETTERS: usize = 16;

/// The parts of a header's template that may be a credential.
pub fn in_header<'a>(name: &Header, template: &'a Template) -> Vec<&'a str> {
    let (source, is_secret) = (template.source(), names_a_secret(name));
    let (text, tags) = parts(source);
    let is_constant = template.names().is_empty() && !source.contains(MARK);
    let whole = (is_secret && is_constant).then_some(source);
    let pieces = text.into_iter().chain(quoted(&tags).filter(|_| is_secret));
    let tokens = pieces.flat_map(words).filter(|word| !is_plain(name) && looks_like_a_token(word));
    whole.into_iter().chain(tokens).collect()
}

/// Fails if a parameter of `path` or a member of `body` is a credential by both its name and its value.
pub fn forbid_in(path: Option<&Template>, body: Option<&Shape>) -> Result<()> {
    let query = path.and_then(|path| path.source().split_once('?')).map_or("", |(_, query)| query);
    for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
        // Google's and Azure's names for a credential in a URL.
        let is_short_name =
            matches!(name, "key" | "code" | "sig") && value.len() >= SHORTEST_TOKEN_OF_LETTERS;
        forbid_value(name, value, is_short_name).context("path")?;
    }
    body.map_or(Ok(()), |body| forbid_in_shape("", body).context("body"))
}

fn forbid_in_shape(name: &str, shape: &Shape) -> Result<()> {
    match shape {
        Shape::Template(template) => forbid_value(name, template.source(), false),
        Shape::List(items) => items.iter().try_for_each(|item| forbid_in_shape(name, item)),
        Shape::Table(members) => members.iter().try_for_each(|(name, member)| forbid_in_shape(name, member)),
        Shape::Fixed(_) => Ok(()),
    }
}

fn forbid_value(name: &str, value: &str, is_secret: bool) -> Result<()> {
    let bare = bare(name);
    let is_secret = is_secret || SECRET_WORDS.iter().any(|word| bare.ends_with(word));
    ensure!(
        !(is_secret && !value.contains(['{', MARK]) && looks_like_a_token(value)),
        "{name} looks like a credential, and would be stored with every effect; write it as ${{NAME}} and set \
         that variable, or as {{{{ '…' }}}} if it is no secret"
    );
    Ok(())
}

fn bare(name: &str) -> String {
    name.to_ascii_lowercase().replace(['-', '_'], "")
}

fn is_plain(name: &Header) -> bool {
    PLAIN_HEADERS.iter().any(|ending| name.0.ends_with(ending))
}

pub fn names_a_secret(name: &Header) -> bool {
    let bare = bare(&name.0);
    !is_plain(name) && SECRET_WORDS.iter().chain(&SECRET_HEADER_WORDS).any(|word| bare.contains(word))
}

/// An ordinary word must not count as a token, because it would then be redacted wherever an answer has it.
fn looks_like_a_token(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric());
    let is_word = word.chars().skip(1).all(char::is_lowercase) || word.chars().all(char::is_uppercase);
    word.len() >= if is_word { SHORTEST_TOKEN_OF_LETTERS } else { SHORTEST_TOKEN }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',', ';', '"', '=']).filter(|word| !word.is_empty())
}

/// A template's own text without its variables, and the insides of its tags.
fn parts(mut source: &str) -> (Vec<&str>, Vec<&str>) {
    let (mut text, mut tags) = (Vec::new(), Vec::new());
    while !source.is_empty() {
        let tag = |(open, close)| Some((source.find(open)?, close));
        let first = [("{{", "}}"), ("{%", "%}")].into_iter().filter_map(tag).min();
        let (before, rest) = source.split_at(first.map_or(source.len(), |(at, _)| at));
        let (inside, after) = first.and_then(|(_, close)| rest.split_once(close)).unwrap_or((rest, ""));
        text.extend(before.split(MARK).step_by(2));
        tags.push(inside);
        source = after;
    }
    (text, tags)
}

fn quoted<'a>(tags: &[&'a str]) -> impl Iterator<Item = &'a str> {
    tags.iter().flat_map(|tag| tag.split(['\'', '"']).skip(1).step_by(2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_may_be_a_credential_and_leaves_ordinary_values() {
        for (name, source, expected) in [
            ("authorization", "Bearer abc", &["Bearer abc"][..]),
            ("x-functions-key", "hunter", &["hunter"]),
            ("x-shop", "id=7; k=3f9a1c77e2", &["3f9a1c77e2"]),
            ("x-shop", "{{ payload.shop }}:sk_live_1234", &[":sk_live_1234"]),
            ("x-api-key", "{{ 'sk_live_1234' if payload.live else 'none' }}", &["sk_live_1234"]),
            ("authorization", "Bearer \0TOKEN_OF_THE_SHOP\0", &[]),
            ("x-partition-key", "member-{{ payload.member }}", &[]),
            ("x-environment", "production", &[]),
            ("x-shop", "{{ 'shop-10042' }}", &[]),
            ("stripe-version", "2024-06-20", &[]),
            ("content-type", "application/x-amz-json-1.0", &[]),
        ] {
            let template = source.parse().unwrap();
            let mut found = in_header(&name.parse().unwrap(), &template);
            found.dedup();
            assert_eq!(found, expected, "{name}: {source}");
        }
    }
}
