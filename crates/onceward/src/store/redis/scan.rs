//! Walking through the names of the keys on every master.

use super::connection::{ManagedConnection, Master};
use crate::error::Result;

const STEP: usize = 1000;

pub(super) struct Scan<'a> {
    connection: &'a ManagedConnection,
    pattern: &'a [u8],
    /// The cursor is in the last of these.
    masters: Vec<Master>,
    cursor: u64,
}

impl<'a> Scan<'a> {
    pub async fn new(connection: &'a ManagedConnection, pattern: &'a [u8]) -> Result<Self> {
        Ok(Self { connection, pattern, masters: connection.masters().await?, cursor: 0 })
    }

    /// Some more names, or perhaps none. `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<String>>> {
        let Some(&master) = self.masters.last() else { return Ok(None) };
        let mut scan = redis::cmd("SCAN");
        scan.arg((self.cursor, "MATCH", self.pattern, "COUNT", STEP));
        let names;
        (self.cursor, names) = self.connection.command(&scan, Some(master)).await?;
        if self.cursor == 0 {
            self.masters.pop();
        }
        Ok(Some(names))
    }
}
