//! The iterator that users hold, and the thread that receives ahead for it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use bulletformat::ChessBoard;
use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::connection::{Connection, block_on};
use crate::error::{ErrorKind, Result};
use crate::private_server::PrivateServer;
use crate::proto::{Cursor, PositionStreamRequest};
use crate::reader::{Event, Reader};
use crate::waits::Waits;
use crate::{Request, State};

/// What a client and its streams keep alive.
pub(crate) struct Server {
    pub connection: Connection,
    pub _private: Option<PrivateServer>,
}

/// Batches of positions, received ahead on a thread. It reconnects by itself and goes on where it
/// was. After an error, every call of `next` gives that error again.
pub struct Stream {
    events: Receiver<Result<Option<Event>>>,
    on_warning: fn(&str),
    state: State,
    /// The first window of the stream's stage.
    first_window: u64,
    ending: Option<Result<()>>,
    waits: Arc<Mutex<Waits>>,
}

impl Stream {
    pub(crate) fn open(server: &Arc<Server>, request: &Request) -> Result<Self> {
        match &request.resume {
            Some(_) if request.adopts_changes => {
                let settled = Self::adopt_changes(server, request)?;
                Self::call(server, &request.clone().resume(settled), false)
            }
            _ => Self::call(server, request, false),
        }
    }

    /// The state that the request's weights and rules and today's files come to.
    pub(crate) fn adopt_changes(server: &Arc<Server>, request: &Request) -> Result<State> {
        let mut answer = Self::call(server, request, true)?;
        answer.next().transpose()?; // its warnings say what changed
        if answer.state.cursor.window < answer.first_window {
            answer.state.cursor = Cursor { window: answer.first_window, offset: 0 };
        }
        if !request.resume.as_ref().is_some_and(|before| before.has_order_of(&answer.state)) {
            answer.state.counted = None; // a limit counts from the start of its stage
        }
        Ok(answer.state)
    }

    fn call(server: &Arc<Server>, request: &Request, adopt_changes: bool) -> Result<Self> {
        if let Some(pattern) = &request.ambiguous_pattern {
            let message = format!("'{pattern}' is given twice, with different interpretations");
            return Err(ErrorKind::InvalidArgument.with(message));
        }
        let message = PositionStreamRequest { adopt_changes, ..request.message.clone() };
        let reading = request.reading();
        let cursor = reading.start.unwrap_or_default();
        let (sender, events) = mpsc::channel(request.prefetch);
        let mut stream = Self {
            events,
            on_warning: server.connection.options.on_warning,
            state: State { identity: Default::default(), cursor, counted: request.counted() },
            first_window: 0,
            ending: None,
            waits: Arc::default(),
        };
        let (server, waits) = (Arc::clone(server), Arc::clone(&stream.waits));
        let receive = move || {
            let reader = Reader::new(&server.connection, message, reading);
            if let Err(error) = block_on(forward(reader, &sender, &waits)) {
                let _ = sender.blocking_send(Err(error));
            }
        };
        (thread::Builder::new().name("sparsefeed".into()).spawn(receive))
            .map_err(|error| ErrorKind::Limit.with(format!("no thread: {error}")))?;
        let Some(Event::Opened(opened)) = stream.next_event()? else {
            unreachable!("a reader gives Opened first");
        };
        stream.state.identity = opened.identity.unwrap_or_default();
        stream.state.identity.witness.clear();
        stream.first_window = opened.first_window;
        Ok(stream)
    }

    /// Where it stands after the last batch that it handed out.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// How long `next` has had to wait in all, not counting the first batch.
    pub fn waited(&self) -> Duration {
        lock(&self.waits).totals(Instant::now()).waited
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        loop {
            let gone = || Err(ErrorKind::Server.with("the thread that received the stream failed"));
            match self.events.blocking_recv().unwrap_or_else(gone)? {
                Some(Event::Warning(message)) => (self.on_warning)(&message),
                event => return Ok(event),
            }
        }
    }
}

fn lock(waits: &Mutex<Waits>) -> MutexGuard<'_, Waits> {
    waits.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns at the stream's end, and as soon as nobody listens any more.
async fn forward(
    mut reader: Reader<'_>,
    sender: &Sender<Result<Option<Event>>>,
    waits: &Mutex<Waits>,
) -> Result<()> {
    loop {
        let event = tokio::select! {
            event = reader.next() => event?,
            () = sender.closed() => return Ok(()),
        };
        if let Some(totals) = lock(waits).due_report(Instant::now()) {
            reader.report_wait(totals);
        }
        let is_end = event.is_none();
        if sender.send(Ok(event)).await.is_err() || is_end {
            return Ok(());
        }
    }
}

impl Iterator for Stream {
    type Item = Result<Vec<ChessBoard>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ending.is_none() {
            lock(&self.waits).begin(Instant::now());
            let event = self.next_event();
            if let Some(warning) = lock(&self.waits).end(Instant::now()) {
                (self.on_warning)(&warning);
            }
            match event {
                Ok(Some(Event::Batch(records, next))) => {
                    self.state.cursor = next;
                    self.state.counted = self.state.counted.map(|n| n + records.len() as u64);
                    return Some(Ok(records));
                }
                ending => self.ending = Some(ending.map(drop)),
            }
        }
        self.ending.clone()?.err().map(Err)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Cursor { window, offset } = self.state.cursor;
        write!(formatter, "Stream at window {window}, offset {offset}")
    }
}
