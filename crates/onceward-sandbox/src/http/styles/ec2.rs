//! Amazon EC2: `ClientToken` in a form or the query, and answers in XML.

use std::time::Duration;

use super::contract::{FAULT, Style, UNDOCUMENTED_RETENTION, check_key, uuid};
use super::{Answer, Request};

const NAMESPACE: &str = "http://ec2.amazonaws.com/doc/2016-11-15/";
/// Some of the many actions that have no `ClientToken`.
const TOKENLESS: [&str; 5] =
    ["AllocateAddress", "CreateImage", "CreateSnapshot", "CreateSubnet", "CreateVpc"];

pub struct Ec2;

impl Style for Ec2 {
    fn key(&self, request: &Request) -> Option<String> {
        request.param("ClientToken")
    }

    fn retention(&self, request: &Request) -> Option<Duration> {
        (!TOKENLESS.contains(&&*action(request))).then_some(UNDOCUMENTED_RETENTION)
    }

    fn scope(&self, request: &Request) -> String {
        action(request)
    }

    fn check(&self, request: &Request, key: Option<&str>) -> Result<(), Answer> {
        let action = action(request);
        if action.is_empty() {
            return Err(coded_error(400, "MissingAction", "the form or query must have an Action"));
        }
        // The action becomes the name of an XML element in the answer.
        if !action.starts_with(|first: char| first.is_ascii_alphabetic())
            || !action.bytes().all(|byte| byte.is_ascii_alphanumeric())
        {
            return Err(coded_error(400, "InvalidAction", "Action is not the name of an action"));
        }
        check_key(key, 64).map_err(|message| self.error(400, &message))
    }

    fn acted(&self, request: &Request, serial: u64) -> Answer {
        let action = action(request);
        let result = match action.as_str() {
            "RunInstances" => reservation(serial, &self.key(request).unwrap_or_default()),
            _ => "<return>true</return>".to_owned(),
        };
        let content = format!("<requestId>{}</requestId>{result}", uuid(serial));
        xml(200, &format!(r#"<{action}Response xmlns="{NAMESPACE}">{content}</{action}Response>"#))
    }

    fn mismatch(&self) -> Option<Answer> {
        let message = "this client token was used with other parameters";
        Some(coded_error(400, "IdempotentParameterMismatch", message))
    }

    fn coded(&self, status: u16, code: &str) -> Answer {
        coded_error(status, code, FAULT)
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        let code = match status {
            401 => "AuthFailure",
            403 => "UnauthorizedOperation",
            429 => "RequestLimitExceeded",
            503 => "Unavailable",
            500.. => "InternalError",
            _ => "InvalidParameterValue",
        };
        coded_error(status, code, message)
    }
}

fn action(request: &Request) -> String {
    request.param("Action").unwrap_or_default()
}

fn reservation(serial: u64, client_token: &str) -> String {
    format!(
        "<reservationId>r-{serial:017}</reservationId>\
         <instancesSet><item>\
         <instanceId>i-{serial:017}</instanceId>\
         <instanceState><code>0</code><name>pending</name></instanceState>\
         <clientToken>{}</clientToken>\
         </item></instancesSet>",
        escape(client_token)
    )
}

fn coded_error(status: u16, code: &str, message: &str) -> Answer {
    let error = format!("<Error><Code>{code}</Code><Message>{}</Message></Error>", escape(message));
    xml(status, &format!("<Response><Errors>{error}</Errors><RequestID>{}</RequestID></Response>", uuid(0)))
}

fn xml(status: u16, root: &str) -> Answer {
    let document = format!(r#"<?xml version="1.0" encoding="UTF-8"?>{root}"#);
    Answer::new(status, "text/xml;charset=UTF-8", document)
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
