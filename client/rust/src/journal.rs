//! The file that maps a count of positions to a stream's state. docs/bullet.md describes the
//! format, which is a stored one.

use std::fmt::Write;
use std::fs::{self, File};
use std::io::{self, ErrorKind::NotFound};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::State;
use crate::error::{Error, ErrorKind, Result};
use crate::proto::Cursor;

const VERSION: u64 = 1;

/// The last known place in one window. It also gives the count of each earlier place there.
#[derive(Clone, Copy)]
struct Mark {
    count: u64,
    cursor: Cursor,
}

impl Mark {
    fn line(&self) -> String {
        format!("[{},{},{}]\n", self.count, self.cursor.window, self.cursor.offset)
    }
}

struct Stage {
    count: u64,
    state: State,
    marks: Vec<Mark>,
}

impl Stage {
    fn end(&self) -> Mark {
        self.marks.last().copied().unwrap_or(Mark { count: self.count, cursor: self.state.cursor })
    }

    fn state_at(&self, cursor: Cursor) -> State {
        State { cursor, ..self.state.clone() }
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Line {
    Mark(u64, u64, u64),
    Stage { count: u64, state: Value },
}

pub struct Journal {
    path: PathBuf,
    /// In the order of their counts.
    stages: Vec<Stage>,
    /// The stage that is being read.
    current: usize,
    /// Once it has been saved: the file, and its size.
    file: Option<(File, u64)>,
}

impl Journal {
    /// It is empty if there is no file.
    pub fn read(path: &Path) -> Result<Self> {
        let mut journal = Self { path: path.into(), stages: Vec::new(), current: 0, file: None };
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == NotFound => return Ok(journal),
            bytes => bytes.map_err(|error| journal.failure(error))?,
        };
        // A crash may have cut the last line short.
        let mut lines = bytes.split_inclusive(|&b| b == b'\n').filter(|line| line.ends_with(b"\n"));
        let header: Option<Value> = lines.next().and_then(|line| serde_json::from_slice(line).ok());
        match header.and_then(|header| header["sparsefeed_journal"].as_u64()) {
            Some(VERSION) => {}
            Some(other) => return Err(journal.failure(format!("it has version {other}; upgrade"))),
            None if bytes.is_empty() => {}
            None => return Err(journal.failure("it is some other file; choose another name")),
        }
        for (line, number) in lines.zip(2..) {
            let added = journal.add_line(line);
            added.map_err(|cause| journal.failure(format!("line {number} is damaged: {cause}")))?;
        }
        Ok(journal)
    }

    fn add_line(&mut self, line: &[u8]) -> std::result::Result<(), Box<dyn std::error::Error>> {
        match (serde_json::from_slice(line)?, self.stages.last_mut()) {
            (Line::Mark(count, window, offset), Some(stage)) if count > stage.end().count => {
                stage.marks.push(Mark { count, cursor: Cursor { window, offset } });
            }
            (Line::Stage { count, state }, last)
                if last.as_ref().map_or(count == 0, |last| count > last.count) =>
            {
                let state = state.to_string().parse()?;
                self.stages.push(Stage { count, state, marks: Vec::new() });
            }
            _ => return Err("its count is out of order".into()),
        }
        Ok(())
    }

    /// The state after the last position that it knows of.
    pub fn end(&self) -> Option<State> {
        self.stages.last().map(|stage| stage.state_at(stage.end().cursor))
    }

    /// Makes this the state at count 0. A journal of another stream is set aside, and its new path
    /// returned.
    pub fn start(&mut self, state: State) -> Result<Option<PathBuf>> {
        let mut aside = None;
        if let Some(Stage { state: first, .. }) = self.stages.first() {
            if first.has_order_of(&state) && first.cursor == state.cursor {
                return Ok(None);
            }
            let mut names = (1..).map(|number| self.path_with(&format!(".old-{number}")));
            let unused = aside.insert(names.find(|name| !name.exists()).unwrap_or_default());
            fs::rename(&self.path, unused).map_err(|error| self.failure(error))?;
        }
        self.begin_stage(0, state).map(|()| aside)
    }

    /// The last known state up to a count, and how many positions lie between the two. Later calls
    /// of `record` are about that state's stage.
    pub fn seek(&mut self, count: u64) -> Option<(State, u64)> {
        self.current = self.stages.iter().rposition(|stage| stage.count <= count)?;
        let stage = &self.stages[self.current];
        let (before, after) =
            stage.marks.split_at(stage.marks.partition_point(|m| m.count < count));
        let within_window = after.first().and_then(|Mark { count: end, cursor }| {
            Some(Cursor { offset: cursor.offset.checked_sub(end - count)?, ..*cursor })
        });
        Some(match (within_window, before.last()) {
            (Some(cursor), _) => (stage.state_at(cursor), 0),
            (None, Some(mark)) => (stage.state_at(mark.cursor), count - mark.count),
            (None, None) => (stage.state.clone(), count - stage.count),
        })
    }

    /// Forgets the stages from that count on.
    pub fn begin_stage(&mut self, count: u64, state: State) -> Result<()> {
        self.stages.retain(|stage| stage.count < count);
        self.current = self.stages.len();
        self.stages.push(Stage { count, state, marks: Vec::new() });
        self.save().map_err(|error| self.failure(error))
    }

    /// Notes the place after `count` positions.
    pub fn record(&mut self, count: u64, cursor: Cursor) -> Result<()> {
        self.write(Mark { count, cursor }).map_err(|error| self.failure(error))
    }

    fn write(&mut self, mark: Mark) -> io::Result<()> {
        if let Some(later) = self.stages.get(self.current + 1) {
            if mark.count <= later.count {
                return Ok(());
            }
            // The run has gone past the start of a stage that it does not take this time.
            self.stages.truncate(self.current + 1);
            self.save()?;
        }
        let stage = &mut self.stages[self.current];
        if mark.count <= stage.end().count {
            return Ok(());
        }
        let outdated = stage.marks.pop_if(|last| last.cursor.window == mark.cursor.window);
        stage.marks.push(mark);
        let Some((file, size)) = &mut self.file else { return self.save() };
        // Within a window the numbers only grow, so the new line covers the old one.
        let start = *size - outdated.map_or(0, |old| old.line().len() as u64);
        let line = mark.line();
        *size = start + line.len() as u64;
        file.write_all_at(line.as_bytes(), start)
    }

    /// Replaces the file in one step.
    fn save(&mut self) -> io::Result<()> {
        let mut text = format!("{{\"sparsefeed_journal\":{VERSION}}}\n");
        for Stage { count, state, marks } in &self.stages {
            writeln!(text, "{{\"count\":{count},\"state\":{state}}}").map_err(io::Error::other)?;
            text.extend(marks.iter().map(Mark::line));
        }
        fs::create_dir_all(self.path.parent().unwrap_or(Path::new("")))?;
        let temporary = self.path_with(".new");
        let file = File::create(&temporary)?;
        file.write_all_at(text.as_bytes(), 0)?;
        file.sync_all()?;
        fs::rename(temporary, &self.path)?;
        self.file = Some((file, text.len() as u64));
        Ok(())
    }

    fn path_with(&self, ending: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(ending);
        name.into()
    }

    pub fn failure(&self, cause: impl std::fmt::Display) -> Error {
        ErrorKind::Journal.with(format!("the journal {}: {cause}", self.path.display()))
    }
}
