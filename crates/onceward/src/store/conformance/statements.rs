//! Every database has the statements that the shared code runs.

use std::collections::BTreeSet;

use crate::store::sql::statement::{Files, parse};
use crate::store::{mysql, postgres, sqlite};

const DATABASES: [&Files; 3] =
    [&mysql::connection::FILES, &postgres::connection::FILES, &sqlite::connection::FILES];

#[test]
fn every_database_has_the_same_shared_statements_with_the_same_batch_columns() {
    let shared = DATABASES.map(|files| {
        let statements = parse(files).into_iter().filter(|(statement, _)| statement.file != "operations.sql");
        BTreeSet::from_iter(
            statements.map(|(statement, source)| (statement.file, statement.name, source.batch_columns)),
        )
    });
    assert!(!shared[0].is_empty());
    for other in &shared[1..] {
        assert_eq!(shared[0].symmetric_difference(other).next(), None);
    }
}

#[test]
fn no_statement_names_a_missing_fragment() {
    for (statement, source) in DATABASES.into_iter().flat_map(parse) {
        let mut names = source.text.split('@').skip(1);
        assert!(!names.any(|name| name.starts_with(char::is_uppercase)), "{statement:?}");
    }
}
