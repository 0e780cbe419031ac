//! `onceward migrate`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use onceward::Database;
use onceward_server::config::Config;
use serde_json::json;

use super::context::{Context, DEFAULT_CONFIG};
use crate::terminal;

#[derive(Debug, Args)]
pub struct Options {
    /// Print the SQL, for Flyway and the like, and connect to nothing. If no database is named, print PostgreSQL's SQL
    #[arg(long)]
    print: bool,
}

pub async fn run(context: &Context, options: Options) -> Result<()> {
    let config = context.config()?;
    let url = config.database.expose();
    if !options.print {
        let version = Database::migrations(url)?.len();
        context.check_folder(&config)?;
        let config = Config { migrate: true, ..config };
        config.open_or_create_database(|note| terminal::eprint("note", note)).await?.close().await;
        return context.print(&json!({ "version": version }), || {
            terminal::say(format_args!("The schema is at version {version}."))
        });
    }
    let has_config = context.config.is_some() || Path::new(DEFAULT_CONFIG).exists();
    let is_named = has_config || context.database.is_some();
    let migrations = Database::migrations(if is_named { url } else { "postgres:" })?;
    let numbered = || (1..).zip(migrations);
    context.print(
        &Vec::from_iter(numbered().map(|(version, sql)| json!({ "version": version, "sql": sql }))),
        || {
            numbered().try_for_each(|(version, sql)| {
                terminal::write(format!("-- Onceward migration {version}\n{sql}").as_bytes())
            })
        },
    )
}
