//! The calls of one stream, carried on through the loss of the server.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use bulletformat::ChessBoard;
use prost::bytes::Bytes;

use crate::connection::{Call, Connection};
use crate::error::{Error, ErrorKind, Result};
use crate::proto::frame::Content;
use crate::proto::{
    BatchHeader, Cursor, Frame, Opened, PositionStreamRequest, Progress, Reading, WaitReport,
};
use crate::waits::Totals;

const RECORD_BYTES: usize = size_of::<ChessBoard>();
const MOST_REMEMBERED_WARNINGS: usize = 10_000;
const MOST_REOPENINGS: u32 = 3;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

pub enum Event {
    Opened(Box<Opened>),
    Warning(String),
    Batch(Vec<ChessBoard>, Cursor),
}

pub struct Reader<'a> {
    connection: &'a Connection,
    name: String,
    request: PositionStreamRequest,
    /// Always resumes after the last batch.
    reading: Reading,
    call: Option<Call<'a, Frame>>,
    /// What the last call has shown.
    token: Option<String>,
    was_opened: bool,
    call_is_opened: bool,
    server_takes_reports: bool,
    failing_since: Option<Instant>,
    /// The last failure was that of a full server.
    was_refused: bool,
    /// Since the last batch.
    reopenings: u32,
    warned: HashSet<String>,
    progress_shown: Option<Instant>,
}

impl<'a> Reader<'a> {
    pub fn new(
        connection: &'a Connection,
        request: PositionStreamRequest,
        reading: Reading,
    ) -> Self {
        Self {
            connection,
            name: format!("{:016x}", RandomState::new().hash_one(0)),
            request,
            reading,
            call: None,
            token: None,
            was_opened: false,
            call_is_opened: false,
            server_takes_reports: false,
            failing_since: None,
            was_refused: false,
            reopenings: 0,
            warned: HashSet::new(),
            progress_shown: None,
        }
    }

    /// `Opened` comes once, before any batch. None is the end of a finite stream.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        loop {
            match self.next_of_call().await {
                Err(error) => self.recover(error).await?,
                event => return event,
            }
        }
    }

    pub fn report_wait(&self, Totals { elapsed, waited }: Totals) {
        if let Some(call) = self.call.as_ref().filter(|_| self.server_takes_reports) {
            let (seconds, waited_seconds) = (elapsed.as_secs_f64(), waited.as_secs_f64());
            call.report_wait(WaitReport { stream: self.name.clone(), seconds, waited_seconds });
        }
    }

    async fn next_of_call(&mut self) -> Result<Option<Event>> {
        while let Some(content) = self.next_frame().await? {
            let event = match content {
                Content::Opened(opened) => self.note_opened(opened),
                Content::Progress(progress) => self.note_progress(&progress),
                Content::Warning(warning) => self.note_warning(warning.message),
                Content::Batch(header) if self.call_is_opened => Some(self.receive(header).await?),
                _ => return Err(fault("sent a frame out of turn")),
            };
            if event.is_some() {
                return Ok(event);
            }
        }
        let may_end = self.request.finite || self.request.adopt_changes;
        if self.call_is_opened && (may_end || self.reading.limit.is_some()) {
            return Ok(None);
        }
        Err(fault("ended the stream early"))
    }

    async fn next_frame(&mut self) -> Result<Option<Content>> {
        let call = match &mut self.call {
            Some(call) => call,
            None => {
                self.call_is_opened = false;
                let reading = Some(self.reading.clone());
                let request = PositionStreamRequest { reading, ..self.request.clone() };
                self.token = self.connection.token();
                let call = self.connection.call(
                    "StreamBulletRecords",
                    request,
                    self.token.clone(),
                    &self.name,
                );
                self.call.insert(call.await?)
            }
        };
        // A frame of a kind that a later server has added has no content here.
        while let Some(frame) = call.next().await? {
            if frame.content.is_some() {
                return Ok(frame.content);
            }
        }
        Ok(None)
    }

    async fn receive(&mut self, header: BatchHeader) -> Result<Event> {
        let (mut pieces, mut size) = (Vec::new(), 0);
        while size < header.size {
            let Some(Content::Data(piece)) = self.next_frame().await? else {
                return Err(fault("broke off in the middle of a batch"));
            };
            size += piece.len() as u64;
            pieces.push(piece);
        }
        let data = if pieces.len() == 1 { pieces.remove(0) } else { Bytes::from(pieces.concat()) };
        let records = records_in(&header, &data).ok_or_else(|| fault("sent no records"))?;
        let next = header.next.unwrap_or_default();
        self.reading.start = Some(next);
        self.reading.limit = self.reading.limit.map(|left| left.saturating_sub(header.all_items));
        (self.failing_since, self.was_refused, self.reopenings) = (None, false, 0);
        Ok(Event::Batch(records, next))
    }

    fn note_opened(&mut self, opened: Opened) -> Option<Event> {
        self.call_is_opened = true;
        self.server_takes_reports = opened.stream_number != 0;
        self.reading.resume.clone_from(&opened.identity);
        (!std::mem::replace(&mut self.was_opened, true)).then(|| Event::Opened(opened.into()))
    }

    /// Each new call for a stream repeats what the last one said.
    fn note_warning(&mut self, message: String) -> Option<Event> {
        if self.warned.len() == MOST_REMEMBERED_WARNINGS {
            self.warned.clear();
        }
        self.warned.insert(message.clone()).then_some(Event::Warning(message))
    }

    fn note_progress(&mut self, progress: &Progress) -> Option<Event> {
        // A server that opens the files and then refuses or dies, each time, must still be given up.
        if self.failing_since.is_some() && !self.was_refused && self.reopenings < MOST_REOPENINGS {
            self.failing_since = None;
            self.reopenings += 1;
        }
        if self.progress_shown.is_some_and(|shown| shown.elapsed() < PROGRESS_INTERVAL) {
            return None;
        }
        self.progress_shown = Some(Instant::now());
        let Progress { activity, done, total, unit } = progress;
        let of_total = if *total > 0 { format!(" of {total}") } else { String::new() };
        // A file's name must not be able to steer the terminal or forge a line.
        let activity = activity.replace(char::is_control, "?");
        Some(Event::Warning(format!("{activity}: {done}{of_total} {unit}")))
    }

    /// Returns when it is time to call again.
    async fn recover(&mut self, error: Error) -> Result<()> {
        self.call = None;
        let refused = self.token.as_deref().filter(|_| error.kind() == ErrorKind::Forbidden);
        if refused.is_some_and(|token| self.connection.renew_token(token)) {
            return Ok(());
        }
        // A full server turns away a new stream for good, but one that is under way may wait.
        self.was_refused =
            error.kind() == ErrorKind::Limit && self.was_opened && !self.call_is_opened;
        if !self.was_refused && error.kind() != ErrorKind::Unavailable {
            return Err(error);
        }
        let waited = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        let left = self.connection.options.reconnect_timeout.saturating_sub(waited);
        if left.is_zero() {
            return Err(error
                .kind()
                .with(format!("{error} (gave up after {} s)", waited.as_secs())));
        }
        // Each wait is a share of the time so far, and is spread so that trainers don't come as one.
        let spread = 0.5 + (RandomState::new().hash_one(0) % 512) as f64 / 1024.0;
        let delay = (waited / 2).clamp(Duration::from_millis(50), Duration::from_secs(2));
        tokio::time::sleep(delay.mul_f64(spread).min(left)).await;
        Ok(())
    }
}

fn fault(deed: &str) -> Error {
    ErrorKind::Server.with(format!("the server {deed}"))
}

fn records_in(header: &BatchHeader, data: &[u8]) -> Option<Vec<ChessBoard>> {
    let array = header.arrays.iter().find(|array| array.name == "records")?;
    let (records, _) = data.get(usize::try_from(array.offset).ok()?..)?.as_chunks();
    Some(records.get(..usize::try_from(header.items).ok()?)?.iter().map(to_board).collect())
}

fn to_board(bytes: &[u8; RECORD_BYTES]) -> ChessBoard {
    let [a, b, c, d, e, f, g, h, pcs @ .., low, high, result, ksq, opp_ksq, x, y, z] = *bytes;
    let occ = u64::from_le_bytes([a, b, c, d, e, f, g, h]);
    let score = i16::from_le_bytes([low, high]);
    ChessBoard { occ, pcs, score, result, ksq, opp_ksq, extra: [x, y, z] }
}
