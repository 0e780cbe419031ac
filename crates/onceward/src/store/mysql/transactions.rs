//! How each kind of transaction begins and ends.

use crate::model::token::Token;
use crate::store::pool::Scripts;

/// The settings can change while the server runs, so each commit checks them.
const COMMIT: &str = "CALL onceward__require_durability(); COMMIT";
/// A deadlock rolls back a whole transaction, and the next statement begins another. The savepoint is then gone, so
/// the commit fails.
macro_rules! commit_if_whole {
    ($commit:literal) => {
        concat!("RELEASE SAVEPOINT onceward_began; CALL onceward__require_durability(); ", $commit)
    };
}

pub(super) const LIST: Scripts =
    Scripts::new("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY", "COMMIT");
pub(super) const OWN: Scripts = Scripts::new("START TRANSACTION", COMMIT);
/// MySQL counts a wait for a lock in whole seconds.
pub(super) const WITH_LOCK_TIMEOUT: Scripts = Scripts::with_rollback(
    "SET innodb_lock_wait_timeout = 1; START TRANSACTION",
    "SET innodb_lock_wait_timeout = 12; CALL onceward__require_durability(); COMMIT",
    "ROLLBACK; SET innodb_lock_wait_timeout = 12",
);
/// For a write that begins and commits the transaction, and checks the settings, itself.
pub(super) const BEGUN_BY_ITS_WRITE: Scripts = Scripts::new("", "COMMIT");
/// Reading the clock here saves a round trip.
pub(super) const BATCH: Scripts = Scripts::new(
    "START TRANSACTION; SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000 AS now",
    COMMIT,
);
pub(super) const SHORT: Scripts = Scripts::new(
    "SET innodb_lock_wait_timeout = 1, wait_timeout = 15; SET TRANSACTION ISOLATION LEVEL READ COMMITTED; \
        START TRANSACTION; SAVEPOINT onceward_began",
    commit_if_whole!("COMMIT"),
);

/// An ordinary transaction would be committed by a handler's DDL or TRUNCATE, with its mark and half its writes. In an
/// XA transaction those statements fail. It is never prepared, so it ends with its connection like any other.
/// That is how it ends after a deadlock, when `XA END` fails.
pub(super) fn for_handler() -> Scripts {
    let id = format!("'onceward.{}'", Token::random().0);
    Scripts {
        begin: format!(
            "SET innodb_lock_wait_timeout = DEFAULT, wait_timeout = DEFAULT; XA START {id}; SAVEPOINT onceward_began"
        )
        .into(),
        commit: format!("{}{id}; XA COMMIT {id} ONE PHASE", commit_if_whole!("XA END ")).into(),
        rollback: format!("XA END {id}; XA ROLLBACK {id}").into(),
    }
}
