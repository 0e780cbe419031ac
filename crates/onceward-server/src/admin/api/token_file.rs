//! The operator token that `serve` makes when the config has none.
//!
//! A loopback address does not prove that a caller is trusted, because behind a proxy every caller is local. Being
//! able to read a private file does prove it.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::config::admin::SHORTEST_SECRET;
use crate::config::values::Secret;

const NAME: &str = "onceward.token";
/// How many bytes of the file are read, at most.
const MAX_SIZE: u64 = 4096;

#[derive(Debug)]
pub struct TokenFile {
    pub path: PathBuf,
    pub secret: Secret,
}

impl TokenFile {
    /// Reads the token file beside the SQLite `database`, or else in the working directory. Creates it if missing.
    pub fn open(database: Option<&Path>) -> Result<Self> {
        let path = path_beside(database)?;
        let secret = create(&path).and_then(|()| read(&path)).with_context(|| {
            format!("there are no admin.tokens, and the token file {} cannot be used", path.display())
        })?;
        Ok(Self { path, secret })
    }

    /// Like [`open`](Self::open), for a client of the node that made the file.
    pub fn existing(database: Option<&Path>) -> Result<Self> {
        let path = path_beside(database)?;
        Ok(Self { secret: read(&path).with_context(|| format!("cannot use {}", path.display()))?, path })
    }
}

fn path_beside(database: Option<&Path>) -> Result<PathBuf> {
    Ok(std::path::absolute(database.map_or(NAME.into(), |file| file.with_file_name(NAME)))?)
}

/// Creates the file atomically, readable only by its owner. If several nodes start at once, the first token is kept.
fn create(path: &Path) -> Result<()> {
    if path.try_exists()? {
        return Ok(());
    }
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
    writeln!(draft, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error.into()),
        _ => Ok(()),
    }
}

fn read(path: &Path) -> Result<Secret> {
    let file = File::open(path)?;
    #[cfg(unix)]
    ensure!(
        std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o077 == 0,
        "other users have access to it; delete it to get a new token"
    );
    let text = std::io::read_to_string(file.take(MAX_SIZE))?;
    let secret = text.trim();
    ensure!(
        secret.len() >= SHORTEST_SECRET && secret.bytes().all(|byte| byte.is_ascii_graphic()),
        "it does not hold one token of {SHORTEST_SECRET} characters or more; delete it to get a new one"
    );
    Ok(secret.into())
}
