//! The ledger's entries as CSV that is safe to open in a spreadsheet.

use std::time::SystemTime;

use crate::timestamp::system_time;
use anyhow::Result;
use futures_util::{Stream, StreamExt, stream};
use onceward::admin::{Admin, EntryRecord, MAX_PAGE};

/// The byte-order mark makes Excel read it as UTF-8.
const HEADER: &str = "\u{feff}id,at,account,unit,amount,origin,type,event_id,of_type,of_event_id,counterpart,subject,run,expires_at,memo\r\n";

/// Which entries to export.
#[derive(Clone, Debug, clap::Args)]
pub struct Period {
    /// Only entries from this time on, such as 2026-12-01T00:00+09:00
    #[arg(long, value_name = "TIME")]
    pub from: Option<jiff::Timestamp>,
    /// Only entries before this time
    #[arg(long, value_name = "TIME")]
    pub until: Option<jiff::Timestamp>,
    /// Only entries in this unit
    #[arg(long)]
    pub unit: Option<String>,
}

impl Period {
    fn has(&self, entry: &EntryRecord) -> bool {
        let at = SystemTime::from(entry.created_at);
        self.from.is_none_or(|from| at >= system_time(from))
            && self.until.is_none_or(|until| at < system_time(until))
            && self.unit.as_ref().is_none_or(|unit| *unit == entry.unit)
    }
}

/// The file, a piece at a time.
pub fn entries(admin: Admin, period: Period) -> impl Stream<Item = Result<Vec<u8>>> {
    let pages = stream::try_unfold((admin, period, 0), async |(admin, period, after)| {
        let page = admin.all_entries(after, MAX_PAGE).await?;
        let Some(last) = page.last() else { return Ok(None) };
        let mut file = csv::WriterBuilder::new()
            .terminator(csv::Terminator::CRLF)
            .quote_style(csv::QuoteStyle::NonNumeric)
            .from_writer(Vec::new());
        page.iter().filter(|entry| period.has(entry)).try_for_each(|entry| file.write_record(row(entry)))?;
        Ok(Some((file.into_inner()?, (admin, period, last.id))))
    });
    stream::iter([Ok(HEADER.into())]).chain(pages)
}

fn row(entry: &EntryRecord) -> [String; 15] {
    let optional = |value: &Option<String>| text(value.as_deref().unwrap_or_default());
    [
        entry.id.to_string(),
        entry.created_at.to_string(),
        text(&entry.account),
        text(&entry.unit),
        entry.amount.to_string(),
        entry.origin.clone(),
        optional(&entry.kind),
        optional(&entry.event_id),
        optional(&entry.of_type),
        optional(&entry.of_event_id),
        optional(&entry.counterpart),
        optional(&entry.subject),
        entry.run.map(|run| run.to_string()).unwrap_or_default(),
        entry.expires_at.map(|time| time.to_string()).unwrap_or_default(),
        optional(&entry.memo),
    ]
}

/// An apostrophe goes before whatever a spreadsheet would run as a formula, or would change by reading it as a number.
/// Text that starts with one gets another, so that a program can always take one off.
fn text(value: &str) -> String {
    let is_formula = |part: &str| part.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_changed = value.parse::<f64>().is_ok()
        && (value.starts_with('0') || value.len() > 11 || !super::number::is_digits(value));
    match is_formula(value) || is_changed || value.starts_with(['\'', '\t', '\r', '\n']) {
        true => format!("'{value}"),
        false => value.to_owned(),
    }
}
