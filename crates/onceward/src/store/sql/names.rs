//! The names that identity rests on. The store only keeps them: the binary knows what they mean.

use std::collections::{BTreeMap, BTreeSet};

use super::connection::Connection;
use super::statement::statements;
use super::value::{Row, params};
use crate::error::{Error, Result};

statements!("names.sql": READ, LOCK, WRITE);

/// For each subject, such as a broker's queue, the names that it is known by.
#[doc(hidden)]
pub type Names = BTreeMap<String, BTreeSet<String>>;

pub(crate) async fn read(db: &mut dyn Connection) -> Result<Names> {
    parsed(&db.one(&READ, &[]).await?)
}

/// False if they are no longer `old`.
pub(crate) async fn replace(db: &mut dyn Connection, old: &Names, new: &Names) -> Result<bool> {
    if parsed(&db.one(&LOCK, &[]).await?)? != *old {
        return Ok(false);
    }
    db.run(&WRITE, &params![&serde_json::to_string(new).map_err(Error::store)?]).await?;
    Ok(true)
}

fn parsed(row: &Row) -> Result<Names> {
    serde_json::from_str(&row.get::<String>("names")?).map_err(Error::store)
}
