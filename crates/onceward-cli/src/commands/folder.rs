//! Detects a command that would open the wrong SQLite file because of its working directory.
//!
//! A relative path to a SQLite file starts from the working directory. If the config is in another folder, its author
//! may have meant the path to start from that folder, and a second database would let every key run again.

use std::path::{Path, PathBuf, absolute};

use anyhow::{Result, bail};

/// systemd sets this variable to the service's data folder, and so does our Docker image.
const STATE_DIRECTORY: &str = "STATE_DIRECTORY";

/// Fails if it is unclear which file `database`, as written in `config`, stands for.
pub fn check(config: &Path, database: &Path) -> Result<()> {
    // If the config is a symlink, and the only database is beside its target, use the target's folder.
    let has_database = |target: &PathBuf| target.with_file_name(database).exists() && !database.exists();
    let config = config.canonicalize().ok().filter(has_database).map_or_else(|| absolute(config), Ok)?;
    let folder = config.parent().unwrap_or(&config);
    let (here, beside) = (absolute(database)?, folder.join(database));
    if database.is_absolute() || is_working_directory(folder) || is_same(&here, &beside) {
        return Ok(());
    }
    let is_meant = std::env::var_os(STATE_DIRECTORY)
        .is_some_and(|folders| std::env::split_paths(&folders).any(|folder| is_working_directory(&folder)));
    let found = (here.try_exists()?, beside.try_exists()?);
    let (here, beside) = (here.display(), beside.display());
    let doubt = match found {
        (true, false) => return Ok(()),
        (true, true) | (false, false) if is_meant => return Ok(()),
        (true, true) => format!("there is a database at {here}, and another at {beside}"),
        (false, true) => format!("there is no database at {here}, but there is one at {beside}"),
        (false, false) => format!("there is no database at {here}, nor at {beside}"),
    };
    bail!(
        "{doubt}. {} is in another folder, so give the database's absolute path in it, \
         as in database = \"sqlite://{beside}\"",
        config.display()
    )
}

fn is_working_directory(folder: &Path) -> bool {
    is_same(folder, Path::new("."))
}

fn is_same(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}
