//! What SQLite's errors mean, from either driver.

use std::fmt::Display;

use sqlx::Sqlite;
use sqlx::error::DatabaseError;
use sqlx::sqlite::SqliteError;

use crate::error::Error;
use crate::store::sqlx_driver::Classify;

const BUSY: i32 = 5;
/// Busy, locked, out of memory, read-only, I/O, full, cannot open, a race on the write-ahead log.
const OUTAGES: [i32; 8] = [BUSY, 6, 7, 8, 10, 13, 14, 15];

impl Classify for Sqlite {
    fn classify_reported(error: &dyn DatabaseError) -> Option<Error> {
        Some(by_code(extended_code(error)?, error.message()))
    }
}

pub(super) fn classify_direct(error: rusqlite::Error) -> Error {
    by_code(error.sqlite_error().map_or(0, |cause| cause.extended_code), error)
}

pub(super) fn is_busy(error: &sqlx::Error) -> bool {
    error.as_database_error().and_then(extended_code).is_some_and(|code| primary(code) == BUSY)
}

fn by_code(extended_code: i32, message: impl Display) -> Error {
    if OUTAGES.contains(&primary(extended_code)) {
        Error::unavailable(message)
    } else {
        Error::store(message)
    }
}

fn extended_code(error: &(dyn DatabaseError + 'static)) -> Option<i32> {
    error.try_downcast_ref::<SqliteError>()?.code()?.parse().ok()
}

fn primary(extended_code: i32) -> i32 {
    extended_code & 0xff
}
