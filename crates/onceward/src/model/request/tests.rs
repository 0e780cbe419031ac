use super::*;

const SECOND: Duration = Duration::from_secs(1);
const SAVED: Bytes = Bytes::from_static(b"saved");

fn claim() -> Claim {
    Claim {
        id: RequestId { key: "k".into(), scope: String::new(), caller: Digest::of("alice", &[]) },
        token: Token(1),
        fingerprint: Digest::of("100 won", &[]),
        by_credential: true,
        aliases: Aliases {
            v1_caller: Some(Digest::of("alice, with every cookie", &[])),
            ..Aliases::default()
        },
        particulars: Particulars::of("alice", "shop"),
        harmless: false,
        summary: String::new(),
        lease: SECOND,
        timeout: SECOND,
        ttl: SECOND,
    }
}

/// Claimed at 0, leased until 1,000, with its deadline at 2,000.
fn open_at(now: i64) -> Record {
    Record {
        id: claim().id,
        token: Token(2),
        fingerprint: claim().fingerprint,
        by_credential: true,
        particulars: Some(claim().particulars),
        harmless: false,
        summary: String::new(),
        created_at: Time(0),
        lease_until: Time(1000),
        deadline: Time(2000),
        answer: None,
        expires_at: None,
        now: Time(now),
    }
}

fn completed_at(now: i64) -> Record {
    Record { answer: Some(SAVED), expires_at: Some(Time(5000)), ..open_at(now) }
}

fn changed(record: Record) -> Record {
    Record { fingerprint: Digest::of("200 won", &[]), ..record }
}

fn bobs(mut record: Record) -> Record {
    record.id.caller = Digest::of("bob", &[]);
    record
}

fn from(headers: &str, site: &str, record: Record) -> Record {
    Record { particulars: Some(Particulars::of(headers, site)), ..record }
}

fn of_version_1(mut record: Record) -> Record {
    record.id.caller = claim().aliases.v1_caller.unwrap();
    Record { particulars: None, ..record }
}

#[test]
fn judges_every_kind_of_record() {
    let default = Policy::default();
    let lenient = Policy { on_mismatch: OnMismatch::Replay, ..default };
    let strict = Policy { on_duplicate: OnDuplicate::Reject, ..default };
    let repeat = Policy { on_unknown: OnUnknown::Repeat, ..lenient };
    let lookup = Policy { lookup_after: Some(SECOND), ..default };
    let failure = crate::model::answer::encode(http::StatusCode::BAD_REQUEST, &Default::default(), Some(b""));
    let table = [
        (Record { answer: Some(failure.clone()), ..completed_at(0) }, strict, Decision::Replay(failure)),
        (open_at(999), default, Decision::InFlight),
        (open_at(1000), default, Decision::Unknown(None)),
        (open_at(i64::MAX), default, Decision::Unknown(None)),
        (Record { harmless: true, ..open_at(999) }, default, Decision::InFlight),
        (Record { harmless: true, ..open_at(1000) }, default, Decision::Evict),
        (completed_at(4999), default, Decision::Replay(SAVED)),
        (completed_at(4999), strict, Decision::AlreadyDone),
        (completed_at(5000), default, Decision::Evict),
        (changed(open_at(0)), default, Decision::KeyReused),
        (changed(open_at(1000)), default, Decision::KeyReused),
        (changed(completed_at(0)), default, Decision::KeyReused),
        (Record { fingerprint: Digest([2; 21]), ..completed_at(0) }, default, Decision::Unknown(None)),
        (changed(completed_at(0)), lenient, Decision::Replay(SAVED)),
        (changed(completed_at(5000)), default, Decision::Evict),
        (bobs(completed_at(0)), lenient, Decision::CredentialChanged),
        (bobs(open_at(1000)), repeat, Decision::CredentialChanged),
        (from("bob", "shop", completed_at(0)), default, Decision::CredentialChanged),
        (from("bob", "shop", changed(completed_at(0))), lenient, Decision::CredentialChanged),
        (from("bob", "shop", open_at(1000)), repeat, Decision::CredentialChanged),
        (from("alice", "bank", completed_at(0)), strict, Decision::DestinationChanged),
        (from("alice", "bank", open_at(3000)), lookup, Decision::DestinationChanged),
        (from("alice", "bank", completed_at(5000)), default, Decision::Evict),
        (of_version_1(completed_at(0)), default, Decision::Replay(SAVED)),
        (bobs(of_version_1(completed_at(0))), default, Decision::CredentialChanged),
        (open_at(999), repeat, Decision::InFlight),
        (open_at(1000), repeat, Decision::Evict),
        (changed(open_at(1000)), repeat, Decision::Unknown(None)),
        (open_at(2000), lookup, Decision::Unknown(Some(SECOND))),
        (open_at(3000), lookup, Decision::LookUp),
    ];
    for (row, (record, policy, expected)) in table.into_iter().enumerate() {
        assert_eq!(judge(&claim(), &record, policy), expected, "row {row}");
    }
}
