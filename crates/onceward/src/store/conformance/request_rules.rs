//! The rules that PostgreSQL and MySQL have for other languages' requests are those of `model/`.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use super::harness::suite;
use super::routines::Routines;
use crate::model::answer;
use crate::model::digest::Digest;
use crate::model::request::{
    Aliases, Claim, Decision, OnDuplicate, OnMismatch, OnUnknown, Particulars, Policy, Record, RequestId,
    judge,
};
use crate::model::status::{self, NotRun};
use crate::model::time::Time;
use crate::model::token::Token;
use crate::model::vectors::{self, Encoding, Head};

suite! {
    Routines::open:
    [
        #[ignore = "needs PostgreSQL"] postgres = "ONCEWARD_TEST_POSTGRES";
        #[ignore = "needs MySQL"] mysql = "ONCEWARD_TEST_MYSQL";
        #[ignore = "needs MariaDB"] mariadb = "ONCEWARD_TEST_MARIADB";
    ]
    [every_rival_is_judged_as_in_the_model, every_status_means_what_it_does_in_the_model, answers_are_encoded_as_in_the_model]
}

fn particulars([headers, site, mount, content]: [&str; 4]) -> Particulars {
    Particulars::new(false, [headers, site, mount, content].map(|text| Digest::of(text, &[])))
}

fn claim() -> Claim {
    Claim {
        id: RequestId { key: "k".into(), scope: String::new(), caller: Digest::of("alice", &[]) },
        token: Token(1),
        fingerprint: Digest::of("100 won", &[]),
        by_credential: false,
        aliases: Aliases::default(),
        particulars: particulars([""; 4]),
        harmless: false,
        summary: String::new(),
        lease: Duration::ZERO,
        timeout: Duration::ZERO,
        ttl: Duration::ZERO,
    }
}

/// Each of `items` with each of `values` set in it.
fn vary<T: Clone, V: Clone>(items: Vec<T>, values: &[V], set: impl Fn(&mut T, V)) -> Vec<T> {
    let with = |mut item: T, value: &V| {
        set(&mut item, value.clone());
        item
    };
    items.iter().flat_map(|item| values.iter().map(|value| with(item.clone(), value))).collect()
}

/// The lease ends at 1,000, and an answer expires at 2,000.
fn every_record() -> Vec<Record> {
    let Claim { id, fingerprint, .. } = claim();
    let open = Record {
        id,
        token: Token(2),
        fingerprint,
        by_credential: false,
        particulars: None,
        harmless: false,
        summary: String::new(),
        created_at: Time(0),
        lease_until: Time(1000),
        deadline: Time(1500),
        answer: None,
        expires_at: None,
        now: Time(0),
    };
    let records = vary(vec![open], &[999, 1000, 1999, 2000], |record, now| record.now = Time(now));
    let records = vary(records, &[false, true], |record, harmless| record.harmless = harmless);
    let prints = [fingerprint, Digest::of("200 won", &[]), Digest([2; 21])];
    let records = vary(records, &prints, |record, print| record.fingerprint = print);
    let differing = (0..16).map(|bits| [1, 2, 4, 8].map(|bit| if bits & bit == 0 { "" } else { "other" }));
    let stored = Vec::from_iter(differing.map(particulars).map(Some).chain([None]));
    let records = vary(records, &stored, |record, stored| record.particulars = stored);
    vary(records, &[None, Some(399), Some(400)], |record, status: Option<u16>| {
        let status = status.map(|status| StatusCode::from_u16(status).unwrap());
        record.answer = status.map(|status| answer::encode(status, &HeaderMap::new(), None));
        record.expires_at = status.map(|_| Time(2000));
    })
}

fn every_policy() -> Vec<(Policy, [&'static str; 3])> {
    let usual = vec![(Policy::default(), [""; 3])];
    let all = vary(usual, &[(OnMismatch::Reject, "reject"), (OnMismatch::Replay, "replay")], |all, one| {
        (all.0.on_mismatch, all.1[0]) = one;
    });
    let all = vary(all, &[(OnDuplicate::Replay, "replay"), (OnDuplicate::Reject, "reject")], |all, one| {
        (all.0.on_duplicate, all.1[1]) = one;
    });
    vary(all, &[(OnUnknown::Hold, "hold"), (OnUnknown::Repeat, "repeat")], |all, one| {
        (all.0.on_unknown, all.1[2]) = one;
    })
}

async fn every_rival_is_judged_as_in_the_model(mut sql: Routines) {
    let (claim, mut seen) = (claim(), BTreeSet::new());
    for (policy, words) in every_policy() {
        for record in every_record() {
            let expected = match judge(&claim, &record, policy) {
                Decision::Evict => "evict",
                Decision::Replay(_) => "replay",
                Decision::InFlight => "in_flight",
                Decision::KeyReused => "key_reused",
                Decision::CredentialChanged => "credential_changed",
                Decision::DestinationChanged => "destination_changed",
                Decision::AlreadyDone => "already_done",
                Decision::Unknown(None) => "unknown",
                Decision::LookUp | Decision::Unknown(Some(_)) => unreachable!("there is no lookup"),
            };
            assert_eq!(sql.judge(&record, &claim, words).await, expected, "{record:?} {policy:?}");
            seen.insert(expected);
        }
    }
    assert_eq!(seen.len(), 8);
}

async fn every_status_means_what_it_does_in_the_model(mut sql: Routines) {
    for header in
        [["link", "1"], ["retry-after", "1"], ["onceward-release", "True"], ["onceward-release", "1"]]
    {
        for code in 100..=999 {
            let (status, headers) = Head { status: code, headers: vec![header.map(str::to_owned)] }.parse();
            let expected = match NotRun::USUAL.includes(status, &headers) {
                true => "released",
                false if status::says_doubt(status) => "unknown",
                false => "saved",
            };
            assert_eq!(sql.ending(code, &headers).await, expected, "{code} {header:?}");
        }
    }
}

async fn answers_are_encoded_as_in_the_model(mut sql: Routines) {
    for Encoding { head, body, stored } in vectors::read("answers", "encodings") {
        let stored = hex::decode(stored).unwrap();
        assert_eq!(sql.encode(head.status, &head.parse().1, body.as_deref()).await, stored);
        sql.assert_decodes(&stored, &answer::decode(Bytes::from(stored.clone())).unwrap()).await;
    }
}
