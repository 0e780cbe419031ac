//! A route's path, which matches every spelling that common servers read as that path.
//!
//! Otherwise another spelling could bypass `required` or a lock. The request is forwarded with its path unchanged.

use anyhow::{Result, ensure};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(into = "String", try_from = "String")]
pub struct Pattern {
    source: String,
    router: matchit::Router<()>,
}

/// One way to read a request's path.
#[derive(Debug)]
pub struct Reading {
    path: String,
    /// In lower case, as Express and ASP.NET match it, with every character where it is in `path`.
    folded: String,
}

impl Pattern {
    pub fn new(path: &str) -> Result<Self> {
        ensure!(path.starts_with('/') && !path.contains('?'), "the path must start with / and have no query");
        let foreign = |segment: &str| {
            segment.starts_with([':', '<']) || (segment.contains('*') && !segment.contains("{*"))
        };
        ensure!(
            !path.split('/').any(foreign),
            "write one segment as {{name}}, and all the rest as {{*name}}"
        );
        let mut folded = String::new();
        for piece in joined(resolved(segments(path))).split_inclusive(['{', '}']) {
            folded += &if piece.ends_with('}') { piece.to_owned() } else { fold(piece) };
        }
        let mut router = matchit::Router::new();
        router.insert(folded, ())?;
        Ok(Self { source: path.to_owned(), router })
    }

    pub fn is_catch_all(&self) -> bool {
        self.source.contains("{*")
    }

    /// A path that it matches, with two segments for a catch-all.
    pub fn sample(&self) -> String {
        self.source.replace("{*", "{*/")
    }

    /// The values of its `{name}` segments, if it matches. They keep their letter case.
    pub fn find(&self, Reading { path, folded }: &Reading) -> Option<Vec<(String, String)>> {
        let parameter = |(name, value): (&str, &str)| {
            let start = value.as_ptr().addr() - folded.as_ptr().addr();
            let original = &path[start..start + value.len()];
            (name.to_owned(), percent_decode_str(original).decode_utf8_lossy().into_owned())
        };
        Some(self.router.at(folded).ok()?.params.iter().map(parameter).collect())
    }
}

impl Reading {
    /// Every reading of `path`, the most common first. Most paths have only one.
    pub fn all_of(path: &str) -> Vec<Self> {
        let mut paths = vec![joined(resolved(segments(path)))];
        if path.contains(['.', ';', '%', '\\']) {
            // Servlet containers drop `;` parameters, WSGI decodes `%2F`, and IIS reads a backslash as a slash.
            let decoded = percent_decode_str(path).decode_utf8_lossy();
            let bare = |segment: &str| segment.split(';').next().unwrap_or_default().to_owned();
            let lenient = joined(resolved(decoded.split(['/', '\\']).map(bare)));
            let plain = without_format(&lenient);
            // Express leaves dot segments in.
            let literal = joined(segments(path).filter(|segment| !segment.is_empty()));
            paths.extend([Some(lenient), plain, Some(literal)].into_iter().flatten());
        }
        paths.into_iter().map(|path| Self { folded: fold(&path), path }).collect()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.source
    }
}

impl TryFrom<String> for Pattern {
    type Error = anyhow::Error;

    fn try_from(source: String) -> Result<Self> {
        Self::new(&source)
    }
}

/// Rails and older Spring take any ending such as `.json` or `.csv` for a choice of format.
fn without_format(path: &str) -> Option<String> {
    let (rest, format) = path.rsplit_once('.')?;
    let is_format = format.starts_with(char::is_alphabetic) && !format.contains('/') && !rest.ends_with('/');
    is_format.then(|| rest.to_owned())
}

fn segments(path: &str) -> impl Iterator<Item = String> {
    path.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned())
}

fn resolved(segments: impl Iterator<Item = String>) -> Vec<String> {
    let mut kept = Vec::new();
    for segment in segments {
        match &*segment {
            "" | "." => {}
            ".." => drop(kept.pop()),
            _ => kept.push(segment),
        }
    }
    kept
}

fn joined(segments: impl IntoIterator<Item = String>) -> String {
    let escaped = segments.into_iter().map(|segment| segment.replace('%', "%25").replace('/', "%2F"));
    format!("/{}", Vec::from_iter(escaped).join("/"))
}

fn fold(text: &str) -> String {
    let lower =
        |upper: char| upper.to_lowercase().next().filter(|lower| lower.len_utf8() == upper.len_utf8());
    text.chars().map(|upper| lower(upper).unwrap_or(upper)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_keep_their_spelling() {
        for (pattern, path, expected) in [
            ("/Accounts/{accountId}/close", "/aCCOUNTS/Ab%2F%C4%B0/CLOSE/", Some(("accountId", "Ab/İ"))),
            ("/é/v{N}", "/%C3%89/V2a", Some(("N", "2a"))),
            ("/accounts/{id}/close", "/accounts;a=1%2F7\\close.json", Some(("id", "7"))),
            ("/files/{*rest}", "/Files/../A", Some(("rest", "../A"))),
            ("/accounts/{id}/close", "/accounts/7/closed", None),
            ("/accounts/{id}/close", "/accounts/7/close.CSV", Some(("id", "7"))),
            ("/accounts/{id}/close", "/accounts/7/close.2", None),
        ] {
            let pattern = Pattern::new(pattern).unwrap();
            let found = Reading::all_of(path).iter().find_map(|reading| pattern.find(reading));
            assert_eq!(found, expected.map(|(name, value)| vec![(name.into(), value.into())]), "{path}");
        }
    }
}
