//! `onceward effects`.

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use onceward::admin::{Admin, AttemptRecord, EffectFilter, EffectRecord, MAX_PAGE, Operator};
use onceward::outbox::EffectState;
use onceward_server::admin::actions::Fact;
use onceward_server::admin::actions::effects::{Action, Actor, Detail};
use onceward_server::config::values::Span;
use onceward_server::providers;
use onceward_server::usage::usage;
use serde_json::value::RawValue;

use super::audit;
use super::context::{Context, OperatorFlags, not_empty, raw_json};
use super::key_list::{FILTERS, KeyList};
use crate::progress::Progress;
use crate::terminal::{self, cell};

#[derive(Debug, Subcommand)]
#[command(after_help = r#"Examples:
  onceward effects list --state unknown --type coupon
  onceward effects show coupon:evt-1
  onceward effects retry --provider coupons --error 400 --dry-run --operator mina --reason "template fixed"
  onceward effects resolve --keys-from issued.txt --as applied --operator mina --reason "in the provider's export""#)]
pub enum Command {
    /// List effects, oldest first
    List(Selection),
    /// Show one effect with all its attempts
    Show { key: String },
    /// Ask the provider now whether unknown effects were applied
    Lookup {
        #[command(flatten)]
        target: Target,
        /// Your name, for the audit log
        #[arg(long, value_name = "NAME", env = "USER", default_value = "command line")]
        operator: String,
        /// Why, for the audit log
        #[arg(long, default_value = "asked for a lookup")]
        reason: String,
        /// Show which effects would be looked up
        #[arg(long)]
        dry_run: bool,
    },
    /// Send failed effects again, rendered again and under a new key
    Retry(ActionOptions),
    /// Stop effects from being sent
    Cancel(ActionOptions),
    /// Record whether unknown effects were applied, or that partial ones have been dealt with
    Resolve {
        #[command(flatten)]
        options: ActionOptions,
        /// What the provider's records show. An effect that was not applied is sent again
        #[arg(long = "as", value_name = "FACT")]
        fact: Fact,
        /// The provider's response, if it was applied
        #[arg(long, value_name = "JSON", value_parser = raw_json)]
        response: Option<Box<RawValue>>,
        /// When you read the provider's records, such as 2026-03-01T09:30+09:00. An effect whose call could have been
        /// running after that time is not resolved. Needed to resolve many as not-applied
        #[arg(long, value_name = "TIME")]
        as_of: Option<jiff::Timestamp>,
        /// The last attempt that you checked, as `effects show` numbers it. Give this or --as-of for an effect that was
        /// unknown before and has been sent since
        #[arg(long, value_name = "N")]
        attempt: Option<u32>,
    },
    /// Repeat effects that were applied, or may have been
    Resend {
        #[command(flatten)]
        options: ActionOptions,
        /// The generation to repeat, so that running this command twice sends only once
        #[arg(long, value_name = "N", default_value_t = 1)]
        generation: u32,
    },
    /// Clear a type's `money` flag. Removing `money` from the config does not clear it
    ClearMoney {
        #[arg(value_name = "TYPE")]
        kind: String,
        #[command(flatten)]
        flags: OperatorFlags,
    },
}

#[derive(Debug, Args)]
pub struct ActionOptions {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    flags: OperatorFlags,
}

#[derive(Debug, Args)]
pub struct Target {
    /// The key of one effect. Or choose many, by filter or by --keys-from
    #[arg(conflicts_with_all = FILTERS, conflicts_with = "keys_from", required_unless_present_any = FILTERS.iter().chain(&["keys_from"]))]
    key: Option<String>,
    #[command(flatten)]
    list: KeyList,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Debug, Args)]
pub struct Selection {
    /// pending, sending, succeeded, partial, failed, cancelled or unknown
    #[arg(long)]
    state: Option<EffectState>,
    #[arg(long = "type", value_name = "TYPE", value_parser = not_empty)]
    kind: Option<String>,
    #[arg(long, value_name = "ID", value_parser = not_empty)]
    event_id: Option<String>,
    #[arg(long, value_name = "ID", value_parser = not_empty)]
    recipient: Option<String>,
    #[arg(long, value_name = "ID", value_parser = not_empty)]
    trace_id: Option<String>,
    #[arg(long, value_name = "NAME", value_parser = not_empty)]
    provider: Option<String>,
    /// Only effects enqueued in the last DURATION, such as 2h
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,
    /// Only effects whose last error contains this text
    #[arg(long, value_name = "TEXT", value_parser = not_empty)]
    error: Option<String>,
}

impl From<Selection> for EffectFilter {
    fn from(
        Selection { state, kind, event_id, recipient, trace_id, provider, since, error }: Selection,
    ) -> Self {
        let mut filter = Self::default();
        (filter.state, filter.kind, filter.provider, filter.error) = (state, kind, provider, error);
        (filter.event_id, filter.recipient, filter.trace_id) = (event_id, recipient, trace_id);
        filter.since = since.map(|since| since.0);
        filter
    }
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let db = context.config_with_data()?.open_database().await?;
    let admin = Admin::new(&db);
    let (ActionOptions { target, flags }, action) = match command {
        Command::List(selection) => return list(context, &admin, &selection.into()).await,
        Command::Show { key } => return show(context, &admin, &key).await,
        Command::Lookup { target, operator, reason, dry_run } => {
            let config = context.file()?.whole()?;
            let action =
                Action::Lookup(providers::worker(&config, &db, onceward_brokers::publisher).map_err(usage)?);
            let actor = Actor::new(&admin, action, Operator::new(&operator, &reason)?, dry_run);
            let Some(key) = &target.key else {
                return on_many(context, &admin, &actor, target, dry_run).await;
            };
            actor.on(key).await?;
            return show(context, &admin, key).await;
        }
        Command::ClearMoney { kind, flags } => {
            admin.dry_run(flags.dry_run).clear_money(&kind, &flags.operator()?).await?;
            return context.print(&serde_json::json!({ "type": kind, "money": false }), || {
                terminal::say(format_args!("{kind} {} a type like any other.", flags.tense()))
            });
        }
        Command::Retry(options) => (options, Action::Retry),
        Command::Cancel(options) => (options, Action::Cancel),
        Command::Resolve { options, fact, response, as_of, attempt } => {
            (options, Action::resolve(fact, response, as_of, attempt).map_err(usage)?)
        }
        Command::Resend { options, generation } => (options, Action::Resend(generation)),
    };
    let actor = Actor::new(&admin, action, flags.operator()?, flags.dry_run);
    let Some(key) = &target.key else { return on_many(context, &admin, &actor, target, flags.dry_run).await };
    let effect = actor.on(key).await?;
    let EffectRecord { state, generation, .. } = &effect;
    context.print(&effect, || {
        terminal::say(format_args!("{key} {} {state}, at generation {generation}.", flags.tense()))
    })
}

async fn on_many(
    context: &Context,
    admin: &Admin,
    actor: &Actor,
    target: Target,
    dry_run: bool,
) -> Result<()> {
    actor.check_for_many().map_err(usage)?;
    let (state, kind) = (target.selection.state, target.selection.kind.clone());
    let listed = target.list.read(admin, actor, kind).await?;
    let is_listed = listed.is_some();
    let mut keys = listed.unwrap_or_default();
    if !is_listed {
        let (filter, mut after) = (actor.narrowed(target.selection.into()).map_err(usage)?, 0);
        while let page @ [.., last] = &admin.effects(&filter, after, MAX_PAGE).await?[..] {
            keys.extend(page.iter().map(|effect| effect.key.clone()));
            after = last.id;
        }
    }
    let progress = Progress::new(keys.len(), "effects");
    let results = actor.on_each(keys, state, || progress.advance(1)).await;
    let results = results.map_err(|error| {
        anyhow!(
            "{error}; {} effects were handled before this error, and `onceward audit` lists them",
            progress.done()
        )
    })?;
    drop(progress);
    context.print_results(&results, dry_run)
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
    let detail = Detail::of(admin, admin.effect(key).await?).await?;
    context.print(&detail, || {
        let Detail { effect, history, audit, blocked_by, applied_generation, .. } = &detail;
        terminal::fields([
            ("key", effect.key.clone()),
            ("state", effect.state.to_string()),
            ("generation", effect.generation.to_string()),
            ("ordering key", cell(effect.ordering_key.as_ref())),
            ("applied in generation", cell(*applied_generation)),
            ("waits for", cell(blocked_by.as_ref())),
            ("trace id", cell(effect.trace_id.as_ref())),
            ("created", effect.created_at.to_string()),
            ("due", cell(effect.due_at)),
            ("finished", cell(effect.finished_at)),
            ("last error", cell(effect.last_error.as_ref())),
            ("payload", cell(effect.payload.as_ref())),
            ("response", cell(effect.response.as_ref())),
        ])?;
        audit::print_actions(audit)?;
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
