//! A signature verifies for just what was signed.

use http::{HeaderMap, HeaderName};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::signature::Signer;
use crate::seeded::seeded;

const NOW: i64 = 1_700_000_000;
const SCHEMES: &[&str] = &["standard-webhooks", "stripe", "github"];

fn signer(scheme: &str, secrets: &[&str]) -> Signer {
    let config = format!("verify = {{ scheme = {scheme:?}, secret = {secrets:?} }}");
    Signer::of(&toml::from_str(&config).unwrap()).unwrap().unwrap()
}

fn headers(id: &str, signed: &[(&'static str, String)]) -> HeaderMap {
    let all = signed.iter().map(|(name, value)| (*name, value.as_str())).chain([("webhook-id", id)]);
    all.map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap())).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn it_needs_the_secret_the_body_and_the_time(
        scheme in select(SCHEMES),
        id in "[!-~]{1,8}",
        body in vec(any::<u8>(), 0..32),
        off in -600..600i64,
    ) {
        let headers = headers(&id, &signer(scheme, &["b2xk"]).sign(&id, &body, NOW));
        let rotating = signer(scheme, &["bmV3", "b2xk"]);
        let is_timely = off.abs() <= 300 || scheme == "github";
        prop_assert_eq!(rotating.verify(&headers, &body, NOW + off).is_ok(), is_timely);
        prop_assert!(rotating.verify(&headers, &[&body[..], b" "].concat(), NOW).is_err());
        prop_assert!(signer(scheme, &["bmV3"]).verify(&headers, &body, NOW).is_err());
    }

    #[test]
    fn a_header_that_is_cut_or_changed_fails(scheme in select(SCHEMES), which: [Index; 2], other in "[!-~]?") {
        let signer = signer(scheme, &["b2xk"]);
        let signed = signer.sign("1", b"{}", NOW);
        let mut changed = signed.clone();
        let (_, value) = which[0].get_mut(&mut changed);
        let place = which[1].index(value.len());
        value.replace_range(place..=place, &other);
        prop_assert_eq!(signer.verify(&headers("1", &changed), b"{}", NOW).is_ok(), changed == signed);
    }
}
