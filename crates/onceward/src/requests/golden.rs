//! Stored formats, version 1. A retry must find the record that an earlier version made: add to these
//! values, and never edit one.

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE};
use http::{HeaderName, Request};

use super::{Caller, IdempotencyLayer, claim, fingerprint, form};
use crate::store::database::Database;

#[test]
fn fingerprints() {
    let multipart = "--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--b--\r\n";
    for (target, media_type, body, stored) in [
        (
            "/orders",
            "application/json",
            r#"{ "b": [1.0], "a": "\u0041" }"#,
            "01e03db7104fbdfdce4348b8875ef101ada88b127c",
        ),
        ("/orders", "application/json", "{", "01f77f726db34a0e37fe49297f8c317822581dc51b"),
        ("/orders", form::MEDIA_TYPE, "b=2+3&a=%B0&c", "017090adcf338de7d79f97ad4323ac86eecec5e52a"),
        (
            "/orders",
            "multipart/form-data; boundary=b",
            multipart,
            "013da480b9a50af84458b8e53a2fce6a84c0013ef9",
        ),
        (
            "/orders?b=2&a=1",
            "Text/Plain; Charset=UTF-8",
            "hello",
            "01bd62b88a08f9965c4a655bde4c7a5b21daee9371",
        ),
    ] {
        let request = Request::post(target).header(CONTENT_TYPE, media_type).body(body.into()).unwrap();
        assert_eq!(fingerprint::of(&request).to_string(), stored, "{media_type}");
    }
}

#[test]
fn callers() {
    let request = Request::post("/").header(AUTHORIZATION, "Bearer t").header(COOKIE, "z=1; sid=7");
    let request = request.header("x-user-id", "mina").body(Bytes::new()).unwrap();
    for (caller, stored) in [
        (Caller::default(), "01aa5fe2d047ba5dcd8122eacda6894e70a4833f10"),
        (Caller::api_key(), "01493a088c2786cc6c474d86944044a806991c9b16"),
        (Caller::header(HeaderName::from_static("x-user-id")), "019f8d087b70d18a52eb91ded1c0490dfa66736ea2"),
        (Caller::cookie("sid"), "018f3643d31ba8890fa0b251cff16ee9a7d7e8aed9"),
        (Caller::none(), "016f5526f267f786aef639e622f32ff2bf3f02b06d"),
    ] {
        assert_eq!(caller.identify(&request).unwrap().digest.to_string(), stored);
    }
}

#[test]
fn a_caller_with_analytics_cookies_is_also_known_by_all_of_them() {
    let identify = |cookies| {
        let request = Request::post("/").header(AUTHORIZATION, "Bearer t").header(COOKIE, cookies);
        Caller::default().identify(&request.body(Bytes::new()).unwrap()).unwrap()
    };
    let (plain, tracked) = (identify("z=1; sid=7"), identify("z=1; _ga=1; sid=7"));
    assert_eq!((plain.v1_caller, tracked.digest), (None, plain.digest));
    assert_eq!(tracked.v1_caller.unwrap().to_string(), "0108de4387b4f745721089d7eecbf004cd63fab040");
}

#[tokio::test]
async fn particulars_and_the_alias_of_a_redirect() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::connect(&format!("sqlite://{}/db", folder.path().display())).await.unwrap();
    let request =
        Request::post("/orders?a=%31").header("host", "Shop.example:8080").header("x-auth-token", "t");
    let request = request.header(COOKIE, "sid=7; _ga=1").body(Bytes::from("hello")).unwrap();
    let claim = claim::of(&IdempotencyLayer::new(&db).api("shop").0, &request, "k".into()).unwrap();
    assert_eq!(
        [hex::encode(claim.particulars.as_bytes()), claim.aliases.redirected.unwrap().to_string()],
        [
            "01007ac7f073497c9e3f788ea59fc35836098740316f5eda3daff709d25bf9309bbb5a339fb7d3f50b87e9eb83253d527d1f",
            "011cdab4051d40aa68cb4cb31bffc864c1ccd66e2b"
        ]
    );
}
