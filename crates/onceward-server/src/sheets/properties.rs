//! However a total or a sheet is written, it is either read correctly or is an error. It is never misread.

use proptest::collection::btree_map;
use proptest::prelude::*;
use proptest::sample::select;

use super::number::{Decimal, whole};
use super::totals::Reading;
use crate::seeded::seeded;

/// The group separator, the decimal mark, and the matching `--decimal`.
const LOCALES: &[(&str, char, Decimal)] = &[
    ("", '.', Decimal::Point),
    (",", '.', Decimal::Point),
    ("'", '.', Decimal::Point),
    (".", ',', Decimal::Comma),
    ("\u{a0}", ',', Decimal::Comma),
];

fn totals() -> impl Strategy<Value = i64> {
    (any::<i64>(), 0..64u32).prop_map(|(total, shift)| total >> shift)
}

fn grouped(total: i64, mark: &str) -> String {
    let digits = total.unsigned_abs().to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(|group| str::from_utf8(group).unwrap());
    format!("{}{}", if total < 0 { "-" } else { "" }, Vec::from_iter(groups).join(mark))
}

fn encoded(text: &str, encoding: &str) -> Vec<u8> {
    match encoding {
        "utf-16le" => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "utf-16be" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        "cp949" => encoding_rs::EUC_KR.encode(text).0.into_owned(),
        "utf-8 with a mark" => format!("\u{feff}{text}").into_bytes(),
        _ => text.into(),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_whole_number_is_never_misread(total in totals(), (mark, point, decimal) in select(LOCALES), cents: bool) {
        let text = grouped(total, mark) + &if cents { format!("{point}00") } else { String::new() };
        prop_assert_eq!(whole(&text, Some(decimal)).unwrap(), total);
        match whole(&text, None) {
            Ok(read) => prop_assert_eq!(read, total),
            Err(error) => prop_assert!(error.to_string().contains("--decimal"), "{text}: {error}"),
        }
    }

    #[test]
    fn a_fraction_is_an_error(total in totals(), (mark, point, decimal) in select(LOCALES), cents in 1..100u8) {
        let text = format!("{}{point}{cents:02}", grouped(total, mark));
        prop_assert!(whole(&text, Some(decimal)).is_err() && whole(&text, None).is_err());
    }

    #[test]
    fn a_sheet_is_read_as_it_was_written(
        rows in btree_map(r#"[0a김][0a김,;|" ]{0,4}[0a"]"#, totals(), 1..5),
        delimiter in select(&b",;\t|"[..]),
        line_end in select(&["\n", "\r\n", "\r"][..]),
        encoding in select(&["utf-8", "utf-8 with a mark", "utf-16le", "utf-16be", "cp949"][..]),
    ) {
        let mut csv = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        csv.write_record(["Total", "note", "account", "subject"]).unwrap();
        let mut json_lines = "\n".to_owned();
        for (account, total) in &rows {
            csv.write_record([&grouped(*total, ","), "", account, "leave"]).unwrap();
            json_lines += &format!("{}\n", serde_json::json!({ "account": account, "subject": "leave", "total": total }));
        }
        let unmarked = matches!(encoding, "utf-16be" | "cp949").then(|| super::totals::encoding(encoding).unwrap());
        for text in [String::from_utf8(csv.into_inner().unwrap()).unwrap(), json_lines] {
            let reading = Reading { encoding: unmarked, decimal: Some(Decimal::Point), ..Reading::default() };
            let read = reading.rows(&encoded(&text.replace('\n', line_end), encoding)).unwrap();
            let read = Vec::from_iter(read.into_iter().map(|row| (row.line, (row.account, row.total.whole().unwrap()))));
            prop_assert_eq!(read, Vec::from_iter((2..).zip(rows.clone())));
        }
    }
}
