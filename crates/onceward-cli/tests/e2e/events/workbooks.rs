//! HR's workbooks.

use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook, Worksheet};

use crate::support::{Finished, World, on_stores};

on_stores!([sqlite, postgres, mysql]: a_workbook_is_taken_as_it_is_with_its_half_days);
on_stores!([sqlite]: what_a_workbook_leaves_unclear_is_an_error);

/// A title, a blank row, and a header that is wrapped over two lines.
fn sheet(workbook: &mut Workbook) -> &mut Worksheet {
    let sheet = workbook.add_worksheet();
    sheet.write(0, 1, "2026년 연차 현황").unwrap().write_row(2, 1, ["성명", "사번", "연차\n일수"]).unwrap();
    sheet.write_row(3, 1, ["김민아", "007"]).unwrap().write(3, 3, 15.5).unwrap();
    sheet
        .write(4, 2, 1001)
        .unwrap()
        .write(4, 3, Formula::new("=0.1+0.2").set_result("0.30000000000000004"))
        .unwrap();
    sheet
}

async fn recompute(world: &World, workbook: &mut Workbook, more: &[&str]) -> Finished {
    world.write("hr.xlsx", workbook.save_to_buffer().unwrap());
    let flags = "ledger recompute --file hr.xlsx --run 1 --column account=사번 --subject leave:2026 --unit days --operator mina --reason HR";
    world.run(&[&Vec::from_iter(flags.split(' '))[..], &["--column", "total=연차 일수"], more].concat()).await
}

async fn a_workbook_is_taken_as_it_is_with_its_half_days(world: World) {
    world.configure("");
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write(0, 0, "Notes").unwrap();
    sheet(&mut workbook);
    let undeclared = recompute(&world, &mut workbook, &[]).await;
    assert!(
        undeclared.stderr.contains("line 4: the total 15.5 is a fraction")
            && undeclared.stderr.contains("declare-unit"),
        "{undeclared:?}"
    );
    world.order(&["ledger", "declare-unit", "days", "--decimals", "1"]).await.json();
    let done = recompute(&world, &mut workbook, &[]).await;
    assert!(done.stdout.contains("In all: +15.8 days.") && done.stdout.contains("2 posted"), "{done:?}");
    for (account, days) in [("007", "15.5"), ("1001", "0.3")] {
        assert_eq!(
            world.json(&["ledger", "balance", account, "--unit", "days"]).await["balance"].to_string(),
            days
        );
    }
}

async fn what_a_workbook_leaves_unclear_is_an_error(world: World) {
    world.configure("");
    world.order(&["ledger", "declare-unit", "days", "--decimals", "1"]).await.json();
    let mut workbook = Workbook::new();
    let date = (ExcelDateTime::from_ymd(2026, 3, 1).unwrap(), Format::new().set_num_format("mm-dd"));
    sheet(&mut workbook).write(5, 2, "합 계").unwrap().write(5, 3, 16).unwrap();
    let first = workbook.worksheet_from_index(0).unwrap();
    first.write(6, 2, 1.2345678901234568e17).unwrap().write_row(7, 2, ["a", ""]).unwrap();
    first.write(8, 2, "b").unwrap().write_with_format(8, 3, &date.0, &date.1).unwrap();
    first.write(9, 2, "c").unwrap().write(9, 3, 1.125).unwrap();
    first.merge_range(10, 3, 11, 3, "3", &Format::new()).unwrap().write_column(10, 2, ["d", "e"]).unwrap();
    first.write(12, 2, true).unwrap().write(12, 3, 1).unwrap();
    sheet(&mut workbook).set_name("Final").unwrap();
    assert!(recompute(&world, &mut workbook, &[]).await.stderr.contains("choose with --sheet"));
    let refused = recompute(&world, &mut workbook, &["--sheet", "Sheet1"]).await;
    for cause in [
        "6: the account \"합 계\" is the sheet's sum",
        "7: the account has more",
        "8: the total is empty",
        "9: the total is a date",
        "10: the total is 1.125",
        "12: the total is merged",
        "13: the account is true",
    ] {
        assert!(refused.stderr.contains(cause), "{refused:?}");
    }
    assert_eq!(recompute(&world, &mut workbook, &["--sheet", "Final"]).await.code, 0);
}
