//! `onceward requests resolve`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use onceward::admin::{Admin, Operator, RequestRecord, RequestResolution, RequestState};
use onceward_server::admin::actions::Fact;
use onceward_server::admin::actions::requests::{self, Among, Evidence, Resolved};
use onceward_server::admin::actions::results::Results;
use onceward_server::usage::usage;
use serde_json::value::RawValue;

use super::selection::{Selection, find};
use crate::commands::context::{Context, OperatorFlags, raw_json, read_keys};
use crate::progress::Progress;
use crate::terminal;

const MANY: [&str; 3] = ["keys_from", "state", "since"];
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Debug, Args)]
#[command(after_help = r#"Examples:
  onceward requests resolve order-7 --as not-applied --operator mina --reason "no charge at the bank"
  onceward requests resolve order-7 --as applied --status 201 --response '{"id":"ch_1"}' --operator mina --reason "found it"
  onceward requests resolve --keys-from charged.txt --as applied --operator mina --reason "in the bank's export""#)]
pub struct Options {
    /// The key of one request. Or choose many, by filter or by --keys-from
    #[arg(conflicts_with_all = MANY, required_unless_present_any = MANY)]
    key: Option<String>,
    /// A file with a key on each line
    #[arg(long, value_name = "FILE", conflicts_with_all = ["state", "since"])]
    keys_from: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    among: Among,
    /// Whether the request ran. If not, the next retry runs it
    #[arg(long = "as", value_name = "FACT")]
    fact: Fact,
    /// The body that retries of one request get. With neither this nor --status, they get `already_done`
    #[arg(long, value_name = "JSON", value_parser = raw_json, conflicts_with_all = MANY)]
    response: Option<Box<RawValue>>,
    /// The status that retries of one request get [default: 200]
    #[arg(long, conflicts_with_all = MANY)]
    status: Option<u16>,
    #[command(flatten)]
    evidence: Evidence,
    #[command(flatten)]
    pub(super) flags: OperatorFlags,
}

impl Options {
    pub async fn run(&self, context: &Context, admin: &Admin) -> Result<()> {
        self.check().map_err(usage)?;
        let by = self.flags.operator()?;
        match &self.key {
            Some(key) => self.on_one(context, admin, key, &by).await,
            None => context.print_results(&self.on_many(admin, &by).await?, self.flags.dry_run),
        }
    }

    fn check(&self) -> Result<()> {
        self.resolution()?;
        let is_unknown = self.selection.state.is_none_or(|state| state == RequestState::Unknown);
        ensure!(is_unknown, "only unknown requests can be resolved");
        let Evidence { attempt, as_of } = &self.evidence;
        ensure!(as_of.is_none_or(|time| time <= jiff::Timestamp::now()), "the as-of time is in the future");
        if self.key.is_none() {
            ensure!(attempt.is_none(), "--attempt is for one request");
            // A retry may have run since the list was made, and have become unknown too.
            ensure!(
                self.fact == Fact::Applied || as_of.is_some(),
                "to resolve many as not-applied, give --as-of: when you read the upstream's records"
            );
        }
        Ok(())
    }

    fn resolution(&self) -> Result<RequestResolution> {
        requests::resolution(self.fact, self.response.clone(), self.status, &self.evidence)
    }

    async fn objection(&self, admin: &Admin, request: &RequestRecord) -> onceward::Result<Option<String>> {
        requests::objection(admin, request, &self.among, self.fact, &self.evidence).await
    }

    async fn on_one(&self, context: &Context, admin: &Admin, key: &str, by: &Operator) -> Result<()> {
        let request = find(admin, key, &self.among, Some(RequestState::Unknown)).await?;
        if let Some(objection) = self.objection(admin, &request).await? {
            bail!("{key}: {objection}");
        }
        admin.resolve_request(&request, self.resolution()?, by).await?;
        let meaning =
            if self.fact == Fact::Applied { "retries will not run it" } else { "the next retry runs it" };
        let resolved = Resolved::new(request, self.fact, self.flags.dry_run);
        context.print(&resolved, || {
            terminal::say(format_args!("{key} {} {}: {meaning}.", self.flags.tense(), resolved.state))
        })
    }

    /// Each request is resolved in its own commit, with its own row in the audit log.
    async fn on_many(&self, admin: &Admin, by: &Operator) -> Result<Results> {
        let mut results = Results::default();
        let chosen = if let Some(file) = &self.keys_from {
            self.named_in(file, admin, &mut results).await?
        } else {
            let mut filter = self.selection.filter();
            filter.state = Some(RequestState::Unknown);
            requests::all(admin, &filter, &self.among).await?
        };
        let progress = Progress::new(chosen.len(), "requests");
        for request in chosen {
            progress.advance(1);
            let resolved = admin.resolve_request(&request, self.resolution()?, by).await;
            let done = results.done.len();
            results
                .note(request.key, resolved)
                .with_context(|| format!("stopped after {done} requests, which `onceward audit` lists"))?;
        }
        Ok(results)
    }

    /// The requests whose keys are in `file`. A key must match only one record, in any state: if it matched an unknown
    /// request and another caller's finished request, the list could mean either.
    async fn named_in(
        &self,
        file: &Path,
        admin: &Admin,
        results: &mut Results,
    ) -> Result<Vec<RequestRecord>> {
        let (mut named, mut has_objection) = (Vec::new(), false);
        for key in BTreeSet::from_iter(read_keys(file)?) {
            match &self.find_when_finished(admin, &key).await?[..] {
                [] => results.refuse(key, "no request has this key"),
                [only] => match self.objection(admin, only).await? {
                    None => named.push(only.clone()),
                    Some(objection) => {
                        has_objection = true;
                        results.refuse(key, &objection);
                    }
                },
                _ => results.refuse(key, "several requests have this key; give --scope or --caller"),
            }
        }
        for request in named.extract_if(.., |_| has_objection) {
            results.refuse(
                request.key,
                "the list seems to be of another caller or scope; give --caller or --scope",
            );
        }
        Ok(named)
    }

    /// Finds a key's records, and waits if a request that the list says was applied is still running. If skipped, that
    /// request could become unknown, and later be released along with those that did not run.
    async fn find_when_finished(&self, admin: &Admin, key: &str) -> Result<Vec<RequestRecord>> {
        let mut awaited = None;
        loop {
            let found = requests::find(admin, key, &self.among, None).await?;
            match &found[..] {
                [only]
                    if self.fact == Fact::Applied
                        && only.state == RequestState::Processing
                        && awaited.as_ref().is_none_or(|attempt| *attempt == only.attempt) =>
                {
                    if awaited.replace(only.attempt.clone()).is_none() {
                        terminal::eprint(
                            "note",
                            &format!("waiting for {key}, which may run until {}", only.deadline),
                        );
                    }
                    tokio::time::sleep(POLL_INTERVAL).await;
                }
                _ => return Ok(found),
            }
        }
    }
}
