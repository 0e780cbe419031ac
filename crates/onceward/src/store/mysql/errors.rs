//! What MySQL's errors mean.

use sqlx::MySql;
use sqlx::error::DatabaseError;
use sqlx::mysql::MySqlDatabaseError;

use crate::error::Error;
use crate::store::sqlx_driver::Classify;

const LOCK_TIMEOUT: u16 = 1205;
/// A deadlock, and MariaDB's "record has changed since last read". Each has rolled back its whole transaction.
const DEADLOCKS: [u16; 2] = [1213, 1020];
const NO_SUCH_SAVEPOINT: u16 = 1305;
/// The message names the state of the handler's XA transaction.
const NOT_IN_THIS_STATE: u16 = 1399;
const PACKET_TOO_LARGE: [u16; 2] = [1153, 1301];
/// Too many connections: to the server, of each user, and of this user.
pub(super) const FULL: [u16; 3] = [1040, 1203, 1226];
/// Not the statement's fault: a full disk, memory, a missing database or right to it, a replica, a failed commit, a time
/// limit, an idle connection that was closed, a procedure whose creator is gone.
const OUTAGES: [u16; 21] = [
    3, 1021, 1030, 1114, 1037, 1038, 1041, 1206, 1637, 1044, 1049, 1290, 1792, 1836, 3032, 1180, 1598, 3100,
    3024, 4031, 1449,
];
/// A table or a procedure is missing or denied. If it is ours, the installation is at fault, and no event is.
const MISSING_OR_DENIED: [u16; 4] = [1142, 1146, 1305, 1370];
/// SQLSTATE classes of outages: the connection, a failed login, a killed statement, and settings that lose commits.
const OUTAGE_CLASSES: [&str; 4] = ["08", "28", "70", "55"];
/// What Onceward's procedures raise for a bad argument.
const INVALID_PARAMETER: &str = "22023";

impl Classify for MySql {
    fn classify_reported(error: &dyn DatabaseError) -> Option<Error> {
        let error = error.try_downcast_ref::<MySqlDatabaseError>()?;
        let (state, message) = (error.code().unwrap_or_default(), error.message());
        Some(match error.number() {
            _ if state == INVALID_PARAMETER => Error::invalid(message),
            LOCK_TIMEOUT => Error::unavailable(message).contended(),
            number if DEADLOCKS.contains(&number) => Error::unavailable(message).deadlock(),
            NO_SUCH_SAVEPOINT if message.contains("SAVEPOINT") => rolled_back(),
            NOT_IN_THIS_STATE if message.contains("ROLLBACK ONLY") => rolled_back(),
            NOT_IN_THIS_STATE => Error::store(
                "the statement would commit or end a handler's transaction, as DDL and TRUNCATE do; run it elsewhere",
            ),
            number if MISSING_OR_DENIED.contains(&number) && names_ours(message) => {
                Error::unavailable(message)
            }
            number if PACKET_TOO_LARGE.contains(&number) => Error::store(message),
            number if OUTAGES.contains(&number) || FULL.contains(&number) => Error::unavailable(message),
            _ if OUTAGE_CLASSES.iter().any(|class| state.starts_with(class)) => Error::unavailable(message),
            _ => Error::store(message),
        })
    }
}

fn rolled_back() -> Error {
    Error::unavailable("the transaction was rolled back by an error that was ignored").deadlock()
}

/// The database's own name, before a dot, may start like ours.
fn names_ours(message: &str) -> bool {
    let mut names = message
        .split(|c: char| c.is_whitespace() || c == '\'')
        .map(|name| name.rsplit('.').next().unwrap_or(name));
    names.any(|name| name.trim_start_matches('`').starts_with("onceward_"))
}
