//! `--keys-from` for effects: a list of keys, or a provider's export.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use onceward::admin::Admin;
use onceward_server::admin::actions::effects::Actor;
use onceward_server::admin::actions::matching::{Matches, Names};
use onceward_server::config::values;
use onceward_server::usage::usage;

use crate::terminal;

/// The flags that select effects. Only the first can go with a file.
pub const FILTERS: [&str; 8] =
    ["kind", "state", "event_id", "recipient", "trace_id", "provider", "since", "error"];

#[derive(Debug, Args)]
pub struct KeyList {
    /// A file with a key on each line, as TYPE:EVENT_ID[:RECIPIENT], or a provider's export as CSV. With --type, event
    /// ids work too
    #[arg(long, value_name = "FILE", conflicts_with_all = &FILTERS[1..])]
    keys_from: Option<PathBuf>,
    /// The header of the export's column of keys, if it cannot be found
    #[arg(long, value_name = "NAME", requires = "keys_from")]
    column: Option<String>,
    /// Only the export's rows with this status. May be repeated. Needed unless they all plainly succeeded
    #[arg(long = "status", value_name = "VALUE", requires = "keys_from")]
    statuses: Vec<String>,
}

impl KeyList {
    /// The keys to act on. `None` if no file was given.
    pub async fn read(
        &self,
        admin: &Admin,
        actor: &Actor,
        kind: Option<String>,
    ) -> Result<Option<Vec<String>>> {
        let Some(path) = &self.keys_from else { return Ok(None) };
        let (file, candidates) = (values::read_file(path).map_err(usage)?, actor.candidates(kind.clone()));
        let names = Names::of(admin, candidates.as_ref(), &file).await?;
        let keys = names
            .find_in(&file, self.column.as_deref())
            .and_then(|found| self.keys(found, candidates.is_some(), actor.marks_applied()));
        let mut keys = keys.with_context(|| format!("cannot use {}", path.display())).map_err(usage)?;
        let start = kind.map(|kind| onceward::Effect::new(kind, "").key());
        keys.retain(|key| start.as_ref().is_none_or(|start| key.starts_with(start) || !key.contains(':')));
        Ok(Some(keys))
    }

    fn keys(&self, found: Matches, was_compared: bool, marks_applied: bool) -> Result<Vec<String>> {
        let Matches { is_table, mut keys_by_status, all_succeeded, unmatched, .. } = found;
        let counts = Vec::from_iter(
            keys_by_status.iter().map(|(status, keys)| format!("{status:?} ({})", keys.len())),
        );
        ensure!(
            keys_by_status.keys().all(String::is_empty)
                || (all_succeeded && marks_applied)
                || !self.statuses.is_empty(),
            "its rows have the statuses {}; choose with --status",
            counts.join(", ")
        );
        ensure!(
            self.statuses.is_empty() || (is_table && was_compared),
            "--status needs an export, and retry, lookup or resolve"
        );
        for wanted in &self.statuses {
            let is_known = keys_by_status.keys().any(|status| status.eq_ignore_ascii_case(wanted));
            ensure!(
                is_known,
                "no matching row has the status {wanted:?}; the statuses are {}",
                counts.join(", ")
            );
        }
        keys_by_status.retain(|status, keys| {
            let is_chosen = self.statuses.is_empty()
                || self.statuses.iter().any(|wanted| wanted.eq_ignore_ascii_case(status));
            if !is_chosen {
                terminal::eprint("note", &format!("left out for the status {status:?}: {}", keys.len()));
            }
            is_chosen
        });
        let mut keys = Vec::from_iter(BTreeSet::from_iter(keys_by_status.into_values().flatten()));
        // An export also lists effects that are settled, and earlier generations. A list means each of its keys.
        if !(is_table && was_compared) {
            keys.extend(unmatched);
        } else if !unmatched.is_empty() {
            ensure!(
                !keys.is_empty(),
                "none of its {} rows names an effect that this action is for",
                unmatched.len()
            );
            terminal::eprint(
                "note",
                &format!("{} rows name no effect that this action is for", unmatched.len()),
            );
        }
        Ok(keys)
    }
}
