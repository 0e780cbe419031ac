//! The list of databases. A new one gets a folder beside `postgres/`, and a line in each function here.

use super::engine::Engine;
use super::migrations::Migrate;
#[cfg(feature = "mysql")]
use super::mysql;
#[cfg(feature = "postgres")]
use super::postgres;
#[cfg(feature = "sqlite")]
use super::sqlite;
use super::sqlx_driver::{Classify, classify_with};
use crate::error::{Error, Result};

#[cfg_attr(not(feature = "sqlite"), expect(unused_variables))]
pub(super) async fn connect(url: &str, migrate: Migrate) -> Result<Box<dyn Engine>> {
    match scheme(url) {
        #[cfg(feature = "mysql")]
        "mysql" => mysql::engine::connect(url).await,
        #[cfg(feature = "postgres")]
        "postgres" => postgres::engine::connect(url).await,
        #[cfg(feature = "sqlite")]
        "sqlite" => sqlite::engine::connect(url, migrate).await,
        other => Err(unsupported(other)),
    }
}

/// Every migration for the kind of database that `url` names.
pub(super) fn migrations(url: &str) -> Result<&'static [&'static str]> {
    match scheme(url) {
        #[cfg(feature = "mysql")]
        "mysql" => Ok(mysql::engine::MIGRATIONS),
        #[cfg(feature = "postgres")]
        "postgres" => Ok(postgres::engine::MIGRATIONS),
        #[cfg(feature = "sqlite")]
        "sqlite" => Ok(sqlite::engine::MIGRATIONS),
        other => Err(unsupported(other)),
    }
}

/// For an error out of a user's own SQL, which may be of any database.
pub(crate) fn classify(error: sqlx::Error) -> Error {
    let readers: &[fn(&dyn sqlx::error::DatabaseError) -> Option<Error>] = &[
        #[cfg(feature = "mysql")]
        sqlx::MySql::classify_reported,
        #[cfg(feature = "postgres")]
        sqlx::Postgres::classify_reported,
        #[cfg(feature = "sqlite")]
        sqlx::Sqlite::classify_reported,
    ];
    classify_with(error, |reported| readers.iter().find_map(|read| read(reported)))
}

fn scheme(url: &str) -> &str {
    match url.split_once(':') {
        Some(("postgresql", _)) => "postgres",
        Some((scheme, _)) => scheme,
        None => "",
    }
}

fn unsupported(scheme: &str) -> Error {
    match scheme {
        "mysql" | "postgres" | "sqlite" => {
            Error::invalid(format_args!("this build lacks the `{scheme}` feature"))
        }
        _ => Error::invalid("the URL must start with sqlite://, postgres:// or mysql://"),
    }
}
