//! `onceward effects`.

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use onceward::admin::{Admin, AttemptRecord, EffectFilter, EffectRecord, MAX_PAGE, Resolution};
use onceward::outbox::EffectState;
use serde_json::value::RawValue;

use super::context::{Context, Fact, Order, raw_json};
use crate::api::effects::Detail;
use crate::config::values::Span;
use crate::terminal::{self, cell};
use crate::{providers, usage};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List effects, oldest first
    List(Selection),
    /// Show one effect with all its attempts
    Show { key: String },
    /// Ask the provider now whether an unknown effect was applied
    Lookup { key: String },
    /// Send a failed effect again, rendered afresh under a new key
    Retry(Target),
    /// Stop an effect from being sent
    Cancel(Target),
    /// Record whether an unknown effect was applied
    Resolve {
        #[command(flatten)]
        target: Target,
        #[arg(long = "as", value_name = "FACT")]
        fact: Fact,
        /// The provider's response, if it was applied
        #[arg(long, value_name = "JSON", value_parser = raw_json)]
        response: Option<Box<RawValue>>,
    },
    /// Repeat an effect that was applied, or may have been
    Resend {
        #[command(flatten)]
        target: Target,
        /// The generation to repeat, so that ordering it twice sends once
        #[arg(long, value_name = "N", default_value_t = 1)]
        generation: u32,
    },
}

#[derive(Debug, Args)]
pub struct Target {
    key: String,
    #[command(flatten)]
    order: Order,
}

#[derive(Debug, Args)]
pub struct Selection {
    /// pending, sending, succeeded, failed, cancelled or unknown
    #[arg(long)]
    state: Option<EffectState>,
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    #[arg(long, value_name = "ID")]
    event_id: Option<String>,
    #[arg(long, value_name = "ID")]
    recipient: Option<String>,
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// Enqueued within this long, such as 2h
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,
    /// Whose last error contains this
    #[arg(long, value_name = "TEXT")]
    error: Option<String>,
}

impl From<Selection> for EffectFilter {
    fn from(Selection { state, kind, event_id, recipient, provider, since, error }: Selection) -> Self {
        let mut filter = Self::default();
        (filter.state, filter.kind, filter.provider, filter.error) = (state, kind, provider, error);
        (filter.event_id, filter.recipient) = (event_id, recipient);
        filter.since = since.map(|since| since.0);
        filter
    }
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let config = context.config()?;
    let db = config.open_database().await?;
    let admin = Admin::new(&db);
    let acting = |order: &Order| admin.clone().dry_run(order.dry_run);
    let (effect, Target { order, .. }) = match command {
        Command::List(selection) => return list(context, &admin, &selection.into()).await,
        Command::Show { key } => return show(context, &admin, &key).await,
        Command::Lookup { key } => {
            providers::worker(&config, &db).map_err(usage)?.look_up(&key).await?;
            return show(context, &admin, &key).await;
        }
        Command::Retry(target) => {
            (acting(&target.order).retry(&target.key, &target.order.operator()?).await?, target)
        }
        Command::Cancel(target) => {
            (acting(&target.order).cancel(&target.key, &target.order.operator()?).await?, target)
        }
        Command::Resolve { target, fact, response } => {
            let resolution = match (fact, response) {
                (Fact::Applied, response) => Resolution::Applied(response),
                (Fact::NotApplied, None) => Resolution::NotApplied,
                (Fact::NotApplied, Some(_)) => {
                    return Err(usage(anyhow!("--response goes with --as applied")));
                }
            };
            (acting(&target.order).resolve(&target.key, resolution, &target.order.operator()?).await?, target)
        }
        Command::Resend { target, generation } => {
            (acting(&target.order).resend(&target.key, generation, &target.order.operator()?).await?, target)
        }
    };
    let EffectRecord { key, state, generation, .. } = &effect;
    context.print(&effect, || {
        terminal::say(format_args!("{key} {} {state}, at generation {generation}.", order.tense()))
    })
}

async fn list(context: &Context, admin: &Admin, filter: &EffectFilter) -> Result<()> {
    let page = async |last: Option<&EffectRecord>| {
        admin.effects(filter, last.map_or(0, |effect| effect.id), MAX_PAGE).await
    };
    let row = |effect: &EffectRecord| {
        let EffectRecord { key, state, attempts, created_at, last_error, .. } = effect;
        [
            key.clone(),
            state.to_string(),
            attempts.to_string(),
            created_at.to_string(),
            cell(last_error.as_ref()),
        ]
    };
    context.print_list(page, ["KEY", "STATE", "ATTEMPTS", "CREATED", "LAST ERROR"], row).await
}

async fn show(context: &Context, admin: &Admin, key: &str) -> Result<()> {
    let effect = admin.effect(key).await?;
    let detail = Detail { history: admin.attempts(&effect).await?, effect };
    context.print(&detail, || {
        let Detail { effect, history } = &detail;
        terminal::fields([
            ("key", effect.key.clone()),
            ("state", effect.state.to_string()),
            ("generation", effect.generation.to_string()),
            ("ordering key", cell(effect.ordering_key.as_ref())),
            ("created", effect.created_at.to_string()),
            ("due", cell(effect.due_at)),
            ("finished", cell(effect.finished_at)),
            ("last error", cell(effect.last_error.as_ref())),
            ("payload", cell(effect.payload.as_ref())),
            ("response", cell(effect.response.as_ref())),
        ])?;
        if history.is_empty() {
            return Ok(());
        }
        let row = |attempt: &AttemptRecord| {
            let AttemptRecord { number, generation, started_at, outcome, error, .. } = attempt;
            [
                number.to_string(),
                generation.to_string(),
                started_at.to_string(),
                outcome.clone(),
                cell(error.as_ref()),
            ]
        };
        terminal::say("")?;
        terminal::table(["ATTEMPT", "GENERATION", "STARTED", "OUTCOME", "ERROR"], history.iter().map(row))
    })
}
