//! Keeping the database's files from other users. They hold saved answers, events and payloads.

use std::fs::{OpenOptions, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::Mutex;

const PRIVATE: u32 = 0o600;
const FOR_EVERYONE: u32 = 0o007;

/// Closing any descriptor of a file drops the process's locks on it. So no thread may go on to SQLite
/// while another still has the new file open.
static CREATING: Mutex<()> = Mutex::new(());

/// Creates the file if it is missing. SQLite gives its WAL and shared memory the same mode.
pub(super) fn create(file: &Path) {
    let _alone = CREATING.lock();
    // If this fails, the file is there already, or SQLite will say why it cannot be created.
    drop(OpenOptions::new().write(true).create_new(true).mode(PRIVATE).open(file));
}

/// Makes the files private if every user has access to them. A file that is shared only with a group is left as it is.
pub(super) fn restrict(file: &str) {
    for path in ["", "-wal", "-shm"].map(|suffix| format!("{file}{suffix}")) {
        let restricted = std::fs::metadata(&path).and_then(|metadata| {
            match metadata.permissions().mode() & FOR_EVERYONE {
                0 => Ok(()),
                _ => std::fs::set_permissions(&path, Permissions::from_mode(PRIVATE)),
            }
        });
        if let Some(error) = restricted.err().filter(|error| error.kind() != ErrorKind::NotFound) {
            tracing::warn!(%error, "every user can read {path}, and its mode cannot be changed");
        }
    }
}
