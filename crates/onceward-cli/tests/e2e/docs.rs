//! The manual.

use std::path::{Path, PathBuf};

use crate::support::{Store, World};

fn page(name: &str) -> (PathBuf, String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name);
    let text = std::fs::read_to_string(&path).unwrap();
    (path, text)
}

#[tokio::test]
async fn whole_config_samples_are_valid() {
    let world = World::new(Store::Sqlite).await;
    for name in ["README.md", "docs/requests.md", "docs/route-styles.md"] {
        let (_, text) = page(name);
        let samples =
            Vec::from_iter(text.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()));
        assert!(!samples.is_empty());
        for sample in samples {
            world.write("onceward.toml", sample);
            assert_eq!(world.json(&["check"]).await["valid"], true);
        }
    }
}

#[test]
fn links_lead_somewhere() {
    let docs = std::fs::read_dir(page("README.md").0.with_file_name("docs")).unwrap();
    let docs = docs
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()))
        .filter(|name| name.ends_with(".md"));
    for (path, text) in docs.chain(["README.md".to_owned()]).map(|name| page(&name)) {
        for target in text.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            let exists =
                target.is_empty() || target.starts_with("https://") || path.with_file_name(target).exists();
            assert!(exists, "{} links to {target}", path.display());
        }
    }
}
