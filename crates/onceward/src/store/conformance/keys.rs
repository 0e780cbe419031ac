//! What every key store must do.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::harness::{Place, suite};
use crate::model::digest::Digest;
use crate::model::request::RequestState::{Completed, Processing, Unknown};
use crate::model::request::{Aliases, Change, Claim, Particulars, Record, RequestId};
use crate::model::time::Time;
use crate::model::token::Token;
use crate::store::database::Database;
use crate::store::engine::Purpose;
use crate::store::keys::KeyStore;
use crate::store::keys::contract::Selection;

const LONG: Duration = Duration::from_secs(600);
const SHORT: Duration = Duration::from_millis(20);

/// Two handles on one store, as two nodes would have.
struct Nodes {
    stores: [KeyStore; 2],
    scope: String,
    db: Option<Database>,
    _place: Place,
}

suite! {
    Nodes::open:
    [
        sqlite = None;
        #[ignore = "needs PostgreSQL"] postgres = Some("ONCEWARD_TEST_POSTGRES");
        #[ignore = "needs MySQL"] mysql = Some("ONCEWARD_TEST_MYSQL");
        #[ignore = "needs MariaDB"] mariadb = Some("ONCEWARD_TEST_MARIADB");
        #[ignore = "needs Redis"] redis = Some("ONCEWARD_TEST_REDIS");
        #[ignore = "needs a Redis Cluster"] redis_cluster = Some("ONCEWARD_TEST_REDIS_CLUSTER");
        #[ignore = "needs Redis Sentinel"] redis_sentinel = Some("ONCEWARD_TEST_REDIS_SENTINEL");
        #[ignore = "needs Valkey"] valkey = Some("ONCEWARD_TEST_VALKEY");
    ]
    [
        one_of_many_racing_claims_wins,
        every_write_can_be_repeated,
        every_write_is_fenced,
        changes_that_share_a_batch_each_get_their_own_result,
        a_repeated_completion_does_not_bring_back_an_erased_answer,
        a_lease_that_runs_out_means_unknown_for_ever,
        a_late_answer_counts_until_someone_takes_over,
        an_eviction_is_void_once_the_holder_has_started,
        an_answer_is_kept_whole_and_then_expires,
        the_same_request_under_other_credentials_loses,
        a_twin_is_found_whoever_came_and_went_before,
        twins_that_race_on_two_nodes_have_one_winner,
        the_first_record_of_a_key_is_found_behind_any_later_ones,
        a_claim_loses_to_the_record_of_an_alias,
        an_alias_is_found_among_many_callers_of_its_key,
        a_record_is_read_by_its_id_with_its_particulars,
        a_withdrawn_claim_leaves_nothing,
        large_answers_that_are_read_together_reach_their_own_claims,
        nodes_that_batch_the_same_keys_do_not_deadlock,
        a_lock_has_one_holder_and_a_growing_fence,
        lists_come_in_order_and_in_pages,
    ]
}

mod with_row_locks {
    use super::*;

    suite! {
        Nodes::open:
        [
            #[ignore = "needs PostgreSQL"] postgres = Some("ONCEWARD_TEST_POSTGRES");
            #[ignore = "needs MySQL"] mysql = Some("ONCEWARD_TEST_MYSQL");
            #[ignore = "needs MariaDB"] mariadb = Some("ONCEWARD_TEST_MARIADB");
        ]
        [a_held_lock_is_refused_without_waiting_for_its_row]
    }
}

impl Nodes {
    async fn open(variable: Option<&str>) -> Self {
        let place = Place::new(variable).await;
        let open = async || match place.url.starts_with("redis") {
            true => (KeyStore::redis_accepting_lost_keys(&place.url).await.unwrap(), None),
            false => Database::connect(&place.url).await.map(|db| (KeyStore::from(&db), Some(db))).unwrap(),
        };
        let ((first, db), (second, _)) = tokio::join!(open(), open());
        Self { stores: [first, second], db, scope: place.name.clone(), _place: place }
    }

    fn new_claim(&self, key: &str) -> Claim {
        Claim {
            id: RequestId {
                key: format!("{}-{key}", self.scope),
                scope: self.scope.clone(),
                caller: Digest::of("alice", &[]),
            },
            token: Token::random(),
            fingerprint: Digest::of("100 won", &[]),
            by_credential: true,
            aliases: Aliases {
                redirected: Some(Digest::of("nobody", &[])),
                v1_caller: None,
                v1_by_fingerprint: true,
            },
            particulars: Particulars::of("alice", "shop"),
            harmless: false,
            summary: "POST /주문".to_owned(),
            lease: LONG,
            timeout: LONG,
            ttl: LONG,
        }
    }

    /// A claim of the key `k`.
    fn claim_of(&self, caller: &str, request: &str) -> Claim {
        let mut claim = Claim { fingerprint: Digest::of(request, &[]), ..self.new_claim("k") };
        claim.id.caller = Digest::of(caller, &[]);
        claim
    }

    /// Claims on a node chosen at random.
    async fn claim(&self, claim: &Claim) -> Option<Record> {
        self.stores[rand::random_range(0..2)].keys.claim(Arc::new(claim.clone())).await.unwrap()
    }

    async fn win(&self, claim: Claim) -> Claim {
        assert!(self.claim(&claim).await.is_none());
        claim
    }

    /// The record that a retry of `claim` would find.
    async fn found(&self, claim: &Claim) -> Record {
        self.claim(&Claim { token: Token::random(), ..claim.clone() }).await.expect("the key is free")
    }

    async fn eviction(&self, claim: &Claim) -> Change {
        Change::Evict { deadline: self.found(claim).await.deadline }
    }

    async fn change(&self, claim: &Claim, change: Change) -> bool {
        self.stores[0].keys.change(claim.id.clone(), claim.token, change).await.unwrap()
    }
}

fn complete(answer: &'static str) -> Change {
    Change::Complete { answer: answer.into() }
}

fn settle(answer: &'static str) -> Change {
    Change::Settle { answer: answer.into(), token: Token::random() }
}

async fn one_of_many_racing_claims_wins(nodes: Nodes) {
    let claims = Vec::from_iter((0..100).map(|_| nodes.new_claim("k")));
    let rivals = join_all(claims.iter().map(|claim| nodes.claim(claim))).await;
    let winners = Vec::from_iter(claims.iter().zip(&rivals).filter(|(_, rival)| rival.is_none()));
    assert_eq!(winners.len(), 1);
    assert!(
        rivals
            .iter()
            .flatten()
            .all(|rival| rival.token == winners[0].0.token && rival.state() == Some(Processing))
    );
}

async fn every_write_can_be_repeated(nodes: Nodes) {
    let claim = nodes.win(nodes.new_claim("k")).await;
    assert!(nodes.claim(&claim).await.is_none());
    let settlement = settle("found");
    let start = Change::Start { harmless: false, lease: LONG, timeout: LONG };
    for change in [start, Change::Renew { lease: LONG }, Change::Abandon, settlement] {
        assert!(nodes.change(&claim, change.clone()).await && nodes.change(&claim, change).await);
    }
    let claim = nodes.win(nodes.new_claim("other")).await;
    assert!(nodes.change(&claim, complete("done")).await && nodes.change(&claim, complete("done")).await);
    // This is how a holder that never saw its COMMIT's reply lets go.
    assert!(!nodes.change(&claim, Change::Release).await);
    assert_eq!(nodes.found(&claim).await.state(), Some(Completed));
}

async fn a_repeated_completion_does_not_bring_back_an_erased_answer(nodes: Nodes) {
    let claim = nodes.win(nodes.new_claim("k")).await;
    assert!(nodes.change(&claim, complete("a phone number")).await);
    assert!(nodes.change(&claim, Change::Erase { answer: "erased".into(), summary: "POST".into() }).await);
    nodes.change(&claim, complete("a phone number")).await;
    assert_eq!(nodes.found(&claim).await.answer.unwrap(), "erased");
}

async fn every_write_is_fenced(nodes: Nodes) {
    let claim = nodes.win(Claim { lease: Duration::ZERO, ..nodes.new_claim("k") }).await;
    let stranger = nodes.new_claim("k");
    let start = Change::Start { harmless: true, lease: LONG, timeout: LONG };
    for change in [
        start,
        Change::Renew { lease: LONG },
        complete("x"),
        Change::Release,
        Change::Abandon,
        nodes.eviction(&claim).await,
        settle("x"),
    ] {
        assert!(!nodes.change(&stranger, change.clone()).await, "{change:?}");
    }
    let record = nodes.found(&claim).await;
    assert_eq!((record.token, record.state()), (claim.token, Some(Unknown)));
}

async fn changes_that_share_a_batch_each_get_their_own_result(nodes: Nodes) {
    let start = |harmless, lease| Change::Start { harmless, lease, timeout: lease };
    // Each change, and what it leaves of a key whose lease had run out: a record or none, and the record's state.
    let cases = [
        (Change::Renew { lease: LONG }, Some(Some(Processing))),
        (Change::Renew { lease: Duration::ZERO }, Some(Some(Unknown))),
        (start(false, LONG), Some(Some(Processing))),
        (start(false, Duration::ZERO), Some(Some(Unknown))),
        (start(true, Duration::ZERO), Some(None)),
        (Change::Abandon, Some(Some(Unknown))),
        (Change::Release, None),
        (complete("done"), Some(Some(Completed))),
    ];
    let lapsed = |key: usize| nodes.win(Claim { lease: Duration::ZERO, ..nodes.new_claim(&key.to_string()) });
    let claims = join_all((0..cases.len() * 20).map(lapsed)).await;
    let is_holder = |place: usize| !place.is_multiple_of(3);
    let change = async |(place, claim): (usize, &Claim)| {
        let token = if is_holder(place) { claim.token } else { Token::random() };
        nodes.change(&Claim { token, ..claim.clone() }, cases[place % cases.len()].0.clone()).await
    };
    let applied = join_all(claims.iter().enumerate().map(change)).await;
    for (place, claim) in claims.iter().enumerate() {
        let state = nodes.stores[1].keys.read(&claim.id).await.unwrap().map(|record| record.state());
        let expected = if is_holder(place) { cases[place % cases.len()].1 } else { Some(Some(Unknown)) };
        assert_eq!((applied[place], state), (is_holder(place), expected), "{place}");
    }
}

async fn a_lease_that_runs_out_means_unknown_for_ever(nodes: Nodes) {
    let claim = nodes.win(Claim { lease: SHORT, ttl: SHORT, ..nodes.new_claim("k") }).await;
    let harmless = nodes.win(Claim { lease: SHORT, harmless: true, ..nodes.new_claim("h") }).await;
    let started =
        nodes.win(Claim { lease: SHORT * 100, ttl: SHORT, harmless: true, ..nodes.new_claim("s") }).await;
    assert!(nodes.change(&started, Change::Start { harmless: false, lease: SHORT, timeout: SHORT }).await);
    nodes.win(Claim { lease: SHORT, ttl: SHORT, harmless: true, ..nodes.new_claim("gone") }).await;
    sleep(SHORT * 105).await;
    if let Some(db) = &nodes.db {
        crate::store::sweeper::sweep_all(&db.sessions).await.unwrap();
    }
    assert_eq!(nodes.found(&claim).await.state(), Some(Unknown));
    assert_eq!(nodes.found(&started).await.state(), Some(Unknown));
    nodes.win(nodes.new_claim("gone")).await;
    assert_eq!(nodes.found(&harmless).await.state(), None);

    assert!(nodes.change(&claim, Change::Renew { lease: LONG }).await);
    assert_eq!(nodes.found(&claim).await.state(), Some(Processing));
    assert!(
        !nodes.change(&claim, nodes.eviction(&claim).await).await && !nodes.change(&claim, settle("x")).await
    );
}

async fn a_late_answer_counts_until_someone_takes_over(nodes: Nodes) {
    for (key, takeover, kept) in [
        ("alone", None, Some("late")),
        ("settled", Some(settle("found")), Some("found")),
        ("evicted", Some(Change::Evict { deadline: Time(0) }), None),
    ] {
        let claim = nodes.win(Claim { lease: Duration::ZERO, ..nodes.new_claim(key) }).await;
        if let Some(mut takeover) = takeover {
            if let Change::Evict { .. } = takeover {
                takeover = nodes.eviction(&claim).await;
            }
            assert!(nodes.change(&claim, takeover).await);
        }
        nodes.claim(&nodes.new_claim(key)).await;
        assert_eq!(nodes.change(&claim, complete("late")).await, key == "alone");
        assert_eq!(nodes.found(&claim).await.answer, kept.map(Bytes::from));
    }
}

async fn an_eviction_is_void_once_the_holder_has_started(nodes: Nodes) {
    let claim = nodes.win(Claim { harmless: true, lease: Duration::ZERO, ..nodes.new_claim("k") }).await;
    let delayed = nodes.eviction(&claim).await;
    sleep(SHORT).await;
    assert!(nodes.change(&claim, Change::Start { harmless: false, lease: LONG, timeout: LONG }).await);
    assert!(nodes.change(&claim, Change::Abandon).await);
    assert!(!nodes.change(&claim, delayed).await);
    assert_eq!(nodes.found(&claim).await.state(), Some(Unknown));
}

async fn an_answer_is_kept_whole_and_then_expires(nodes: Nodes) {
    let answer = Bytes::from_iter((0..=255).cycle().take(1 << 20));
    let claim = nodes.win(nodes.new_claim("k")).await;
    assert!(nodes.change(&claim, Change::Complete { answer: answer.clone() }).await);
    assert!(!nodes.change(&claim, nodes.eviction(&claim).await).await);
    let record = nodes.found(&claim).await;
    assert_eq!(
        (record.answer, record.summary, record.fingerprint),
        (Some(answer), claim.summary, claim.fingerprint)
    );

    let brief = nodes.win(Claim { ttl: SHORT, ..nodes.new_claim("brief") }).await;
    nodes.change(&brief, complete("done")).await;
    sleep(SHORT * 3).await;
    // Redis removes it at once, and SQL at the next sweep.
    assert!(nodes.claim(&nodes.new_claim("brief")).await.is_none_or(|record| record.state().is_none()));
}

async fn the_same_request_under_other_credentials_loses(nodes: Nodes) {
    let under = |caller: &str, request: &str| nodes.claim_of(caller, request);
    let racers = Vec::from_iter((0..40).map(|n| under(&n.to_string(), "100 won")));
    let rivals = join_all(racers.iter().map(|claim| nodes.claim(claim))).await;
    assert_eq!(rivals.iter().filter(|rival| rival.is_none()).count(), 1);

    // Another request is another caller's business, and so is anything once callers are configured.
    let bobs = nodes.win(under("bob", "200 won")).await;
    nodes.win(Claim { by_credential: false, ..under("carol", "100 won") }).await;
    assert_eq!(
        nodes.claim(&under("bob", "100 won")).await.unwrap().token,
        bobs.token,
        "his own record comes first"
    );
    assert!(nodes.change(&bobs, Change::Release).await);
    nodes.win(under("dave", "200 won")).await;
}

async fn a_twin_is_found_whoever_came_and_went_before(nodes: Nodes) {
    let under = |caller: &str, request: &str| nodes.claim_of(caller, request);
    let first = nodes.win(under("carol", "100 won")).await;
    assert_eq!(nodes.claim(&under("eve", "100 won")).await.unwrap().token, first.token);
    let later = [nodes.win(under("alice", "200 won")).await, nodes.win(under("dave", "300 won")).await];
    assert!(nodes.change(&first, Change::Release).await);
    for (holder, request) in later.iter().zip(["200 won", "300 won"]) {
        assert_eq!(nodes.claim(&under("eve", request)).await.unwrap().token, holder.token);
    }
    nodes.win(under("eve", "100 won")).await;
}

async fn twins_that_race_on_two_nodes_have_one_winner(nodes: Nodes) {
    for round in 0..20 {
        let claim_on = async |node: usize| {
            join_all((0..20).map(async |key| {
                let mut claim = nodes.new_claim(&format!("{round}-{key}"));
                claim.id.caller = Digest::of(&node.to_string(), &[]);
                nodes.stores[node].keys.claim(Arc::new(claim)).await.unwrap().is_none()
            }))
            .await
        };
        let (first, second) = tokio::join!(claim_on(0), claim_on(1));
        assert!(first.iter().zip(&second).all(|(first, second)| first != second), "{first:?} {second:?}");
    }
}

async fn the_first_record_of_a_key_is_found_behind_any_later_ones(nodes: Nodes) {
    let under = |caller: &str, request: &str| nodes.claim_of(caller, request);
    let first = nodes.win(under("carol", "100 won")).await;
    nodes.win(Claim { by_credential: false, ..under("named", "100 won") }).await;
    let second = nodes.win(under("alice", "200 won")).await;
    nodes.win(under("dave", "300 won")).await;
    assert!(nodes.change(&second, Change::Release).await);
    let twin = nodes.found(&under("eve", "100 won")).await;
    assert_eq!((twin.token, twin.by_credential), (first.token, true));

    // The first caller comes back as one of the later ones, with another request.
    assert!(nodes.change(&first, Change::Release).await);
    let again = nodes.win(under("carol", "400 won")).await;
    assert_eq!(nodes.found(&under("eve", "400 won")).await.token, again.token);
    nodes.win(under("eve", "100 won")).await;
}

async fn a_claim_loses_to_the_record_of_an_alias(nodes: Nodes) {
    let aliased = nodes.win(nodes.claim_of("alias", "200 won")).await;
    let twin = nodes.win(nodes.claim_of("bob", "100 won")).await;
    let (alias, other) = (Some(aliased.id.caller), Some(Digest::of("nobody", &[])));
    let with = |request, redirected, v1_caller| Claim {
        aliases: Aliases { redirected, v1_caller, v1_by_fingerprint: false },
        ..nodes.claim_of("alice", request)
    };
    for (redirected, v1_caller) in [(alias, None), (None, alias), (other, alias)] {
        for request in ["100 won", "300 won"] {
            assert_eq!(nodes.found(&with(request, redirected, v1_caller)).await.token, aliased.token);
        }
    }
    assert_eq!(nodes.found(&with("100 won", other, None)).await.token, twin.token);
    let own = nodes.win(with("300 won", other, other)).await;
    assert_eq!(nodes.found(&with("300 won", alias, None)).await.token, own.token);
}

async fn an_alias_is_found_among_many_callers_of_its_key(nodes: Nodes) {
    let claim = |n: String| Claim { aliases: Aliases::default(), ..nodes.claim_of(&n, &n) };
    let others = (0..1100).map(|n| nodes.win(claim(n.to_string())));
    let last = join_all(others).await.into_iter().max_by_key(|claim| claim.id.caller).unwrap();
    let aliases = Aliases { redirected: Some(last.id.caller), ..Aliases::default() };
    assert_eq!(nodes.found(&Claim { aliases, ..nodes.claim_of("alice", "100 won") }).await.token, last.token);
}

async fn a_record_is_read_by_its_id_with_its_particulars(nodes: Nodes) {
    let (claim, keys) = (nodes.new_claim("k"), &nodes.stores[1].keys);
    assert!(keys.read(&claim.id).await.unwrap().is_none());
    let claim = nodes.win(claim).await;
    assert!(nodes.change(&claim, complete("done")).await);
    for record in [keys.read(&claim.id).await.unwrap().unwrap(), nodes.found(&claim).await] {
        assert_eq!((record.token, record.particulars), (claim.token, Some(claim.particulars)));
    }
}

async fn a_withdrawn_claim_leaves_nothing(nodes: Nodes) {
    let written = nodes.win(nodes.new_claim("written")).await;
    let (lost, beaten) = (nodes.new_claim("lost"), nodes.new_claim("taken"));
    let holder = nodes.win(nodes.new_claim("taken")).await;
    for claim in [written, lost, beaten] {
        nodes.stores[0].keys.withdraw(Arc::new(claim)).await.unwrap();
    }
    nodes.win(nodes.new_claim("written")).await;
    nodes.win(nodes.new_claim("lost")).await;
    assert_eq!(nodes.found(&holder).await.token, holder.token);
}

/// A command cannot be called back, so Redis must turn it away. PostgreSQL's way is tested end to end.
#[tokio::test]
#[ignore = "needs Redis"]
async fn a_claim_that_reaches_redis_after_its_withdrawal_is_void() {
    let nodes = Nodes::open(Some("ONCEWARD_TEST_REDIS")).await;
    let (keys, late) = (&nodes.stores[0].keys, Arc::new(nodes.new_claim("k")));
    keys.withdraw(Arc::clone(&late)).await.unwrap();
    assert!(keys.claim(late).await.is_err());
    nodes.win(nodes.new_claim("k")).await;
}

async fn large_answers_that_are_read_together_reach_their_own_claims(nodes: Nodes) {
    let mut claims = Vec::new();
    for n in 0..6 {
        let claim = nodes.win(nodes.new_claim(&n.to_string())).await;
        assert!(nodes.change(&claim, Change::Complete { answer: vec![n; 2 << 20].into() }).await);
        claims.push(claim);
    }
    // On one node, and with a change before each claim, so that one batch has them all and mixed.
    let keys = &nodes.stores[0].keys;
    let retry = async |claim: &Claim| {
        let release = keys.change(claim.id.clone(), claim.token, Change::Release);
        let (released, found) =
            tokio::join!(release, keys.claim(Arc::new(Claim { token: Token::random(), ..claim.clone() })));
        (released.unwrap(), found.unwrap().unwrap().answer.unwrap()[0])
    };
    assert_eq!(join_all(claims.iter().map(retry)).await, Vec::from_iter((0..6).map(|n| (false, n))));
}

async fn nodes_that_batch_the_same_keys_do_not_deadlock(nodes: Nodes) {
    let keys = (0..300).chain((0..300).rev());
    let wins = join_all(keys.enumerate().map(async |(turn, key)| {
        let (store, claim) = (&nodes.stores[turn / 300].keys, Arc::new(nodes.new_claim(&key.to_string())));
        store.claim(Arc::clone(&claim)).await.unwrap().is_none()
            && store.change(claim.id.clone(), claim.token, complete("done")).await.unwrap()
    }));
    assert_eq!(wins.await.into_iter().filter(|won| *won).count(), 300);
}

async fn a_lock_has_one_holder_and_a_growing_fence(nodes: Nodes) {
    let name = Digest::of(&nodes.scope, &[]);
    let lock = async |token: i64, lease| {
        nodes.stores[token as usize % 2].keys.lock(name, Token(token), lease).await.unwrap()
    };
    let fences = join_all((0..10).map(|token| lock(token, LONG))).await;
    let [(holder, first)] =
        Vec::from_iter((0..).zip(fences).filter_map(|(token, fence)| Some((token, fence?))))[..]
    else {
        panic!("the lock has no holder, or several");
    };
    assert_eq!(lock(holder, LONG).await, Some(first));

    nodes.stores[0].keys.unlock(name, Token(99)).await.unwrap();
    assert_eq!(lock(20, LONG).await, None);
    nodes.stores[0].keys.unlock(name, Token(holder)).await.unwrap();
    let second = lock(20, SHORT).await.unwrap();
    sleep(SHORT * 2).await;
    assert!(first < second && second < lock(21, LONG).await.unwrap());
}

/// Rivals that waited for the lock's row would take every connection, and so stall requests that need no lock.
async fn a_held_lock_is_refused_without_waiting_for_its_row(nodes: Nodes) {
    let name = Digest::of(&nodes.scope, &[]);
    let fence = nodes.stores[0].keys.lock(name, Token(1), LONG).await.unwrap();
    let mut renewing = nodes.db.as_ref().unwrap().session(Purpose::Write).await.unwrap();
    assert_eq!(renewing.lock_resource(name, Token(1), LONG).await.unwrap(), fence);
    let rival = timeout(Duration::from_secs(5), nodes.stores[1].keys.lock(name, Token(2), LONG));
    assert_eq!(rival.await.expect("the rival waited").unwrap(), None);
}

async fn lists_come_in_order_and_in_pages(nodes: Nodes) {
    for (key, lease) in [("c", Duration::ZERO), ("a", Duration::ZERO), ("b", LONG)] {
        nodes.win(Claim { lease, ..nodes.new_claim(key) }).await;
    }
    let done = nodes.win(nodes.new_claim("d")).await;
    nodes.change(&done, complete("done")).await;

    let list = async |key: Option<&str>, state, after: &str, limit| {
        let key = key.map(|key| nodes.new_claim(key).id.key);
        let selection =
            Selection { key, state, since: Some(LONG), after: Some(nodes.new_claim(after).id), limit };
        let records = nodes.stores[1].keys.list(&selection).await.unwrap();
        String::from_iter(
            records
                .iter()
                .filter(|record| record.id.scope == nodes.scope)
                .map(|record| record.id.key.chars().last().unwrap()),
        )
    };
    assert_eq!(list(None, None, "", 3).await, "abc");
    assert_eq!(list(None, None, "c", 3).await, "d");
    assert_eq!(list(None, Some(Unknown), "", 9).await, "ac");
    assert_eq!(list(None, Some(Completed), "", 9).await, "d");
    assert_eq!(list(Some("b"), None, "", 9).await, "b");
}
