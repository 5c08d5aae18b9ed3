//! The process's stdin and stdout, each on a thread of its own. tokio's would keep the runtime from
//! ending for as long as the host keeps stdin open.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use tokio::sync::{mpsc, oneshot};

use crate::host::thread;
use crate::json::{IdScanner, Tape};

const BUFFER: usize = 1 << 16;

pub(super) enum Line {
    Message(Vec<u8>),
    /// With the id that was found in it.
    TooLong(Option<Tape<'static>>),
}

pub(super) struct Pipes {
    pub incoming: mpsc::Receiver<io::Result<Line>>,
    pub outgoing: mpsc::Sender<Vec<u8>>,
    /// How writing ended: once every sender has gone and all is flushed, or at an error.
    pub written: oneshot::Receiver<io::Result<()>>,
}

pub(super) fn open(limit: usize) -> io::Result<Pipes> {
    let (input, output) = take_descriptors()?;
    let (lines, incoming) = mpsc::channel(32);
    thread::spawn("toolcast-stdin", move || {
        let mut input = BufReader::with_capacity(BUFFER, input);
        while let Some(line) = read_line(&mut input, limit).transpose() {
            let has_failed = line.is_err();
            if lines.blocking_send(line).is_err() || has_failed {
                return;
            }
        }
    })?;
    let (outgoing, outbox) = mpsc::channel(64);
    let (ended, written) = oneshot::channel();
    thread::spawn("toolcast-stdout", move || drop(ended.send(write_lines(outbox, output))))?;
    Ok(Pipes { incoming, outgoing, written })
}

/// Keeps the two descriptors for the protocol. After this, what the process prints goes to stderr,
/// and what it or a child reads from stdin is nothing.
#[cfg(unix)]
fn take_descriptors() -> io::Result<(impl Read + Send, impl Write + Send)> {
    use std::fs::File;
    use std::os::fd::AsFd;

    // The copies are closed on exec, so no child has them.
    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((input, output))
}

#[cfg(not(unix))]
fn take_descriptors() -> io::Result<(impl Read + Send, impl Write + Send)> {
    Ok((io::stdin(), io::stdout()))
}

fn read_line(input: &mut impl BufRead, limit: usize) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    let with_line_break = limit.saturating_add("\r\n".len());
    if input.take(with_line_break as u64).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    let is_whole = line.ends_with(b"\n") || line.len() < with_line_break;
    if is_whole && line.trim_ascii_end().len() <= limit {
        return Ok(Some(Line::Message(line)));
    }
    // The official clients write the id last, and wait until it is answered.
    let mut scanner = IdScanner::default();
    scanner.feed(&line);
    while !line.is_empty() && !line.ends_with(b"\n") {
        line.clear();
        input.take(BUFFER as u64).read_until(b'\n', &mut line)?;
        scanner.feed(&line);
    }
    Ok(Some(Line::TooLong(scanner.finish())))
}

fn write_lines(mut outbox: mpsc::Receiver<Vec<u8>>, output: impl Write) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(BUFFER, output);
    while let Some(line) = outbox.blocking_recv() {
        output.write_all(&line)?;
        output.write_all(b"\n")?;
        if outbox.is_empty() {
            output.flush()?;
        }
    }
    Ok(())
}
