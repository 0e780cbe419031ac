//! `onceward providers`.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::{Args, Subcommand};
use onceward::admin::{Admin, ProviderRecord};
use onceward_server::config::file::EffectOutline;
use onceward_server::providers;
use onceward_server::usage::usage;
use serde::Serialize;
use serde_json::json;

use super::context::{Context, OperatorFlags};
use crate::terminal;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List providers and the effect types that they apply
    List,
    /// Stop every node from calling a provider
    Pause(Target),
    /// Let nodes call a paused provider again
    Resume(Target),
}

#[derive(Debug, Args)]
pub struct Target {
    name: String,
    #[command(flatten)]
    flags: OperatorFlags,
}

#[derive(Debug, Serialize)]
struct Listed {
    name: String,
    types: Vec<String>,
    paused: bool,
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::List => list(context).await,
        Command::Pause(target) => set_paused(context, target, true).await,
        Command::Resume(target) => set_paused(context, target, false).await,
    }
}

fn state(paused: bool) -> &'static str {
    if paused { "paused" } else { "running" }
}

/// Lists the providers that workers have registered, and those that are only in the config so far.
async fn list(context: &Context) -> Result<()> {
    let config = context.config_with_data()?;
    let mut providers = BTreeMap::new();
    for (kind, EffectOutline { provider: name }) in &context.file()?.outline()?.effects {
        let unregistered = || Listed { name: name.clone(), types: Vec::new(), paused: false };
        providers.entry(name.clone()).or_insert_with(unregistered).types.push(kind.clone());
    }
    for ProviderRecord { name, types, paused, .. } in
        Admin::new(&config.open_database().await?).providers().await?
    {
        providers.insert(name.clone(), Listed { name, types, paused });
    }
    let providers = Vec::from_iter(providers.into_values());
    let row =
        |provider: &Listed| [provider.name.clone(), state(provider.paused).into(), provider.types.join(", ")];
    context.print(&providers, || terminal::table(["NAME", "STATE", "TYPES"], providers.iter().map(row)))
}

async fn set_paused(context: &Context, Target { name, flags }: Target, paused: bool) -> Result<()> {
    let (by, file) = (flags.operator()?, context.file()?);
    let db = match paused {
        true => context.database_to_write(&context.config()?).await?,
        false => context.config_with_data()?.open_database().await?,
    };
    let admin = Admin::new(&db).dry_run(flags.dry_run);
    // Register a new provider, so that it can be paused before its first worker starts. Other providers' rules stay as
    // they are.
    let is_new = file.outline()?.effects.values().any(|effect| effect.provider == name)
        && admin.providers().await?.iter().all(|known| known.name != name);
    if is_new && !flags.dry_run {
        let mut config = file.whole()?;
        config.effects.retain(|_, effect| effect.provider == name);
        providers::worker(&config, &db, onceward_brokers::publisher).map_err(usage)?.register().await?;
    }
    match paused {
        _ if is_new && flags.dry_run => {}
        true => admin.pause_provider(&name, &by).await?,
        false => admin.resume_provider(&name, &by).await?,
    }
    context.print(&json!({ "name": name, "paused": paused }), || {
        terminal::say(format_args!("{name} {} {}.", flags.tense(), state(paused)))
    })
}
