//! Amazon's EC2 and SQS.

use std::time::Duration;

use super::style::{KEYED, Quirk, Style, UNDOCUMENTED, json};
use super::{Call, Encoding, Key, Meaning, Reply};

/// The actions that have a `ClientToken` in the service's model.
const KEYED_ACTIONS: &str = include_str!("ec2-actions.txt");
/// Where EC2's answers list what a batch did not do.
#[rustfmt::skip]
const FAILURE_LISTS: &[&str] = &[
    "errorSet", "failed", "unsuccessful", "unsuccessfulResultSet", "unsuccessfulInstanceCreditSpecificationSet",
    "unsuccessfulFleetRequestSet", "unsuccessfulFleetDeletionSet", "unsuccessfullyDeletedLaunchTemplateVersionSet",
    "failedFleetCancellationSet", "failedQueuedPurchaseDeletionSet", "fcaPolicyAssociationFailures",
    "fcaPolicyDisassociationFailures",
];
/// Codes that any AWS service gives without running the request: for throttling, clock skew or bad credentials.
#[rustfmt::skip]
const NOT_RUN_CODES: &[&str] = &[
    "Throttling", "ThrottlingException", "ThrottledException", "RequestThrottled", "RequestThrottledException",
    "RequestLimitExceeded", "TooManyRequestsException", "EC2ThrottledException", "KmsThrottled", "SlowDown",
    "RequestExpired", "RequestInTheFuture", "RequestTimeTooSkewed", "ExpiredToken", "ExpiredTokenException",
    "InvalidSignatureException", "SignatureDoesNotMatch", "IncompleteSignature", "InvalidClientTokenId",
    "UnrecognizedClientException", "MissingAuthenticationToken", "PendingVerification",
    "BandwidthLimitExceeded",
];
const SEND_MESSAGE: &str = "AmazonSQS.SendMessage";

pub const EC2: Style = Style {
    name: "ec2",
    key: || Some(Key::Param("ClientToken".to_owned())),
    takes_key: |call| KEYED_ACTIONS.split_whitespace().any(|action| call.param("Action") == Some(action)),
    longest: 64,
    encoding: Encoding::AwsQuery,
    success: Some(ec2_success),
    error: |reply| error(reply.element("Code")),
    ..UNDOCUMENTED
};

pub const SQS_FIFO: Style = Style {
    name: "sqs-fifo",
    key: || json("/MessageDeduplicationId"),
    takes_key: |call| call.headers.get("x-amz-target").is_some_and(|target| target.starts_with(SEND_MESSAGE)),
    longest: 128,
    key_ttl: Duration::from_mins(5),
    headers: &[("content-type", "application/x-amz-json-1.0"), ("x-amz-target", SEND_MESSAGE)],
    quirk: Some(Quirk::NoBatches),
    success: Some(|_, reply| {
        let declined = reply.all("/Failed/*").len();
        Meaning::of_batch(declined, declined + reply.all("/Successful/*").len(), "entries")
    }),
    // The code follows the name of its service, as in `com.amazonaws.sqs#RequestThrottled`.
    error: |reply| error(reply.text("/__type").rsplit('#').next()?),
    ..KEYED
};

fn ec2_success(call: &Call<'_>, reply: &Reply<'_>) -> Option<Meaning> {
    if reply.element("return") == "false" && call.param("Action") != Some("ConfirmProductInstance") {
        return Meaning::declined("it returned false");
    }
    let list = FAILURE_LISTS.iter().find(|list| reply.element(list).contains("<item>"))?;
    Some(match *list {
        "errorSet" if reply.element("fleetInstanceSet").is_empty() => {
            Meaning::Declined("no instance was launched".to_owned())
        }
        _ => Meaning::Partial(format!("its {list} is not empty")),
    })
}

fn error(code: &str) -> Option<Meaning> {
    match code {
        "IdempotentParameterMismatch" => Some(Meaning::Mismatch),
        "IdempotentInstanceTerminated" => Some(Meaning::Exists),
        "RequestTimeout" | "RequestTimeoutException" | "PriorRequestNotComplete" => Meaning::doubtful(code),
        "UnauthorizedOperation" | "AccessDenied" | "AccessDeniedException" | "KmsOptInRequired" => {
            Meaning::declined(code)
        }
        _ if code.starts_with("Insufficient") && code.ends_with("Capacity") => Meaning::declined(code),
        _ if code.starts_with("Concurrent") || code == "SnapshotCreationPerVolumeRateExceeded" => {
            Meaning::not_yet(code)
        }
        _ if NOT_RUN_CODES.contains(&code) => Meaning::temporary(code),
        _ => None,
    }
}
