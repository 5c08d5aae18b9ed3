//! The stdio transport: one message a line, many calls at once.

mod pipes;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::pipes::{Line, Pipes};
use crate::call::peer::Peer;
use crate::host::{self, Instant, signal};
use crate::protocol::connection::Connection;
use crate::protocol::error::RpcError;
use crate::protocol::{Carrier, Exchange, Protocol, progress_notification};
use crate::tool::progress;

/// With this many requests unanswered, reading waits.
const MAX_PENDING: usize = 1024;
/// How long a read is still waited for once the input has closed, as after a shell's pipe.
const GRACE: Duration = Duration::from_secs(2);

/// Serves until stdin closes, the host stops reading, or a signal comes. Then it finishes writes.
pub(crate) async fn serve(protocol: &Arc<Protocol>) -> io::Result<()> {
    let _finishing = signal::hold_shutdown();
    let Pipes { incoming, outgoing, written } = pipes::open(protocol.settings.max_message_bytes)?;
    let mut pending = JoinSet::new();
    let ended = tokio::select! {
        biased;
        () = signal::first_signal() => None,
        () = outgoing.closed() => Some(Ok(())),
        read = read(protocol, incoming, &outgoing, &mut pending) => Some(read),
    };
    // The official clients close stdin and signal later. Only a signal after that one ends the wait.
    if ended.is_some() {
        host::detach(signal::first_signal());
    }
    let grace = if ended.is_some() { GRACE } else { Duration::ZERO };
    let all_answered = async { while pending.join_next().await.is_some() {} };
    protocol.engine.wind_down(grace, all_answered).await;
    pending.shutdown().await;
    drop(outgoing);
    let written = host::within(GRACE, written).await.and_then(Result::ok).unwrap_or(Ok(()));
    protocol.engine.drain().await;
    match ended.unwrap_or(Ok(())).and(written) {
        // The host has gone, which is how a session ends.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}

async fn read(
    protocol: &Arc<Protocol>,
    mut incoming: mpsc::Receiver<io::Result<Line>>,
    lines: &mpsc::Sender<Vec<u8>>,
    pending: &mut JoinSet<()>,
) -> io::Result<()> {
    let connection = Arc::new(Connection::default());
    while let Some(line) = incoming.recv().await {
        match line? {
            Line::TooLong(id) => {
                let refusal = RpcError::too_large(protocol.settings.max_message_bytes);
                let _closed = lines.send(refusal.answering(id).body).await;
            }
            Line::Message(line) if line.trim_ascii().is_empty() => {}
            Line::Message(line) => {
                // Begun here, in order, so that a cancellation finds the request that came before it.
                let mut answer = Box::pin(answer(
                    Arc::clone(protocol),
                    Arc::clone(&connection),
                    line,
                    lines.clone(),
                ));
                if (&mut answer).now_or_never().is_none() {
                    pending.spawn(answer);
                }
            }
        }
        while pending.try_join_next().is_some() {}
        if pending.len() >= MAX_PENDING {
            pending.join_next().await;
        }
    }
    Ok(())
}

async fn answer(
    protocol: Arc<Protocol>,
    connection: Arc<Connection>,
    line: Vec<u8>,
    lines: mpsc::Sender<Vec<u8>>,
) {
    let (reports, mut received) = protocol.engine.reports_progress.then(progress::channel).unzip();
    let carrier = Carrier::Stream(&connection);
    let exchange = Exchange {
        visit: Box::default(),
        peer: Peer::Local,
        carrier,
        arrived: Instant::now(),
        memory: protocol.engine.memory.grant(),
        reports,
    };
    let mut handling = std::pin::pin!(protocol.handle(line.into(), exchange));
    let response = loop {
        tokio::select! {
            biased;
            response = &mut handling => break response,
            Some(report) = async { received.as_mut()?.recv().await } => {
                let _closed = lines.send(progress_notification(report)).await;
            }
        }
    };
    if !response.body.is_empty() {
        for message in
            progress::remaining(received).map(progress_notification).chain([response.body])
        {
            let _closed = lines.send(message).await;
        }
    }
}
