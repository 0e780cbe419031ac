//! Many calls to the ledger in one transaction. Those that are plain share their statements, and the others take turns.

use std::collections::{BTreeSet, HashSet};

use super::operations::{IfMissing, Operations};
use super::sql::ledger::{advance_runs, close_balances, latest_runs, open_balances};
use crate::error::Result;
use crate::model::ledger::plain::PlainEntry;
use crate::model::ledger::{
    Amount, Call, NewEntry, Posted, Recomputed, Reversed, Step, Total, check_room, judge_run,
};

impl dyn Operations {
    /// Posts each group's entries together or not at all. If an entry is not done, the rest of its group get `None`, and
    /// nothing of the group is stored. No two entries may have one type and event id.
    pub async fn post_groups(&mut self, groups: &[&[NewEntry]]) -> Result<Vec<Option<Posted>>> {
        let plain =
            groups.iter().map(|group| group.iter().map(PlainEntry::of).collect()).collect::<Option<Vec<_>>>();
        if let Some(plain) = plain
            && let Some(results) = self.post_plain(&plain).await?
        {
            return Ok(results);
        }
        let entries = groups.iter().copied().flatten();
        let names = BTreeSet::from_iter(
            entries.flat_map(|entry| entry.accounts().map(|account| (account, &*entry.unit))),
        );
        if names.len() > 1 {
            let locked = open_balances(self.sql(), &names).await?;
            close_balances(self.sql(), &locked).await?;
        }
        let mut results = Vec::new();
        for group in groups {
            results.extend(self.post_group(group).await?);
        }
        Ok(results)
    }

    async fn post_group(&mut self, group: &[NewEntry]) -> Result<Vec<Option<Posted>>> {
        match group {
            [] => return Ok(Vec::new()),
            // A lone credit leaves nothing to undo.
            [credit @ NewEntry { call: Call::Post { amount, .. }, .. }] if !amount.is_negative() => {
                return Ok(vec![Some(self.post(credit).await?)]);
            }
            _ => self.sql().script("SAVEPOINT onceward_entries").await?,
        }
        let mut results = vec![None; group.len()];
        for (place, entry) in group.iter().enumerate() {
            let result = match entry.call {
                Call::Reverse => self.post_reversal(entry).await?,
                _ => self.post(entry).await?,
            };
            if !result.is_done() {
                self.sql().script("ROLLBACK TO onceward_entries").await?;
                results.fill(None);
                results[place] = Some(result);
                break;
            }
            results[place] = Some(result);
        }
        self.sql().script("RELEASE SAVEPOINT onceward_entries").await.map(|()| results)
    }

    /// A reversal as a member of a group, which goes on whether or not the post has come.
    async fn post_reversal(&mut self, entry: &NewEntry) -> Result<Posted> {
        Ok(match self.reverse(&entry.kind, &entry.event_id, IfMissing::Remember).await? {
            Reversed::Posted => Posted::Posted,
            Reversed::Duplicate => Posted::Duplicate,
            Reversed::Missing => Posted::Reversed,
        })
    }

    /// The result for each total, with the subject's total beforehand.
    pub async fn recompute_all(&mut self, totals: &[&Total]) -> Result<Vec<(Recomputed, Amount)>> {
        let mut subjects = HashSet::new();
        let is_first =
            |of: &&&Total| subjects.insert((of.account.clone(), of.unit.clone(), of.subject.clone()));
        // A subject that comes again must see its earlier total.
        let (totals, rest) = totals.split_at(totals.iter().take_while(is_first).count());
        let names = BTreeSet::from_iter(totals.iter().map(|of| (&*of.account, &*of.unit)));
        let mut balances = open_balances(self.sql(), &names).await?;
        let (mut results, mut steps, mut with_lots) = (Vec::new(), Vec::new(), Vec::new());
        for (of, latest) in totals.iter().zip(latest_runs(self.sql(), totals).await?) {
            let open = balances.get_mut(&(of.account.clone(), of.unit.clone())).expect("its balance is open");
            let run = of.run_in(open.decimals).map_err(|error| error.context(&of.account))?;
            let result = match judge_run(run, latest).map_err(|error| error.context(&of.account))? {
                Step::Stop(result) => result,
                Step::Advance { difference } => {
                    if open.has_lots {
                        with_lots.push(of);
                    } else {
                        check_room(difference, open.balance).map_err(|error| error.context(&of.account))?;
                        open.balance += difference;
                        steps.push((*of, run, difference));
                    }
                    if difference == 0 { Recomputed::Unchanged } else { Recomputed::Posted }
                }
            };
            results.push((result, Amount::of_steps(latest.map_or(0, |run| run.total), open.decimals)));
        }
        advance_runs(self.sql(), &steps).await?;
        close_balances(self.sql(), &balances).await?;
        for total in with_lots {
            let _ = self.recompute(total).await?;
        }
        if !rest.is_empty() {
            results.extend(Box::pin(self.recompute_all(rest)).await?);
        }
        Ok(results)
    }
}
