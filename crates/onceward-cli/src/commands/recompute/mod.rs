//! `onceward ledger recompute`.

mod likeness;
mod near_misses;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use encoding_rs::Encoding;
use onceward::admin::{Admin, MAX_PAGE, Operator};
use onceward::ledger::{Amount, DEFAULT_UNIT, Recomputed};
use onceward_server::sheets::columns::Columns;
use onceward_server::sheets::number::Decimal;
use onceward_server::sheets::totals::{Reading, Row, encoding, listed};
use onceward_server::usage::usage;
use serde::Serialize;
use sha2::{Digest, Sha256};

use self::near_misses::NearMisses;
use super::context::{Context, KEYS_SHOWN, not_empty};
use crate::progress::Progress;
use crate::terminal;

const MAX_FILE: u64 = 256 * 1024 * 1024;
/// Rows in one transaction, which locks their accounts until it ends.
const CHUNK: usize = 1000;

#[derive(Debug, Args)]
pub struct Options {
    /// An .xlsx workbook, CSV or JSON Lines, with account, subject, total and optionally unit
    #[arg(long, value_name = "FILE")]
    file: PathBuf,
    /// The run's number, higher than every earlier run's. To resume an interrupted run, give the same number
    #[arg(long, value_name = "N")]
    run: i64,
    /// The file's own header for account, subject, total or unit, as in account=사번. May be repeated
    #[arg(long = "column", value_name = "NAME=HEADER")]
    columns: Vec<String>,
    /// The workbook's sheet, if several have the columns
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The subject of rows that name none, such as leave:2026
    #[arg(long, value_parser = not_empty)]
    subject: Option<String>,
    /// The unit of rows that name none
    #[arg(long, default_value = DEFAULT_UNIT)]
    unit: String,
    /// The file's encoding, such as cp949, if it is not UTF-8 and has no byte-order mark
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// The file's decimal mark, which decides what 1.200 and 1,200 mean
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// Start new totals even under names that look like typos, such as 7 where there is 007
    #[arg(long)]
    accept_near_misses: bool,
    /// Your name, for the audit log
    #[arg(long, value_name = "NAME", required_unless_present = "dry_run")]
    operator: Option<String>,
    /// Why, for the audit log
    #[arg(long, required_unless_present = "dry_run")]
    reason: Option<String>,
    /// Show each change, and make none
    #[arg(long)]
    dry_run: bool,
}

#[derive(Debug, Default, Serialize)]
struct Report<'a> {
    run: i64,
    dry_run: bool,
    posted: usize,
    unchanged: usize,
    stale: usize,
    conflict: usize,
    /// Every row that is not unchanged.
    changes: Vec<Change<'a>>,
}

#[derive(Debug, Serialize)]
struct Change<'a> {
    #[serde(flatten)]
    row: &'a Row,
    before: Amount,
    difference: Amount,
    result: Recomputed,
}

pub async fn run(context: &Context, options: &Options) -> Result<()> {
    let Options { file, run, dry_run, .. } = options;
    let or_dry_run = |given: &Option<String>| given.clone().unwrap_or_else(|| "dry run".to_owned());
    let by = Operator::new(&or_dry_run(&options.operator), &or_dry_run(&options.reason))?;
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(bytes.len() as u64 <= MAX_FILE, "{} is over the limit of 256MiB; split it", file.display());
    let columns = Columns::new(&options.columns, options.subject.is_some()).map_err(usage)?;
    let admin = context.admin().await?.dry_run(*dry_run);
    let reading = Reading {
        encoding: options.encoding,
        decimal: options.decimal,
        sheet: options.sheet.as_deref(),
        columns,
        subject: options.subject.as_deref(),
        unit: Some(&options.unit),
        decimals: admin.units().await?,
    };
    let nothing_written = || format!("nothing was written, because of {}", file.display());
    let rows = reading.rows(&bytes).with_context(nothing_written)?;
    // HR's own `Unit` may be a department.
    let overrides_unit = options.unit != DEFAULT_UNIT && rows.iter().all(|row| row.unit != options.unit);
    ensure!(
        !overrides_unit || options.columns.is_empty(),
        "nothing was written: the file's column of units overrides --unit in every row; rename the column, or leave --unit out"
    );
    if !options.accept_near_misses {
        check_near_misses(&admin, &rows).await.with_context(nothing_written)?;
    }
    let name = file.file_name().unwrap_or_default().display();
    let source = format!("run {run} from {name} (sha256 {})", hex::encode(Sha256::digest(&bytes)));
    let progress = Progress::new(rows.len(), "rows");
    let mut report = Report { run: *run, dry_run: *dry_run, ..Report::default() };
    for chunk in rows.chunks(CHUNK) {
        let totals = Vec::from_iter(chunk.iter().map(|row| row.as_of(*run)));
        let changes = admin.recompute(&totals, &source, &by).await;
        let changes = changes.with_context(|| {
            format!("stopped at line {}; it is safe to run the same command again", chunk[0].line)
        })?;
        chunk.iter().zip(changes).for_each(|(row, change)| report.add(row, change.result, change.before));
        progress.advance(chunk.len());
    }
    drop(progress);
    context.print(&report, || report.say())?;
    ensure!(report.stale == 0, "{} rows have a later run than {run}, and stay as they are", report.stale);
    ensure!(
        report.conflict == 0,
        "{} rows had a different total in run {run}; give a higher --run",
        report.conflict
    );
    Ok(())
}

async fn check_near_misses(admin: &Admin, rows: &[Row]) -> Result<()> {
    let (mut near_misses, mut last) = (NearMisses::among(rows), None);
    loop {
        let mut page = admin.ledger_names(last.as_ref(), MAX_PAGE).await?;
        for name in &page {
            near_misses.learn(&name.account, &name.unit, name.subject.as_deref());
        }
        let Some(end) = page.pop() else { break };
        last = Some(end);
    }
    let found = listed(near_misses.found());
    ensure!(
        found.is_empty(),
        "these rows would start new totals beside similar ones; fix them, or give --accept-near-misses:{found}"
    );
    Ok(())
}

impl<'a> Report<'a> {
    fn add(&mut self, row: &'a Row, result: Recomputed, before: Amount) {
        *match result {
            Recomputed::Posted => &mut self.posted,
            Recomputed::Unchanged => &mut self.unchanged,
            Recomputed::Stale => &mut self.stale,
            _ => &mut self.conflict,
        } += 1;
        if result != Recomputed::Unchanged {
            let difference = row.total - before;
            self.changes.push(Change { row, before, difference, result });
        }
    }

    fn say(&self) -> Result<()> {
        let Self { run, dry_run, posted, unchanged, stale, conflict, changes } = self;
        let (mut shown, mut net) = (Vec::new(), BTreeMap::<_, Amount>::new());
        for (place, change) in changes.iter().enumerate() {
            if change.result == Recomputed::Posted {
                net.entry(&change.row.unit)
                    .and_modify(|sum| *sum = *sum + change.difference)
                    .or_insert(change.difference);
            }
            shown.extend(
                (*dry_run || place < KEYS_SHOWN || change.result != Recomputed::Posted).then_some(change),
            );
        }
        if !shown.is_empty() {
            let rows = shown.iter().map(|Change { row, before, difference, result }| {
                let Row { account, unit, subject, total, .. } = (*row).clone();
                [
                    account,
                    unit,
                    subject,
                    before.to_string(),
                    total.to_string(),
                    format!("{difference:+}"),
                    result.to_string(),
                ]
            });
            terminal::table(["ACCOUNT", "UNIT", "SUBJECT", "BEFORE", "TOTAL", "CHANGE", "RESULT"], rows)?;
        }
        if shown.len() < changes.len() {
            terminal::say(format_args!(
                "{} more changes are not shown. --json has them all.",
                changes.len() - shown.len()
            ))?;
        }
        net.iter().try_for_each(|(unit, sum)| terminal::say(format_args!("In all: {sum:+} {unit}.")))?;
        let note = if *dry_run { " This was a dry run: nothing was written." } else { "" };
        terminal::say(format_args!(
            "Run {run}: {posted} posted, {unchanged} unchanged, {stale} stale, {conflict} in conflict.{note}"
        ))
    }
}
