//! Transactional mode: a handler's rows, its effects and its answer commit together or not at all.

macro_rules! suite {
    ($name:ident, $database:ty $(, #[$ignore:meta])?) => {
        mod $name {
            use std::collections::BTreeSet;
            use std::process::Stdio;
            use std::time::Duration;

            use axum::Router;
            use axum::routing::post;
            use http::StatusCode;
            use onceward::admin::{Admin, EffectFilter, MAX_PAGE, RequestFilter, RequestState};
            use onceward::{Database, Effect, IdempotencyLayer, Tx, outbox};
            use tokio::io::{AsyncBufReadExt, BufReader};

            use crate::setup::{self, send};

            type Pool = sqlx::Pool<$database>;

            const LEASE: Duration = Duration::from_millis(300);
            /// Set in the copy of this test that gets killed.
            const VICTIM: &str = "ONCEWARD_TEST_VICTIM";

            /// The body is the order's name, and says how the handler ends.
            async fn order(mut tx: Tx<$database>, name: String) -> (StatusCode, String) {
                let stall_at = async |point: &str| {
                    if name.ends_with(point) && std::env::var(VICTIM).is_ok() {
                        println!("\nkill me");
                        std::future::pending::<()>().await;
                    }
                };
                stall_at("start").await;
                let mut insert = sqlx::QueryBuilder::new("INSERT INTO orders VALUES (");
                insert.push_bind(&name).push(")").build().execute(&mut *tx).await.unwrap();
                stall_at("row").await;
                outbox::enqueue(&mut tx, Effect::new("receipt", &name)).await.unwrap();
                stall_at("effect").await;
                match &*name {
                    "panic" => panic!("the handler's own bug"),
                    "swallow" => drop(sqlx::query("SELECT * FROM no_such_table").execute(&mut *tx).await),
                    "slow" => tokio::time::sleep(LEASE * 3).await,
                    _ => {}
                }
                (name.parse().unwrap_or(StatusCode::CREATED), name)
            }

            async fn open(url: &str) -> (Pool, Admin, Router) {
                let db = Database::connect(url).await.unwrap();
                let pool = Pool::connect(url).await.unwrap();
                sqlx::query("CREATE TABLE IF NOT EXISTS orders (name text)").execute(&pool).await.unwrap();
                let layer = IdempotencyLayer::transactional(&db).lease(LEASE);
                (pool, Admin::new(&db), Router::new().route("/", post(order).layer(layer)))
            }

            /// The orders, which must be exactly those that have an effect.
            async fn orders(pool: &Pool, admin: &Admin) -> Vec<String> {
                let mut rows: Vec<String> = sqlx::query_scalar("SELECT name FROM orders").fetch_all(pool).await.unwrap();
                let effects = admin.effects(&EffectFilter::default(), 0, MAX_PAGE).await.unwrap();
                rows.sort();
                assert_eq!(rows, Vec::from_iter(BTreeSet::from_iter(effects.into_iter().map(|effect| effect.event_id))));
                rows
            }

            #[tokio::test]
            $(#[$ignore])?
            async fn the_status_decides_what_is_kept() {
                let fresh = setup::$name().await;
                let (pool, admin, app) = open(&fresh.url).await;
                for (name, first, second) in [
                    ("201", "201 201", "201 replayed 201"),
                    ("303", "303 303", "303 replayed 303"),
                    ("422", "422 422", "422 replayed 422"),
                    ("429", "429 429", "429 429"),
                    ("500", "500 500", "500 500"),
                    ("503", "503 503", "503 503"),
                    ("520", "520 520", "520 520"),
                    ("panic", "500 handler_failed", "500 handler_failed"),
                ] {
                    assert_eq!(send(&app, "/", Some(name), name).await, first);
                    assert_eq!(send(&app, "/", Some(name), name).await, second);
                }
                assert_eq!(send(&app, "/", None, "unkeyed").await, "201 unkeyed");
                assert_eq!(orders(&pool, &admin).await, ["201", "303", "unkeyed"]);
            }

            #[tokio::test]
            $(#[$ignore])?
            async fn success_is_reported_only_if_it_committed() {
                let fresh = setup::$name().await;
                let (pool, admin, app) = open(&fresh.url).await;
                // An error aborts a PostgreSQL transaction, and leaves the others' as it was.
                let answer = send(&app, "/", None, "swallow").await;
                assert_eq!(answer == "201 swallow", orders(&pool, &admin).await == ["swallow"], "{answer}");
            }

            #[tokio::test]
            $(#[$ignore])?
            async fn racing_copies_write_one_row() {
                let fresh = setup::$name().await;
                let ((pool, admin, first), (_, _, second)) = (open(&fresh.url).await, open(&fresh.url).await);
                let copies = (0..50).map(|n| send([&first, &second][n % 2], "/", Some("k"), "slow"));
                for answer in futures_util::future::join_all(copies).await {
                    assert!(["201 slow", "201 replayed slow", "409 in_flight"].contains(&&*answer), "{answer}");
                }
                assert_eq!(orders(&pool, &admin).await, ["slow"]);
            }

            /// In the victim: sends the named order, or else a stream of them.
            async fn work_until_killed(job: &str) {
                let (url, round) = job.split_once(' ').unwrap();
                let (_, _, app) = open(url).await;
                if round.parse::<u32>().is_err() {
                    send(&app, "/", Some(round), round).await;
                }
                let clients = (0..4).map(async |client| {
                    for name in (0..10).map(|n| format!("{round}.{client}.{n}")) {
                        send(&app, "/", Some(&name), &name).await;
                        println!("\nkill me");
                    }
                });
                futures_util::future::join_all(clients).await;
            }

            #[tokio::test]
            $(#[$ignore])?
            async fn a_kill_at_any_point_leaves_both_rows_and_answer_or_neither() {
                if let Ok(job) = std::env::var(VICTIM) {
                    return work_until_killed(&job).await;
                }
                let fresh = setup::$name().await;
                let (pool, admin, app) = open(&fresh.url).await;
                let this_test = std::thread::current().name().unwrap().to_owned();
                let points = ["start", "row", "effect"].map(str::to_owned);
                for round in points.iter().cloned().chain((0..20).map(|round| round.to_string())) {
                    let mut victim = tokio::process::Command::new(std::env::current_exe().unwrap());
                    victim.args([&this_test, "--exact", "--include-ignored", "--nocapture"]);
                    victim.env(VICTIM, format!("{} {round}", fresh.url)).stdout(Stdio::piped()).kill_on_drop(true);
                    let mut victim = victim.spawn().unwrap();
                    let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines();
                    while lines.next_line().await.unwrap().unwrap() != "kill me" {}
                    tokio::time::sleep(Duration::from_millis(rand::random_range(0..10))).await;
                    victim.kill().await.unwrap();
                }

                tokio::time::sleep(LEASE * 2).await;
                let keys = admin.requests(&RequestFilter::default(), None, MAX_PAGE).await.unwrap();
                assert!(keys.iter().all(|request| request.state == RequestState::Completed), "{keys:?}");
                let answered = Vec::from_iter(keys.into_iter().map(|request| request.key));
                assert!(answered.len() >= 20);
                assert_eq!(orders(&pool, &admin).await, answered);

                assert_eq!(send(&app, "/", Some(&answered[0]), &answered[0]).await, format!("201 replayed {}", answered[0]));
                for point in &points {
                    assert_eq!(send(&app, "/", Some(point), point).await, format!("201 {point}"));
                }
                assert_eq!(orders(&pool, &admin).await.len(), answered.len() + points.len());
            }
        }
    };
}

suite!(sqlite, sqlx::Sqlite);
suite!(postgres, sqlx::Postgres, #[ignore = "needs PostgreSQL"]);
suite!(mysql, sqlx::MySql, #[ignore = "needs MySQL"]);
