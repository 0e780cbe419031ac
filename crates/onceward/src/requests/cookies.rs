//! Reading a request's cookies.

use http::HeaderMap;
use http::header::COOKIE;

use super::incidental;

/// The cookies that may say who the caller is, sorted.
pub(super) fn identifying(headers: &HeaderMap) -> Vec<&[u8]> {
    sorted(cookies(headers).filter(|cookie| !cookie.is_empty() && !incidental::is_cookie(cookie)))
}

pub(super) fn all(headers: &HeaderMap) -> Vec<&[u8]> {
    sorted(cookies(headers))
}

fn sorted<'a>(cookies: impl Iterator<Item = &'a [u8]>) -> Vec<&'a [u8]> {
    let mut cookies = Vec::from_iter(cookies);
    cookies.sort_unstable();
    cookies
}

/// Each `name=value`.
fn cookies(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let lists = headers.get_all(COOKIE).into_iter();
    lists.flat_map(|list| list.as_bytes().split(|byte| *byte == b';')).map(<[u8]>::trim_ascii)
}

pub(super) fn value<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a [u8]> {
    let value = cookies(headers).find_map(|cookie| cookie.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
    value.filter(|value| !value.is_empty())
}
