//! Relays a call to a model, streamed as it comes.

mod adapt;
mod admit;
mod body;
mod local;

use std::io;

use axum::body::Body;
use axum::response::{IntoResponse as _, Response};
use hyper::body::Bytes;
use hyper::header::CONTENT_TYPE;
use tokio::sync::{mpsc, oneshot};

pub(super) use self::adapt::Adaptations;
use super::exchange::{Call, Exchange, unless_abandoned};
use super::server::{Refusal, Server};
use super::without_token;

/// A stream goes out through `respond`. Any other response is returned, and an error is a refusal.
pub async fn relay(
    server: &Server,
    mut call: Call,
    respond: &mut Option<oneshot::Sender<Response>>,
) -> Result<Option<Response>, Refusal> {
    let hide_usage = admit::check(&server.settings, &mut call)?;
    let caller = respond.as_mut().expect("nothing has been sent yet");
    let mut pending = Vec::new();
    let (mut exchange, mut response) = loop {
        // Each pass has one refused setting less.
        server.adaptations.apply(&mut call);
        let mut exchange = Exchange::begin(server, call.clone()).await?;
        let begun = unless_abandoned(server, caller.closed(), async {
            let mut response = exchange.send().await?;
            let kind = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes());
            let streamed = kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"));
            while !streamed && exchange.read(&mut response, &mut pending).await? {}
            Ok((response, streamed))
        });
        let whole = match begun.await {
            Ok((response, true)) => break (exchange, response),
            whole => whole,
        };
        let reply = exchange.take(&std::mem::take(&mut pending)).to_vec();
        // A caller that followed it would go past the gateway.
        let moved = exchange.location.as_deref().map(|location| {
            let location = without_token(location.split('?').next().unwrap_or_default());
            format!("the upstream redirects to {location}, so make the base URL lead there")
        });
        let ended = exchange.end(whole.as_ref().err().cloned().or(moved), None).await;
        let (Ok(()), Ok((response, _))) = (&ended, whole) else { return Ok(Some(ended.into_response())) };
        let is_refused = response.status() == hyper::StatusCode::BAD_REQUEST;
        if !(server.settings.adapts && is_refused && server.adaptations.learn(&call, &reply)) {
            return Ok(Some(
                (response.status(), response.headers().clone(), Body::from(reply)).into_response(),
            ));
        }
    };

    let (lines, mut receiver) = mpsc::channel::<io::Result<Bytes>>(64);
    let body = Body::from_stream(futures_util::stream::poll_fn(move |context| receiver.poll_recv(context)));
    let head = (response.status(), response.headers().clone(), body).into_response();
    respond.take().into_iter().zip([head]).for_each(|(respond, head)| _ = respond.send(head));
    let streamed = unless_abandoned(server, lines.closed(), async {
        loop {
            let searched = pending.len();
            let more = exchange.read(&mut response, &mut pending).await?;
            // Only whole lines go on, so that a key cannot be split, and an error can follow them.
            let newline = memchr::memrchr(b'\n', &pending[searched..]).map(|at| searched + at + 1);
            let whole = if more { newline.unwrap_or(0) } else { pending.len() };
            let taken = exchange.take(&pending[..whole]).split_inclusive(|&byte| byte == b'\n');
            let shown =
                taken.filter(|line| !(hide_usage && is_only_usage(line))).collect::<Vec<_>>().concat();
            pending.drain(..whole);
            if !shown.is_empty() {
                let _ = lines.send(Ok(shown.into())).await;
            }
            if !more {
                return Ok(());
            }
        }
    });
    let failure = streamed.await.err();
    exchange.take(&pending);
    if let Some(failure) = &failure {
        let error = Refusal(hyper::StatusCode::BAD_GATEWAY, failure.clone()).json();
        let _ = lines.try_send(Ok(format!("\nevent: error\ndata: {error}\n\n").into()));
    }
    if let Err(Refusal(_, reason)) = exchange.end(failure, None).await {
        // The connection breaks too, for a client that reads no error events.
        tokio::spawn(async move { lines.send(Err(io::Error::other(reason))).await });
    }
    Ok(None)
}

/// The chunk that the gateway asked for. A caller that did not expects a choice in every chunk.
fn is_only_usage(line: &[u8]) -> bool {
    let data = line.strip_prefix(b"data:").filter(|data| memchr::memmem::find(data, b"_tokens\"").is_some());
    data.and_then(|data| serde_json::from_slice::<serde_json::Value>(data).ok()).is_some_and(|chunk| {
        chunk["usage"].is_object() && chunk["choices"].as_array().is_none_or(Vec::is_empty)
    })
}
