//! The saved answer to a request, and its stored encoding.
//!
//! Version 1, big-endian: the version (1 byte), whether the body was kept (1), the status (2), the number of headers
//! (4), each header's name and value each preceded by its length (4), then the body.

use bytes::{Buf, BufMut, Bytes};
use http::StatusCode;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};

use crate::error::{Error, Result};

const VERSION: u8 = 1;

/// Headers that belong to one connection, transfer or session, and so must not be replayed.
const NOT_SAVED: [HeaderName; 9] = [
    header::CONNECTION,
    header::CONTENT_LENGTH,
    header::PROXY_AUTHENTICATE,
    header::SET_COOKIE,
    header::TE,
    header::TRAILER,
    header::TRANSFER_ENCODING,
    header::UPGRADE,
    HeaderName::from_static("keep-alive"),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// `None` if the body was too large to save.
    pub body: Option<Bytes>,
}

pub(crate) fn encode(status: StatusCode, headers: &HeaderMap, body: Option<&[u8]>) -> Bytes {
    let saved = || headers.iter().filter(|(name, _)| !NOT_SAVED.contains(name));
    let mut out = Vec::with_capacity(256 + body.map_or(0, <[u8]>::len));
    out.put_u8(VERSION);
    out.put_u8(body.is_some().into());
    out.put_u16(status.as_u16());
    out.put_u32(saved().count() as u32);
    for field in saved().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]) {
        out.put_u32(field.len() as u32);
        out.put_slice(field);
    }
    out.put_slice(body.unwrap_or_default());
    out.into()
}

pub(crate) fn decode(stored: Bytes) -> Result<Answer> {
    read(stored).ok_or_else(|| Error::store("the saved answer is damaged or from a newer version"))
}

pub(crate) fn is_error(stored: &[u8]) -> bool {
    status(stored).is_some_and(|status| status >= 400)
}

pub(crate) fn status(stored: &[u8]) -> Option<u16> {
    let [VERSION, _, high, low, ..] = *stored else { return None };
    Some(u16::from_be_bytes([high, low]))
}

fn read(mut stored: Bytes) -> Option<Answer> {
    if stored.try_get_u8().ok()? != VERSION {
        return None;
    }
    let has_body = stored.try_get_u8().ok()? != 0;
    let status = StatusCode::from_u16(stored.try_get_u16().ok()?).ok()?;
    let mut headers = HeaderMap::with_capacity(8);
    for _ in 0..stored.try_get_u32().ok()? {
        let name = HeaderName::from_bytes(&field(&mut stored)?).ok()?;
        headers.try_append(name, HeaderValue::from_maybe_shared(field(&mut stored)?).ok()?).ok()?;
    }
    Some(Answer { status, headers, body: has_body.then_some(stored) })
}

fn field(stored: &mut Bytes) -> Option<Bytes> {
    let len = stored.try_get_u32().ok()? as usize;
    (len <= stored.len()).then(|| stored.split_to(len))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_repeated_headers_and_drops_cookies() {
        let mut headers = HeaderMap::new();
        headers.append(header::LINK, HeaderValue::from_static("a"));
        headers.append(header::LINK, HeaderValue::from_bytes(b"\xff").unwrap());
        let expected = headers.clone();
        headers.append(header::SET_COOKIE, HeaderValue::from_static("sid=secret"));

        let answer = decode(encode(StatusCode::CREATED, &headers, Some(b"\0\x01"))).unwrap();
        let body = Some(Bytes::from_static(b"\0\x01"));
        assert_eq!(answer, Answer { status: StatusCode::CREATED, headers: expected, body });
    }

    #[test]
    fn refuses_a_cut_header() {
        let headers = HeaderMap::from_iter([(header::LINK, HeaderValue::from_static("a"))]);
        let stored = encode(StatusCode::OK, &headers, None);
        assert!((0..stored.len()).all(|len| decode(stored.slice(..len)).is_err()));
    }
}
