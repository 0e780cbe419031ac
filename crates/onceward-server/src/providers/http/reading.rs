//! What an answer means: first by the effect's conditions, then by the style, then by its status.

use bytes::Bytes;
use http::{Response, StatusCode};
use onceward::transport::Incomplete;
use onceward::{Attempt, Outcome};

use super::client::Answer;
use super::rendered::Rendered;
use super::settings::Http;
use crate::config::effects::Other2xx;
use crate::config::providers::Encoding;
use crate::styles::{Meaning, Reply};
use crate::template::{is_missing, json};

impl Http {
    pub(super) fn read(&self, answer: &Answer, request: &Rendered, attempt: &Attempt) -> Outcome {
        let Answer { whole, kept } = answer;
        match self.by_conditions(whole, attempt).or_else(|| self.by_style(whole, request)) {
            Some(outcome) => outcome.http_response(kept),
            None => Outcome::from_http(&Ok(kept.clone()), request.keyed),
        }
    }

    fn by_conditions(&self, answer: &Response<Bytes>, attempt: &Attempt) -> Option<Outcome> {
        let conditions = self.effect.conditions();
        conditions.iter().flatten().next()?;
        let said = |what: &str| format!("the provider answered {}, {what}", answer.status());
        let needs_body = conditions.iter().flatten().any(|condition| {
            condition.reads("response.body") || condition.names().iter().any(|name| name == "response")
        });
        if needs_body && answer.extensions().get::<Incomplete>().is_some() {
            return Some(Outcome::unknown(said(
                "but the body, which a condition reads, broke off or is over 1 MiB",
            )));
        }
        let context =
            minijinja::context! { response => json::response(answer), ..self.context(attempt).ok()? };
        let results =
            conditions.map(|condition| condition.map_or(Ok(false), |condition| condition.holds(&context)));
        if let Some(error) =
            results.iter().filter_map(|result| result.as_ref().err()).find(|error| !is_missing(error))
        {
            return Some(Outcome::unknown(said(&format!("which a condition cannot judge: {error}"))));
        }
        // A field may be missing from one kind of answer. But a page of text with a 200, where JSON was
        // expected, may come from a proxy.
        let is_strange = || !answer.body().is_empty() && json::parse(answer.body()).is_err();
        let unreadable = results.iter().any(Result::is_err) && answer.status().is_success() && is_strange();
        let lacks_the_field = results[0].is_err();
        let none_holds = said("for which no condition holds");
        match results.map(Result::unwrap_or_default) {
            [true, false, false] if answer.status() == StatusCode::CONFLICT => {
                Some(Outcome::applied().key_seen())
            }
            [true, false, false] => Some(Outcome::applied()),
            [true, ..] => Some(Outcome::unknown(said(
                "for which applied_when holds, but so does refused_when or retry_when",
            ))),
            [_, _, true] => Some(Outcome::not_applied(said("for which retry_when holds"))),
            [_, true, _] => Some(Outcome::refused(said("for which refused_when holds"))),
            _ if unreadable => Some(Outcome::unknown(said("with a body that the conditions cannot read"))),
            _ => match self.effect.other_2xx.filter(|_| answer.status().is_success())? {
                Other2xx::Applied => None,
                _ if answer.status() == StatusCode::MULTI_STATUS => None,
                _ if lacks_the_field => {
                    Some(Outcome::unknown(said("without a field that applied_when reads")).key_spent())
                }
                Other2xx::Refused => Some(Outcome::refused(none_holds)),
                Other2xx::Retry => Some(Outcome::not_applied(none_holds)),
                Other2xx::Unknown => Some(Outcome::unknown(none_holds).key_spent()),
            },
        }
    }

    fn by_style(&self, whole: &Response<Bytes>, request: &Rendered) -> Option<Outcome> {
        if self.style.name.is_empty() {
            return None;
        }
        let (reply, status) = (Reply::new(whole), whole.status());
        let said = |what: &str| format!("the provider answered {status}: {what}");
        let meaning = match (status.is_success(), self.style.success) {
            (false, _) => (self.style.error)(&reply)?,
            (true, None) => return None,
            (true, Some(read)) => {
                let is_cut = whole.extensions().get::<Incomplete>().is_some();
                let is_strange = match self.style.encoding {
                    Encoding::AwsQuery => reply.is_a_page(),
                    _ => reply.json.is_null() && !whole.body().is_empty(),
                };
                if is_cut || is_strange {
                    return Some(Outcome::unknown(said(
                        "the body that says whether it worked cannot be read",
                    )));
                }
                read(&self.call_of(request), &reply)?
            }
        };
        Some(match meaning {
            Meaning::Exists => Outcome::applied().replayed(),
            Meaning::InFlight => Outcome::unknown(said("the key is in use")).replayed(),
            Meaning::Mismatch => Outcome::refused(said("the key was used for another request")).key_seen(),
            Meaning::Temporary(why) => Outcome::not_applied(said(&why)),
            Meaning::NotYet(why) => Outcome::not_applied(said(&why)).no_outage(),
            // Without a key the failure still counts as an outage: if it is one, each further call would leave another
            // effect for an operator.
            Meaning::Doubtful(why) if request.keyed && !status.is_server_error() => {
                Outcome::unknown(said(&why)).no_outage()
            }
            Meaning::Doubtful(why) => Outcome::unknown(said(&why)),
            Meaning::Declined(why) => Outcome::refused(said(&why)),
            Meaning::Partial(why) => Outcome::partial(said(&why)),
            Meaning::Undecided(why) => {
                Outcome::undecided(said(&format!("{why}, so the effect has not happened yet, but still may")))
            }
        })
    }
}
