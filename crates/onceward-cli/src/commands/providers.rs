//! `onceward providers`.

use anyhow::Result;
use clap::{Args, Subcommand};
use onceward::admin::{Admin, ProviderRecord};
use serde_json::json;

use super::context::{Context, Order};
use crate::{providers, terminal, usage};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List providers and the effect types that they apply
    List,
    /// Stop every node from calling a provider
    Pause(Target),
    /// Let calls to a provider go on
    Resume(Target),
}

#[derive(Debug, Args)]
pub struct Target {
    name: String,
    #[command(flatten)]
    order: Order,
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let config =
        if matches!(command, Command::Pause(_)) { context.config()? } else { context.config_with_data()? };
    let db = config.open_database().await?;
    let admin = Admin::new(&db);
    // So that a provider can be paused before its first worker starts.
    let known = admin.providers().await?;
    if config.effects.values().any(|effect| known.iter().all(|provider| provider.name != effect.provider)) {
        providers::worker(&config, &db).map_err(usage)?.register().await?;
    }
    let state = |paused| if paused { "paused" } else { "running" };
    let (Target { name, order }, paused) = match command {
        Command::Pause(target) => (target, true),
        Command::Resume(target) => (target, false),
        Command::List => {
            let providers = admin.providers().await?;
            let row = |provider: &ProviderRecord| {
                [provider.name.clone(), state(provider.paused).into(), provider.types.join(", ")]
            };
            return context.print(&providers, || {
                terminal::table(["NAME", "STATE", "TYPES"], providers.iter().map(row))
            });
        }
    };
    let (admin, operator) = (admin.dry_run(order.dry_run), order.operator()?);
    if paused {
        admin.pause_provider(&name, &operator).await
    } else {
        admin.resume_provider(&name, &operator).await
    }?;
    context.print(&json!({ "name": name, "paused": paused }), || {
        terminal::say(format_args!("{name} {} {}.", order.tense(), state(paused)))
    })
}
