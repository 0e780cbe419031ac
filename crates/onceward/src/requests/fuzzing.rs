//! Fuzz targets for the parsers of requests.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Request};
use onceward_util::json;

use super::key::Place;

pub fn fingerprint(data: &[u8]) {
    let of = |media_type: &str, body: &[u8]| super::fingerprint::with_content(&request(media_type, body)).0;
    let form = |parts: &[&[u8]]| of(super::form::MEDIA_TYPE, &parts.concat());
    assert_ne!(form(&[data]), form(&[data, b"&a=1"]));
    let multipart = |parts: &[&[u8]]| of("multipart/mixed; boundary=b", &parts.concat());
    assert_ne!(multipart(&[data]), multipart(&[b"--b\r\nA: 1\r\n\r\n1\r\n", data]));
    if let Some(canonical) = json::canonical(data) {
        assert_eq!(of("application/json", data), of("application/json", &canonical));
    }
}

pub fn key(data: &[u8]) {
    let name = HeaderName::from_static("key");
    let mut request = request(super::form::MEDIA_TYPE, data);
    request.headers_mut().extend(HeaderValue::from_bytes(data).ok().map(|value| (name.clone(), value)));
    for place in [Place::Header(name), Place::Json("/a/0/b".into()), Place::Param("a".into())] {
        if let Ok(Some(key)) = place.find(&request, 16) {
            assert!((1..=16).contains(&key.len()) && key.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        }
    }
}

fn request(media_type: &str, body: &[u8]) -> Request<Bytes> {
    Request::post("/").header(CONTENT_TYPE, media_type).body(Bytes::copy_from_slice(body)).unwrap()
}
