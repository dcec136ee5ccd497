//! A stream that can start at any count of positions, as bullet asks of its data.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bulletformat::ChessBoard;

use crate::error::{ErrorKind, Result};
use crate::journal::Journal;
use crate::{Client, Request, State, Stream};

/// A resume decodes at most this many positions that its journal does not know of.
const LONGEST_REPLAY: u64 = 1 << 28;

/// Has the shape of bullet's data source. It notes each position's place in a *journal*, a small
/// file that belongs beside the checkpoints. One run at a time may use a journal.
#[derive(Clone, Debug)]
pub struct Loader {
    client: Client,
    request: Request,
    journal: PathBuf,
    /// The journal of the loader that this one goes on from.
    previous: Option<PathBuf>,
    has_started: Arc<AtomicBool>,
}

impl Loader {
    /// It does nothing until it is read.
    pub fn new(client: &Client, request: Request, journal: impl Into<PathBuf>) -> Self {
        let (client, journal) = (client.clone(), journal.into());
        Self { client, request, journal, previous: None, has_started: Arc::default() }
    }

    /// For a later `run` that counts from 0 again. It starts after the last position in this
    /// loader's journal, with the request's weights and rules and the files of that day.
    pub fn next_stage(&self, request: Request, journal: impl Into<PathBuf>) -> Self {
        Self { previous: Some(self.journal.clone()), ..Self::new(&self.client, request, journal) }
    }

    /// Gives `take` the positions from number `skip` on, until it returns true.
    ///
    /// # Panics
    /// With the cause, if the stream fails: bullet would take a return for the end of training.
    pub fn read_chunks(&self, skip: usize, take: impl FnMut(&[ChessBoard]) -> bool) {
        self.read_or_panic(self.request.clone(), skip as u64, take);
    }

    /// The same in whole batches, counted from 0.
    pub fn read_batches(
        &self,
        start_batch: usize,
        batch_size: usize,
        take: impl FnMut(&[ChessBoard]) -> bool,
    ) {
        let request = self.request.clone().batch_size(batch_size.try_into().unwrap_or(u32::MAX));
        self.read_or_panic(request, (start_batch as u64).saturating_mul(batch_size as u64), take);
    }

    fn read_or_panic(&self, request: Request, skip: u64, take: impl FnMut(&[ChessBoard]) -> bool) {
        if let Err(error) = self.read(request, skip, take) {
            panic!("sparsefeed: {error}");
        }
    }

    fn read(
        &self,
        request: Request,
        skip: u64,
        take: impl FnMut(&[ChessBoard]) -> bool,
    ) -> Result<()> {
        if request.message.finite || request.limit.is_some() {
            let message = "a loader's stream must be cyclic and have no limit";
            return Err(ErrorKind::InvalidArgument.with(message));
        }
        if self.has_started.swap(true, Ordering::Relaxed) && skip == 0 {
            self.warn("this loader starts over with the same positions; next_stage would go on");
        }
        let mut journal = Journal::read(&self.journal)?;
        let state = self.find(&request, &mut journal, skip)?;
        self.follow(&strictly_from(&request, state), &mut journal, skip, take).map(drop)
    }

    /// The state after `skip` positions.
    fn find(&self, request: &Request, journal: &mut Journal, skip: u64) -> Result<State> {
        let known = journal.seek(skip).filter(|_| skip > 0);
        let behind = known.as_ref().map_or(skip, |(_, behind)| *behind);
        if behind > LONGEST_REPLAY {
            return Err(journal.failure(format!(
                "it has {} positions, and the run resumes after {skip}. Bring the journal that was \
                 written with the checkpoint, or, for data that is new to this run, subtract the \
                 count at which it began",
                skip - behind
            )));
        }
        let Some((state, _)) = known else {
            let first = self.first_state(request)?;
            if let Some(aside) = journal.start(first.clone())? {
                self.warn(&format!("the journal of another stream is now {}", aside.display()));
            }
            return self.replay(request, journal, first, 0, skip);
        };
        let exact = self.replay(request, journal, state.clone(), skip - behind, skip);
        let has_changed = |kind| matches!(kind, ErrorKind::Mismatch | ErrorKind::NotFound);
        if !request.adopts_changes || exact.as_ref().is_err_and(|e| !has_changed(e.kind())) {
            return exact;
        }
        let resumed = request.clone().resume(exact.clone().unwrap_or(state.clone()));
        let settled = Stream::adopt_changes(&self.client.server, &resumed)?;
        if settled.has_order_of(&state) {
            return exact;
        }
        // Less than a batch lies within the window that a new stage skips anyway.
        if exact.is_err() && behind > request.batch_size.into() {
            self.warn(&format!(
                "the journal lacks the last {behind} positions, which may come again"
            ));
        }
        journal.begin_stage(skip, settled.clone())?;
        Ok(settled)
    }

    /// Decodes its way from the state at one count to that at a later one.
    fn replay(
        &self,
        request: &Request,
        journal: &mut Journal,
        state: State,
        from: u64,
        to: u64,
    ) -> Result<State> {
        if from == to {
            return Ok(state);
        }
        let request = strictly_from(request, state).limit(to - from);
        Ok(State { counted: None, ..self.follow(&request, journal, from, |_| false)? })
    }

    fn warn(&self, message: &str) {
        (self.client.server.connection.options.on_warning)(message);
    }

    fn first_state(&self, request: &Request) -> Result<State> {
        let mut request = request.clone();
        if let Some(path) = &self.previous {
            let previous = Journal::read(path)?;
            let missing = || previous.failure("it is missing, and the next stage goes on from it");
            request = request.resume(previous.end().ok_or_else(missing)?).adopt_changes();
        }
        Ok(State { counted: None, ..self.client.records(&request)?.state().clone() })
    }

    /// Reads a stream that starts after `count` positions, until it ends or `take` has enough.
    fn follow(
        &self,
        request: &Request,
        journal: &mut Journal,
        mut count: u64,
        mut take: impl FnMut(&[ChessBoard]) -> bool,
    ) -> Result<State> {
        let mut stream = self.client.records(request)?;
        while let Some(records) = stream.next().transpose()? {
            count += records.len() as u64;
            // First, so that no checkpoint is ever ahead of the journal.
            journal.record(count, stream.state().cursor)?;
            if take(&records) {
                break;
            }
        }
        Ok(stream.state().clone())
    }
}

fn strictly_from(request: &Request, state: State) -> Request {
    let mut request = request.clone().resume(state);
    request.adopts_changes = false;
    request
}
