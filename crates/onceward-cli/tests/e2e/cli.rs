//! The demo, and mistakes on the command line and in the config.

use crate::support::{Answer, Finished, Store, World, get};

#[tokio::test]
async fn the_demo_shows_duplicates_without_onceward_and_none_with_it() {
    let table = World::new(Store::Sqlite).await.json(&["demo", "--exit"]).await;
    assert_eq!(table["with"], table["expected"]);
    assert_eq!(
        [&table["with"]["charges"], &table["with"]["duplicates"], &table["with"]["losses"]],
        [200, 0, 0]
    );
    assert_eq!(table["without"]["charges"], 290);
    assert!(table["without"]["points"].as_i64() > table["ledger"].as_i64());
}

#[track_caller]
fn assert_one_clear_error(finished: &Finished, code: i32, causes: &[&str]) {
    let Finished { stderr, .. } = finished;
    assert!(
        finished.code == code && stderr.starts_with("error: ") && stderr.matches("error: ").count() == 1,
        "{finished:?}"
    );
    assert!(
        causes.iter().all(|cause| stderr.contains(cause)) && !stderr.contains("s3cret"),
        "{causes:?} in {finished:?}"
    );
}

#[tokio::test]
async fn a_mistyped_setting_is_named_and_nothing_is_written() {
    let world = World::new(Store::Sqlite).await;
    let gateway =
        |rest: &str| format!("[gateway]\nlisten = '127.0.0.1:0'\nupstream = 'http://127.0.0.1:1'\n{rest}");
    for (config, causes) in [
        (gateway("timeuot = '5s'"), &["line 4", "timeuot = '5s'", "did you mean `timeout`?"][..]),
        (gateway("[[gateway.routes]]\npath = '/'\nrequierd = true"), &["line 6", "`required`"]),
        (gateway("ttl = 30"), &["line 4", "needs a unit"]),
        (gateway("max_request = 'big'"), &["line 4", "8MiB"]),
        (gateway("in_flight = 'wiat'"), &["line 4", "`wait`"]),
        (gateway("style = 'strip'"), &["line 4", "stripe"]),
        (gateway("methods = ['PSOT']"), &["line 4", "POST"]),
        (gateway("lock = '{{ id'"), &["line 4", "template"]),
        (gateway("routes = [{ path = '/a/{id}', lock = '{{ idd }}' }]"), &["route /a/{id}", "idd"]),
        (gateway("routes = [{ path = '/a/{key}', lock = '{{ key }}' }]"), &["another name"]),
        (
            gateway("routes = [{ path = '/{*all}' }, { path = '/a/{id}' }]"),
            &["route /a/{id}", "earlier route"],
        ),
        (gateway("lookup = { path = '/', found = '{{ respnse.status }}' }"), &["respnse"]),
        (gateway("methods = []"), &["methods is empty"]),
        (gateway("routes = [{ path = '/a/:id' }]"), &["{name}"]),
        (gateway("caller = { jwt = { secrte = 's3cret' } }"), &["line 4", "`secret`"]),
        (gateway("store = '${ONCEWARD_UNSET}'"), &["line 4", "ONCEWARD_UNSET is not set"]),
        (gateway("store = 'memcached://127.0.0.1:1'"), &["redis://"]),
        ("[gateway]\nupstream = 'localhost:3000'".to_owned(), &["gateway.upstream", "http://"]),
        ("databse = 'postgres://app:s3cret@127.0.0.1:1/db'".to_owned(), &["line 1", "`database`"]),
        ("database = 'oracle://127.0.0.1:1/db'".to_owned(), &["sqlite://, postgres:// or mysql://"]),
        ("lease = '10ms'".to_owned(), &["at least 1s"]),
        ("[effects.sms]\nprovider = 'nobody'".to_owned(), &["effects.sms", "nobody"]),
        ("[gateway".to_owned(), &["line 1"]),
    ] {
        world.write("onceward.toml", config);
        assert_one_clear_error(&world.run(&["serve"]).await, 2, causes);
        assert_one_clear_error(&world.run(&["check"]).await, 2, causes);
    }
    assert!(!world.folder.path().join("onceward.db").exists());
}

#[tokio::test]
async fn a_busy_port_or_an_unreachable_store_is_named() {
    let world = World::new(Store::Sqlite).await;
    let shop = world.sandbox.url("shop");
    let taken = shop.trim_start_matches("http://");
    assert_one_clear_error(&world.run(&["serve"]).await, 2, &["onceward.toml", "--upstream"]);
    let listen_for =
        async |upstream: &str| world.run(&["serve", "--upstream", upstream, "--listen", taken]).await;
    assert_one_clear_error(&listen_for(&shop.replace("127.0.0.1", "localhost")).await, 1, &[taken, "in use"]);
    assert_one_clear_error(&listen_for(&shop).await, 2, &["its own upstream"]);
    assert!(!world.folder.path().join("onceward.db").exists());

    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = closed.local_addr().unwrap().to_string();
    world.write("notes.txt", "This is no database, but it is long enough to be read as one.\n".repeat(9));
    for (database, causes) in [
        (&*format!("postgres://app:s3cret@{closed}/shop"), [&*closed, "refused"]),
        ("sqlite://no/such/folder/x.db", ["no/such/folder", "unable to open"]),
        ("sqlite://notes.txt", ["notes.txt", "not a database"]),
    ] {
        let arguments = ["serve", "--upstream", &shop, "--listen", "127.0.0.1:0", "--database", database];
        assert_one_clear_error(&world.run(&arguments).await, 1, &causes);
    }
}

#[tokio::test]
async fn a_web_page_cannot_reach_the_admin_api() {
    let world = World::new(Store::Sqlite).await;
    world.configure("[admin]\nlisten = \"$ANY\"");
    let node = world.serve().await;
    for (name, value, status) in [("accept", "*/*", 200), ("origin", "http://page.example", 403)] {
        assert_eq!(
            Answer::to(get(node.url("admin", "/v1/effects")).header(name, value)).await.status,
            status
        );
    }
}
