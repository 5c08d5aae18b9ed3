//! Puts questions to a legacy client, as requests on the stream of its call. Its answers are
//! messages of their own, and may come to any instance.

use std::pin::pin;
use std::sync::Once;

use futures_util::future::{Either, select, try_join_all};
use serde_json::json;

use super::error::{METHOD_NOT_FOUND, RpcError, status_of};
use super::reply::notification;
use super::request::{Carrier, Sender};
use super::shared::Protocol;
use crate::call::{Grant, Refusal, STATE_LIFETIME, Waiting};
use crate::host;
use crate::json::Json;
use crate::live::{Address, Expected, SessionKey, Subject, Word};
use crate::seal::random;
use crate::shape::Excess;
use crate::tool::{Capability, ErrorCode, Notice, Outlet, Question, Questions};

const ID_PREFIX: &str = "toolcast-";
const BYTES_PER_REQUEST: usize = 16 << 10;

pub(super) enum Unanswered {
    /// The request takes no stream that a question could go out on.
    NoStream,
    Silence,
    Error,
    /// The answers came, and got the function no further.
    Unusable,
    Closing,
    Refused(Refusal),
}

impl From<Excess> for Unanswered {
    fn from(excess: Excess) -> Self {
        Self::Refused(excess.into())
    }
}

/// A question that is out. Dropping it unanswered lets the client close its dialog.
struct Open<'a> {
    id: String,
    expected: Expected,
    outlet: &'a Outlet,
}

impl Protocol {
    /// The answers by their questions' keys, as a JSON object. A client that does not know a
    /// question's method is taken to lack its capability from then on.
    pub(super) async fn ask(
        &self,
        questions: &Questions,
        sender: &mut Sender,
        memory: &Grant,
    ) -> Result<Vec<u8>, Unanswered> {
        let (Some(outlet), Some(session)) = (&sender.outlet, &sender.session_key()) else {
            return Err(Unanswered::NoStream);
        };
        let _place = self.place_for(sender, Waiting::ForAnswers).map_err(Unanswered::Refused)?;
        if let Carrier::Http = sender.carrier {
            self.hub.ready().await;
        }
        let answers = {
            let each =
                questions.values().map(|question| self.put(question, session, outlet, memory));
            let patience = self.engine.confirmations.lifetime.min(STATE_LIFETIME);
            let all = pin!(host::within(patience, try_join_all(each)));
            match select(pin!(self.closing_of(&sender.carrier).begun()), all).await {
                Either::Left(_) => return Err(Unanswered::Closing),
                Either::Right((answers, _)) => answers.ok_or(Unanswered::Silence)??,
            }
        };
        let mut members = Vec::new();
        for ((key, question), answer) in questions.iter().zip(answers) {
            match (answer, &mut sender.session) {
                (Some((answer, _memory)), _) => members.push(format!("{}:{answer}", json!(key))),
                (None, Some(session)) => {
                    session.capabilities = session.capabilities.without(question.needs);
                }
                (None, None) => {}
            }
        }
        Ok(format!("{{{}}}", members.join(",")).into())
    }

    /// The answer with the memory that it takes, unless the client does not know the method.
    async fn put(
        &self,
        question: &Question,
        session: &SessionKey,
        outlet: &Outlet,
        memory: &Grant,
    ) -> Result<Option<(String, Grant)>, Unanswered> {
        let id = format!("{ID_PREFIX}{:032x}", u128::from_be_bytes(random()));
        let address = Address { session: session.clone(), subject: Subject::Question(id.clone()) };
        let open = Open { id, expected: self.hub.expect(address), outlet };
        outlet.send(request(&open.id, question)).await;
        match open.expected.word().await {
            Word::Answer(answer) => {
                let mut memory = memory.sibling();
                memory.receive(answer.len())?;
                Ok(Some((answer.clone(), memory)))
            }
            Word::Unsupported => Ok(None),
            Word::Error | Word::Cancelled => Err(Unanswered::Error),
        }
    }

    /// Takes a client's response to whichever instance has its question. One that nothing waits
    /// for is late, or is not from the caller who was asked, and is dropped.
    pub(super) async fn take_answer(
        &self,
        message: Json<'_>,
        sender: &Sender,
    ) -> Result<(), RpcError> {
        let session = sender.session_key().ok_or_else(RpcError::no_session)?;
        let id = message.get("id").filter(|id| id.is_identifier()).and_then(Json::as_str);
        let Some(id) = id.filter(|id| id.starts_with(ID_PREFIX)) else { return Ok(()) };
        let to = Address { session, subject: Subject::Question(id.into()) };
        let word = word_of(message);
        if self.hub.tell_here(&to, &word) || !matches!(sender.carrier, Carrier::Http) {
            return Ok(());
        }
        if !self.hub.has_bus() {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                tracing::warn!("an answer found no question here: it is late, or the instances of this server need `.redis(…)` or `.bus(…)`");
            });
            return Ok(());
        }
        // Every instance gets it, so a large one counts as several requests.
        for _ in 0..message.text_len() / BYTES_PER_REQUEST {
            self.engine.limits.take_other(sender.payer())?;
        }
        if !self.hub.tell_others(to, word).await {
            let status = status_of(ErrorCode::UpstreamUnavailable);
            return Err(RpcError::transport(status, "The answer cannot be passed on right now."));
        }
        Ok(())
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if !self.expected.has_come() {
            let params = json!({ "requestId": self.id });
            self.outlet.offer(|| Notice::Message(notification("notifications/cancelled", &params)));
        }
    }
}

fn request(id: &str, Question { needs, params }: &Question) -> Vec<u8> {
    let method = needs.method();
    let params = match needs {
        // Only the legacy era has this member.
        Capability::UrlElicitation => {
            params.replacen('{', &format!(r#"{{"elicitationId":"{id}","#), 1)
        }
        _ => params.clone(),
    };
    format!(r#"{{"jsonrpc":"2.0","id":"{id}","method":"{method}","params":{params}}}"#).into()
}

fn word_of(response: Json<'_>) -> Word {
    let code = |error: Json<'_>| error.get("code").and_then(Json::as_integer);
    match (response.get("result"), response.get("error")) {
        (Some(result), None) => serde_json::to_string(&result).map_or(Word::Error, Word::Answer),
        (None, Some(error)) if code(error) == Some(METHOD_NOT_FOUND.into()) => Word::Unsupported,
        _ => Word::Error,
    }
}
