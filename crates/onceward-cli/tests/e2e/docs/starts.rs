//! Follows the READMEs and the starts as a reader would. The Rust start is a doctest of the library.

use std::path::Path;

use tokio::process::Command;

use super::{blocks, read};
use crate::support::{Finished, Node, World, eventually, on_stores};

on_stores!([sqlite]: the_readme_works, the_korean_readme_works, the_gateway_start_works);
on_stores!([postgres]: the_sql_start_works);

const ANY_PORT: &str = "127.0.0.1:0";
const SANDBOX: [(&str, &str); 3] =
    [("shop", "127.0.0.1:3000"), ("provider", "127.0.0.1:9000"), ("smtp", "127.0.0.1:2525")];
const GATEWAY: &str = "127.0.0.1:8080";
const INTAKE: &str = "127.0.0.1:8082";
/// `scripts/check-release` installs, the demo has a test of its own, and each world has a sandbox.
const DONE_ELSEWHERE: [&str; 3] = ["cargo install", "onceward demo", "onceward sandbox"];

async fn the_readme_works(world: World) {
    assert_eq!(follow(&world, "README.md").await, ["shop", "smtp"]);
}

async fn the_korean_readme_works(world: World) {
    assert_eq!(follow(&world, "README.ko.md").await, ["shop", "smtp"]);
}

async fn the_gateway_start_works(world: World) {
    assert_eq!(follow(&world, "docs/start-gateway.md").await, ["shop", "shop"]);
}

async fn the_sql_start_works(world: World) {
    assert_eq!(follow(&world, "docs/start-sql.md").await, ["provider"]);
}

/// Does what the page says, and returns the service of each thing that the sandbox then did.
async fn follow(world: &World, page: &str) -> Vec<String> {
    let addresses = SANDBOX.map(|(service, usual)| (usual, address(&world.sandbox.url(service))));
    let mut reader = Reader { world, addresses: addresses.into(), nodes: Vec::new() };
    for (language, block) in blocks(&read(page)) {
        match language {
            "toml" => world.write("onceward.toml", reader.localised(block).replace(INTAKE, ANY_PORT)),
            "sql" => world.write("settle.sql", block),
            "sh" => reader.type_in(block).await,
            _ => {}
        }
    }
    let journal = world.sandbox.list("journal").await;
    journal.iter().map(|entry| entry["service"].as_str().unwrap().to_owned()).collect()
}

fn address(url: &str) -> String {
    url.split_once("://").unwrap().1.to_owned()
}

struct Reader<'a> {
    world: &'a World,
    /// Each address in the manual, and the free port that stands for it.
    addresses: Vec<(&'static str, String)>,
    nodes: Vec<Node>,
}

impl Reader<'_> {
    fn localised(&self, text: &str) -> String {
        self.addresses.iter().fold(text.to_owned(), |text, (usual, actual)| text.replace(usual, actual))
    }

    async fn type_in(&mut self, block: &str) {
        let block = self.localised(block).replace("\\\n", "");
        let mut lines = block.lines().peekable();
        while let Some(line) = lines.next() {
            let comments = std::iter::from_fn(|| lines.next_if(|next| next.starts_with("# ")));
            let expected = Vec::from_iter(comments.map(|comment| &comment[2..]));
            if DONE_ELSEWHERE.iter().any(|start| line.starts_with(start)) {
                continue;
            }
            match line.strip_prefix("onceward ").and_then(|rest| rest.strip_suffix(" &")) {
                Some(arguments) => self.serve(arguments).await,
                None => self.run(line, &expected).await,
            }
        }
    }

    async fn serve(&mut self, arguments: &str) {
        let mut command = self.world.command(&Vec::from_iter(arguments.split(' ')));
        let config = std::fs::read_to_string(self.world.folder.path().join("onceward.toml"));
        let port = if arguments.contains("--upstream") {
            command.args(["--listen", ANY_PORT]);
            Some(("gateway", GATEWAY))
        } else {
            config.unwrap().contains("[intake]").then_some(("intake", INTAKE))
        };
        let node = Node::start(command.env("DATABASE_URL", &self.world.database)).await;
        self.addresses.extend(port.map(|(name, usual)| (usual, address(&node.url(name, "")))));
        self.nodes.push(node);
    }

    async fn run(&self, line: &str, expected: &[&str]) {
        let programs = Path::new(env!("CARGO_BIN_EXE_onceward")).parent().unwrap();
        let mut shell = Command::new("sh");
        shell
            .args(["-c", line])
            .current_dir(self.world.folder.path())
            .env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()))
            .env("DATABASE_URL", &self.world.database)
            .env("no_proxy", "*");
        // A reader is slower than the worker.
        let may_be_early = line.starts_with("onceward effects");
        eventually(&format!("`{line}` prints {expected:?}"), async || {
            let finished = Finished::of(&mut shell).await;
            let worked = finished.code == 0 && expected.iter().all(|text| finished.stdout.contains(text));
            assert!(worked || may_be_early, "`{line}` should print {expected:?}: {finished:?}");
            worked.then_some(())
        })
        .await;
    }
}
