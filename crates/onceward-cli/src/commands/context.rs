//! What every command shares: the global flags, loading the config, opening the stores and printing results.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::Args;
use onceward::Database;
use onceward::admin::{Admin, Operator};
use onceward_server::admin::actions::results::Results;
use onceward_server::config::Config;
use onceward_server::config::file::ConfigFile;
use onceward_server::config::values::{self, Secret};
use onceward_server::sheets::keys;
use onceward_server::usage::usage;
use onceward_util::encoding;
use serde::Serialize;

use super::folder;
use crate::terminal;

pub const DEFAULT_CONFIG: &str = "onceward.toml";
/// How many keys of a long list are shown to people. `--json` has them all.
pub const KEYS_SHOWN: usize = 20;

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub struct Context {
    /// The config file [default: onceward.toml]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The database, in place of the config's: sqlite://FILE, postgres://… or mysql://…
    #[arg(long, global = true, value_name = "URL")]
    pub database: Option<Secret>,
    /// Print JSON for scripts
    #[arg(long, global = true)]
    pub json: bool,
}

impl Context {
    /// The config file, or an empty one if none was named and there is none.
    pub fn file(&self) -> Result<ConfigFile> {
        if self.config.is_none() && !self.path().exists() {
            return Ok(ConfigFile::new(DEFAULT_CONFIG, ""));
        }
        ConfigFile::read(self.path())
    }

    /// All of the config file, which must exist. This needs every secret that it names.
    pub fn whole_config(&self) -> Result<Config> {
        Ok(self.with_flags(ConfigFile::read(self.path())?.whole()?))
    }

    /// Only the settings that open the stores.
    pub fn config(&self) -> Result<Config> {
        Ok(self.with_flags(self.file()?.stores()?))
    }

    fn path(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new(DEFAULT_CONFIG))
    }

    /// Like [`config`](Self::config), for a command that needs an existing database.
    pub fn config_with_data(&self) -> Result<Config> {
        let config = self.config()?;
        self.check_folder(&config)?;
        if let Some(file) = config.sqlite_file().filter(|file| matches!(file.try_exists(), Ok(false))) {
            return Err(usage(anyhow!(
                "there is no database at {}; check the working directory, --config and --database, \
                 or create it with `onceward migrate`",
                std::path::absolute(file)?.display()
            )));
        }
        Ok(config)
    }

    /// Fails if it is unclear which file the config's relative SQLite path means.
    pub fn check_folder(&self, config: &Config) -> Result<()> {
        let file = config.sqlite_file().filter(|_| self.database.is_none());
        file.map_or(Ok(()), |file| folder::check(self.path(), &file).map_err(usage))
    }

    /// For a command that writes new records. The command may create the database before the first `serve`, but only if
    /// the config file leaves no doubt which database `serve` will use.
    pub async fn database_to_write(&self, config: &Config) -> Result<Database> {
        if self.database.is_none() && config.sqlite_file().is_none_or(|file| file.is_absolute()) {
            return Ok(config.open_or_create_database(|note| terminal::eprint("note", note)).await?);
        }
        Ok(self.config_with_data()?.open_database().await?)
    }

    pub fn with_flags(&self, config: Config) -> Config {
        Config { database: self.database.clone().unwrap_or(config.database), ..config }
    }

    /// For a command that reads or changes records.
    pub async fn existing_admin(&self) -> Result<Admin> {
        Ok(Admin::new(&self.config_with_data()?.open_database().await?))
    }

    /// For a command that writes new records.
    pub async fn admin(&self) -> Result<Admin> {
        Ok(Admin::new(&self.database_to_write(&self.config()?).await?))
    }

    /// Prints `record` as JSON, or else calls `for_people`.
    pub fn print(&self, record: &impl Serialize, for_people: impl FnOnce() -> Result<()>) -> Result<()> {
        let printed = if self.json { terminal::json(record) } else { for_people() };
        // The exit status must report the action's result, even if standard output is closed.
        printed.or_else(|error| if error.is::<terminal::Closed>() { Ok(()) } else { Err(error) })
    }

    /// Prints the results of an action on many records, and fails if it was not allowed for some.
    pub fn print_results(&self, results: &Results, dry_run: bool) -> Result<()> {
        let (done, refused) = (results.done.len(), results.refused.len());
        self.print(results, || {
            results.done.iter().take(if dry_run { KEYS_SHOWN } else { 0 }).try_for_each(terminal::say)?;
            for refusal in results.refused.iter().take(KEYS_SHOWN) {
                terminal::say(format_args!("not allowed: {}", refusal.detail))?;
            }
            results.unsettled.iter().take(KEYS_SHOWN).try_for_each(|effect| terminal::say(&effect.detail))?;
            if refused.max(results.unsettled.len()) > KEYS_SHOWN || (dry_run && done > KEYS_SHOWN) {
                terminal::say(format_args!("Only the first {KEYS_SHOWN} are shown. --json has them all."))?;
            }
            let states =
                Vec::from_iter(results.states.iter().map(|(state, count)| format!("{count} {state}")));
            if !states.is_empty() {
                terminal::say(format_args!("Afterwards: {}.", states.join(", ")))?;
            }
            terminal::say(match dry_run {
                true => format!("{done} would be done, and {refused} not allowed. Nothing was changed."),
                false => format!("{done} done, {refused} not allowed. `onceward status` shows what is left."),
            })
        })?;
        ensure!(refused == 0, "the action was not allowed for {refused} of {}", done + refused);
        Ok(())
    }

    /// Prints a whole list, a page at a time. `page` is given the last record so far.
    pub async fn print_list<T: Serialize, const N: usize>(
        &self,
        page: impl AsyncFn(Option<&T>) -> onceward::Result<Vec<T>>,
        titles: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        let mut records = page(None).await?;
        if records.is_empty() {
            return terminal::say(if self.json { "[]" } else { "There are none." });
        }
        let mut separator = "[";
        while !records.is_empty() {
            if self.json {
                let items = records.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
                terminal::write(format!("{separator}{}", items.join(",\n")).as_bytes())?;
                separator = ",\n";
            } else {
                terminal::table(titles, records.iter().map(&row))?;
            }
            records = page(records.last()).await?;
        }
        terminal::write(if self.json { b"]\n" } else { b"" })
    }
}

/// The flags of every operator action.
#[derive(Debug, Args)]
pub struct OperatorFlags {
    /// Your name, for the audit log
    #[arg(long, value_name = "NAME")]
    operator: String,
    /// Why, for the audit log
    #[arg(long)]
    reason: String,
    /// Show what would happen, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl OperatorFlags {
    pub fn operator(&self) -> onceward::Result<Operator> {
        Operator::new(&self.operator, &self.reason)
    }

    /// The verb for a sentence about the result: "would be" in a dry run, and otherwise "is now".
    pub fn tense(&self) -> &'static str {
        if self.dry_run { "would be" } else { "is now" }
    }
}

/// The lines of a `--keys-from` file, as a spreadsheet may have saved them.
pub fn read_keys(file: &Path) -> Result<Vec<String>> {
    let bytes = values::read_file(file).map_err(usage)?;
    let text =
        encoding::decode(&bytes).with_context(|| format!("cannot read {}", file.display())).map_err(usage)?;
    Ok(keys::lines(&text))
}

/// Reads a flag's value as JSON, keeping it as written.
pub fn raw_json(text: &str) -> serde_json::Result<Box<serde_json::value::RawValue>> {
    serde_json::from_str(text)
}

/// Makes an empty value an error, so that a script's unset variable cannot widen a filter.
pub fn not_empty(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("it is empty") } else { Ok(text.to_owned()) }
}
