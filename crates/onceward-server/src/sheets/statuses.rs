//! What an export says became of each row. Unless that is plainly a success, the operator chooses the rows.

/// Parts of headers, from the surest to the least sure: `Status` wins over `Billing State`.
const HEADERS: [&[&str]; 2] = [&["status", "상태"], &["state", "result", "outcome", "결과", "event type"]];
const SUCCESSES: [&str; 14] = [
    "succeeded",
    "success",
    "successful",
    "delivered",
    "sent",
    "completed",
    "paid",
    "captured",
    "settled",
    "done",
    "ok",
    "성공",
    "완료",
    "승인",
];
/// They show that a column has statuses, whatever its header is.
const FAILURES: [&str; 14] = [
    "failed",
    "failure",
    "error",
    "declined",
    "rejected",
    "bounced",
    "canceled",
    "cancelled",
    "pending",
    "no",
    "false",
    "실패",
    "취소",
    "거절",
];

pub fn is_success(status: &str) -> bool {
    SUCCESSES.contains(&&*status.to_lowercase())
}

/// The places of the columns that hold statuses.
pub(super) fn columns(header: &[String], rows: &[Vec<String>]) -> Vec<usize> {
    let mut places = named_columns(header);
    if places.is_empty() {
        let cells = rows.iter().flat_map(|row| row.iter().enumerate());
        places.extend(
            cells.filter(|(_, cell)| FAILURES.contains(&&*cell.to_lowercase())).map(|(place, _)| place),
        );
        places.sort_unstable();
        places.dedup();
    }
    places
}

pub(super) fn named_columns(header: &[String]) -> Vec<usize> {
    let names = Vec::from_iter(header.iter().map(|name| name.to_lowercase()));
    let with_any = |parts: &[&str]| {
        Vec::from_iter((0..names.len()).filter(|place| parts.iter().any(|part| names[*place].contains(part))))
    };
    let of_events = || Vec::from_iter(names.iter().position(|name| name == "event"));
    HEADERS.into_iter().map(with_any).find(|places| !places.is_empty()).unwrap_or_else(of_events)
}
