//! Serializing a body differently keeps its fingerprint, and changing any value does not.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::*;

const JSON: &str = "application/json";

fn print(method: &str, uri: &str, media_type: &str, body: impl Into<Bytes>) -> Digest {
    of(&Request::builder()
        .method(method)
        .uri(uri)
        .header(CONTENT_TYPE, media_type)
        .body(body.into())
        .unwrap())
}

fn body(media_type: &str, body: impl Into<Bytes>) -> Digest {
    print("POST", "/", media_type, body)
}

#[derive(Clone, Debug, PartialEq)]
enum Json {
    /// A number, a boolean or null, as written.
    Literal(String),
    Text(String),
    List(Vec<Json>),
    Object(BTreeMap<String, Json>),
}

fn leaf() -> impl Strategy<Value = Json> {
    prop_oneof![
        r"null|true|false|-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?".prop_map(Json::Literal),
        "(?s).{0,6}".prop_map(Json::Text)
    ]
}

fn json() -> impl Strategy<Value = Json> {
    leaf().prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 1..4).prop_map(Json::List),
            btree_map(".{0,3}", inner, 1..4).prop_map(Json::Object)
        ]
    })
}

impl Json {
    /// Writes the value with members in any order, any white space, and any character escaped or not.
    fn spell(&self, rng: &mut StdRng) -> String {
        let written = match self {
            Self::Literal(literal) => literal.clone(),
            Self::Text(text) => {
                let spell = |c: char| match c < ' ' || "\"\\".contains(c) || rng.random() {
                    true => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect(),
                    false => c.to_string(),
                };
                format!("\"{}\"", String::from_iter(text.chars().map(spell)))
            }
            Self::List(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(|item| item.spell(rng))).join(","))
            }
            Self::Object(members) => {
                let mut spell = |(name, value): (&String, &Self)| {
                    Self::Text(name.clone()).spell(rng) + ":" + &value.spell(rng)
                };
                let mut members = Vec::from_iter(members.iter().map(&mut spell));
                members.shuffle(rng);
                format!("{{{}}}", members.join(","))
            }
        };
        let mut space = || ["", " ", "\r\n\t"][rng.random_range(0..3)];
        format!("{}{written}{}", space(), space())
    }

    fn leaves(&mut self) -> Vec<&mut Self> {
        match self {
            Self::List(items) => items.iter_mut().flat_map(Self::leaves).collect(),
            Self::Object(members) => members.values_mut().flat_map(Self::leaves).collect(),
            leaf => vec![leaf],
        }
    }
}

/// Each name with its values, in any encoding.
type Form = BTreeMap<String, Vec<Vec<u8>>>;

fn form() -> impl Strategy<Value = Form> {
    btree_map("[a-c]{1,2}", vec(vec(any::<u8>(), 0..5), 1..3), 1..4)
}

fn changed(mut form: Form, which: Index, byte: u8) -> Form {
    let mut values = Vec::from_iter(form.values_mut().flatten());
    let value = which.get_mut(&mut values);
    match value.first_mut() {
        Some(first) if *first != byte => *first = byte,
        _ => value.push(byte),
    }
    form
}

/// Writes the form with names in any order, and any byte escaped or not.
fn spell_form(form: &Form, seed: u64) -> String {
    let rng = &mut StdRng::seed_from_u64(seed);
    let mut names = Vec::from_iter(form);
    names.shuffle(rng);
    let mut spell = |byte: &u8| match (*byte, rng.random()) {
        (b' ', true) => "+".to_owned(),
        (plain, true) if plain.is_ascii_alphanumeric() => char::from(plain).to_string(),
        (_, true) => format!("%{byte:02x}"),
        (_, false) => format!("%{byte:02X}"),
    };
    let pairs = names.into_iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
    Vec::from_iter(
        pairs.map(|(name, value)| format!("{name}={}", String::from_iter(value.iter().map(&mut spell)))),
    )
    .join("&")
}

fn multipart(form: &Form, seed: u64) -> Digest {
    let (boundary, mut bytes) = (format!("----{seed:016x}"), Vec::new());
    for (name, value) in form.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)))
    {
        bytes.extend(
            format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n").bytes(),
        );
        bytes.extend(value.iter().chain(b"\r\n"));
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    body(&format!("multipart/form-data; boundary={boundary}"), bytes)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn json_goes_by_its_values(value in json(), other in leaf(), which: Index, seeds: [u64; 2]) {
        let print = |value: &Json, seed| body(JSON, value.spell(&mut StdRng::seed_from_u64(seed)));
        prop_assert_eq!(print(&value, seeds[0]), print(&value, seeds[1]));

        let mut changed = value.clone();
        **which.get_mut(&mut changed.leaves()) = other;
        prop_assert_eq!(print(&value, seeds[0]) == print(&changed, seeds[0]), value == changed);
    }

    #[test]
    fn a_form_or_a_query_goes_by_its_values(form in form(), which: Index, byte: u8, seeds: [u64; 2]) {
        let as_body = |form: &Form, seed| body(form::MEDIA_TYPE, spell_form(form, seed));
        let as_query = |form: &Form, seed| print("POST", &format!("/?{}", spell_form(form, seed)), JSON, "");
        for print in [&as_body as &dyn Fn(&Form, u64) -> Digest, &as_query] {
            prop_assert_eq!(print(&form, seeds[0]), print(&form, seeds[1]));
            prop_assert_ne!(print(&form, seeds[0]), print(&changed(form.clone(), which, byte), seeds[0]));
        }
    }

    #[test]
    fn multipart_goes_by_its_parts(form in form(), which: Index, byte: u8, seeds: [u64; 2]) {
        prop_assert_eq!(multipart(&form, seeds[0]), multipart(&form, seeds[1]));
        prop_assert_ne!(multipart(&form, seeds[0]), multipart(&changed(form, which, byte), seeds[0]));
    }

    #[test]
    fn what_does_not_parse_goes_by_its_bytes(tail in vec(any::<u8>(), 0..32), byte: u8) {
        for media_type in [JSON, "multipart/form-data; boundary=b", "text/plain"] {
            let bytes = [b"}", &tail[..]].concat();
            prop_assert_ne!(body(media_type, bytes.clone()), body(media_type, [bytes, vec![byte]].concat()));
        }
    }
}

#[test]
fn every_part_of_a_request_counts() {
    let prints = [
        print("POST", "/a", JSON, "[1]"),
        print("PATCH", "/a", JSON, "[1]"),
        print("POST", "/b", JSON, "[1]"),
        print("POST", "/a?x", JSON, "[1]"),
        print("POST", "/a", "text/plain", "[1]"),
        print("POST", "/a", "text/plain; charset=euc-kr", "[1]"),
        body(JSON, "9007199254740992"),
        body(JSON, "9007199254740993"),
        body(JSON, "[1,2]"),
        body(JSON, "[2,1]"),
        body(form::MEDIA_TYPE, "a=1&a=2"),
        body(form::MEDIA_TYPE, "a=2&a=1"),
        body(form::MEDIA_TYPE, "name=%B0%A1"),
        body(form::MEDIA_TYPE, "name=%B0%A2"),
    ];
    assert_eq!(std::collections::HashSet::from(prints).len(), prints.len());
    assert_eq!(prints[0], print("POST", "/a", "Application/JSON; charset=utf-8", " [ 1 ] "));
}
