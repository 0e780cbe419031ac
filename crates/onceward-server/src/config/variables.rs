//! Where the value of `${NAME}` comes from.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use onceward_util::encoding;

use super::values::{Secret, read_file};

const MAX_FILE: usize = 64 * 1024;

/// Each variable is read once, so that a config has one value for it even if its file is being replaced.
#[derive(Default)]
pub(super) struct Variables {
    /// The setting `secrets_dir`.
    folder: Option<PathBuf>,
    read: RefCell<BTreeMap<String, Secret>>,
}

impl Variables {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, ..Self::default() }
    }

    pub fn get(&self, name: &str) -> Result<String> {
        if let Some(known) = self.read.borrow().get(name) {
            return Ok(known.expose().to_owned());
        }
        let value = self.find(name)?;
        self.read.borrow_mut().insert(name.to_owned(), value.as_str().into());
        Ok(value)
    }

    /// All that have been read.
    pub fn into_values(self) -> BTreeMap<String, Secret> {
        self.read.into_inner()
    }

    fn find(&self, name: &str) -> Result<String> {
        let in_folder = self.folder.as_ref().map(|folder| folder.join(name));
        if let Some(file) = in_folder.as_ref().filter(|file| !matches!(file.try_exists(), Ok(false))) {
            return from_file(file);
        }
        if let Ok(value) = std::env::var(name) {
            return Ok(value);
        }
        let named_file = std::env::var_os(format!("{name}_FILE")).with_context(|| match &in_folder {
            Some(file) => {
                format!("there is no {}, and the environment variable {name} is not set", file.display())
            }
            None => format!("the environment variable {name} is not set"),
        })?;
        from_file(named_file.as_ref()).with_context(|| format!("{name}_FILE"))
    }
}

/// Editors and `echo` add a line end, which is no part of the value.
fn from_file(path: &Path) -> Result<String> {
    let bytes = read_file(path)?;
    ensure!(bytes.len() <= MAX_FILE, "{} is over the limit of 64 KiB", path.display());
    let text = encoding::decode(&bytes).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!text.trim().is_empty(), "{} is empty", path.display());
    Ok(text.trim().to_owned())
}
