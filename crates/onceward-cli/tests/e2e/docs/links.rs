//! Links between pages.

use super::{read, repository};

fn pages() -> Vec<String> {
    let in_folder = |folder: &'static str| {
        let entries = std::fs::read_dir(repository().join(folder)).unwrap();
        entries.map(move |entry| format!("{folder}{}", entry.unwrap().file_name().display()))
    };
    ["", "docs/", "examples/"].into_iter().flat_map(in_folder).filter(|name| name.ends_with(".md")).collect()
}

fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

/// As GitHub names a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
}

fn leads_somewhere(page: &str, link: &str) -> bool {
    let (file, heading) = link.split_once('#').unwrap_or((link, ""));
    let here = repository().join(page);
    let target = if file.is_empty() { here } else { here.with_file_name(file) };
    if heading.is_empty() {
        return target.exists();
    }
    let text = prose(&std::fs::read_to_string(target).unwrap_or_default());
    text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
}

#[test]
fn every_link_leads_to_a_file_or_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = prose(&read(&page));
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        let dead = links.filter(|link| !link.starts_with("https://") && !leads_somewhere(&page, link));
        broken.extend(dead.map(|link| format!("{page} links to {link}")));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn both_readmes_lead_to_every_page() {
    for readme in ["README.md", "README.ko.md"] {
        let text = read(readme);
        for page in pages().iter().filter(|page| page.starts_with("docs/")) {
            assert!(text.contains(&format!("]({page})")), "{readme} has no link to {page}");
        }
    }
}
