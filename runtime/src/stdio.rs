//! The stdio transport: one message a line, many calls at once.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufWriter,
};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::call::rate::Peer;
use crate::protocol::connection::Connection;
use crate::protocol::error::RpcError;
use crate::protocol::{Carrier, Exchange, Protocol, progress_notification};
use crate::tool::progress;

/// With this many requests unanswered, reading waits.
const MAX_PENDING: usize = 1024;
/// How long replies are still waited for once the input has closed, as after a shell's pipe.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) async fn serve(
    protocol: &Arc<Protocol>,
    input: impl AsyncBufRead + Unpin,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let (lines, outbox) = mpsc::channel(64);
    let served = tokio::try_join!(read(protocol, input, lines), write(outbox, output));
    protocol.engine.runner.drain().await;
    match served {
        // The host has gone, which is how a session ends.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}

async fn read(
    protocol: &Arc<Protocol>,
    mut input: impl AsyncBufRead + Unpin,
    lines: mpsc::Sender<Vec<u8>>,
) -> io::Result<()> {
    let (connection, mut pending) = (Arc::new(Connection::default()), JoinSet::new());
    let limit = protocol.settings.max_message_bytes;
    loop {
        let mut line = Vec::new();
        if (&mut input).take(limit.saturating_add(2) as u64).read_until(b'\n', &mut line).await?
            == 0
        {
            break;
        }
        if line.trim_ascii_end().len() > limit || (line.len() > limit && !line.ends_with(b"\n")) {
            let _closed = lines.send(RpcError::too_large(limit).into_response(None).body).await;
            while !line.is_empty() && !line.ends_with(b"\n") {
                line.clear();
                (&mut input).take(1 << 16).read_until(b'\n', &mut line).await?;
            }
        } else if !line.trim_ascii().is_empty() {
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
        while pending.try_join_next().is_some() {}
        if pending.len() >= MAX_PENDING {
            pending.join_next().await;
        }
    }
    // What is left after that is cancelled, so reads stop and writes run on.
    let _late =
        tokio::time::timeout(GRACE, async { while pending.join_next().await.is_some() {} }).await;
    pending.shutdown().await;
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
    let exchange = Exchange { visit: Box::default(), peer: Peer::Local, carrier, reports };
    let mut handling = std::pin::pin!(protocol.handle(&line, exchange));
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

async fn write(
    mut outbox: mpsc::Receiver<Vec<u8>>,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(1 << 16, output);
    while let Some(mut line) = outbox.recv().await {
        line.push(b'\n');
        output.write_all(&line).await?;
        if outbox.is_empty() {
            output.flush().await?;
        }
    }
    Ok(())
}
