//! Asking each database's private routines for the rules of requests.

use http::HeaderMap;
use sqlx::{Connection, MySqlConnection, PgConnection, Row};

use super::harness::Place;
use crate::model::answer::Answer;
use crate::model::request::{Claim, Particulars, Record};
use crate::store::database::Database;

pub(super) enum Routines {
    Postgres(PgConnection),
    MySql(MySqlConnection),
}

/// Names and values in turn.
fn flat(headers: &HeaderMap) -> Vec<Vec<u8>> {
    headers.iter().flat_map(|(name, value)| [name.as_str().into(), value.as_bytes().into()]).collect()
}

/// The same, each after its length.
fn packed(headers: &HeaderMap) -> Vec<u8> {
    flat(headers).iter().flat_map(|field| [&(field.len() as u32).to_be_bytes()[..], field].concat()).collect()
}

async fn out_value(sql: &mut MySqlConnection) -> Vec<u8> {
    sqlx::query("SELECT @out").fetch_one(sql).await.unwrap().get_unchecked(0)
}

impl Routines {
    pub async fn open(variable: &str) -> Self {
        let Place { url, .. } = Place::new(Some(variable)).await;
        Database::connect(&url).await.unwrap().close().await;
        match url.starts_with("mysql") {
            true => Self::MySql(MySqlConnection::connect(&url).await.unwrap()),
            false => Self::Postgres(PgConnection::connect(&url).await.unwrap()),
        }
    }

    pub async fn judge(&mut self, record: &Record, claim: &Claim, policy: [&str; 3]) -> String {
        macro_rules! bound {
            ($text:literal) => {{
                let rival = sqlx::query($text)
                    .bind(record.lease_until.0)
                    .bind(record.expires_at.map(|at| at.0))
                    .bind(record.harmless)
                    .bind(&record.fingerprint.0[..])
                    .bind(record.answer.as_deref())
                    .bind(record.particulars.as_ref().map(Particulars::as_bytes));
                let both = rival
                    .bind(record.now.0)
                    .bind(&claim.fingerprint.0[..])
                    .bind(claim.particulars.as_bytes());
                policy.iter().fold(both, |query, word| query.bind(*word))
            }};
        }
        match self {
            Self::Postgres(sql) => {
                let judging = bound!(
                    "SELECT onceward.judge_request(
                    ROW(0, 0, 0, $1, 0, $2, false, $3, '', '', '', $4, '', $5, $6, NULL)::onceward.request_keys,
                    $7, $8, $9, $10, $11, $12)"
                );
                judging.fetch_one(sql).await.unwrap().get(0)
            }
            Self::MySql(sql) => {
                let judging =
                    bound!("CALL onceward__judge_request(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, @out)");
                judging.execute(&mut *sql).await.unwrap();
                String::from_utf8(out_value(sql).await).unwrap()
            }
        }
    }

    pub async fn ending(&mut self, status: u16, headers: &HeaderMap) -> String {
        if let Self::MySql(_) = self {
            self.encode(status, headers, None).await;
        }
        match self {
            Self::Postgres(sql) => {
                let asking = sqlx::query_scalar("SELECT onceward.request_ending(false, $1, $2, false)");
                asking.bind(i32::from(status)).bind(flat(headers)).fetch_one(sql).await.unwrap()
            }
            Self::MySql(sql) => {
                let asking = sqlx::query("CALL onceward__request_ending(false, ?, @is_not_run, false, @out)");
                asking.bind(status).execute(&mut *sql).await.unwrap();
                String::from_utf8(out_value(sql).await).unwrap()
            }
        }
    }

    pub async fn encode(&mut self, status: u16, headers: &HeaderMap, body: Option<&str>) -> Vec<u8> {
        let body = body.map(str::as_bytes);
        match self {
            Self::Postgres(sql) => {
                let encoding = sqlx::query_scalar("SELECT onceward.encode_answer($1, $2, $3)");
                encoding.bind(i32::from(status)).bind(flat(headers)).bind(body).fetch_one(sql).await.unwrap()
            }
            Self::MySql(sql) => {
                let encoding = sqlx::query("CALL onceward__encode_answer(?, ?, ?, @out, @is_not_run)");
                encoding.bind(status).bind(packed(headers)).bind(body).execute(&mut *sql).await.unwrap();
                out_value(sql).await
            }
        }
    }

    pub async fn assert_decodes(&mut self, stored: &[u8], expected: &Answer) {
        let (status, body) = (i32::from(expected.status.as_u16()), expected.body.as_deref().map(Vec::from));
        match self {
            Self::Postgres(sql) => {
                let decoding = sqlx::query_as("SELECT * FROM onceward.decode_answer($1)").bind(stored);
                let decoded: (i32, Vec<Vec<u8>>, Option<Vec<u8>>) = decoding.fetch_one(sql).await.unwrap();
                assert_eq!(decoded, (status, flat(&expected.headers), body));
            }
            // MySQL decodes an answer only to replay it.
            Self::MySql(sql) => {
                let replaying = sqlx::query("CALL onceward__answer_retry('replay', ?)").bind(stored);
                let row = replaying.fetch_all(sql).await.unwrap().remove(0);
                if body.is_none() && status < 400 {
                    return assert_eq!(row.get_unchecked::<&str, _>("outcome"), "already_done");
                }
                let mut headers = if body.is_some() { expected.headers.clone() } else { HeaderMap::new() };
                headers.append("idempotent-replayed", "true".parse().unwrap());
                let replayed = (row.get("status"), row.get_unchecked("headers"), row.get_unchecked("body"));
                assert_eq!(replayed, (status, packed(&headers), body.unwrap_or_default()));
            }
        }
    }
}
