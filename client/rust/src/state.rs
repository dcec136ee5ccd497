//! A stream's saved state. docs/order.md describes the format, which is a stored one.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};
use crate::proto::{Cursor, Identity, identity::Files};

const VERSION: u64 = 2;

/// Where a stream stands. As text it is the JSON that the Python and C++ clients save.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub(crate) identity: Identity,
    pub(crate) cursor: Cursor,
    /// The positions handed out so far, for a stream with a limit.
    pub(crate) counted: Option<u64>,
}

#[derive(Deserialize, Serialize)]
struct Stored {
    version: u64,
    order_version: u32,
    settings: BTreeMap<String, String>,
    /// As text, for JSON readers that hold numbers in 53 bits.
    files: Vec<Vec<String>>,
    /// Version 1 has none.
    #[serde(default)]
    names: Vec<Vec<String>>,
    window: u64,
    offset: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    counted: Option<u64>,
}

impl State {
    /// Whether both are places in one order. The files may have moved.
    pub(crate) fn has_order_of(&self, other: &State) -> bool {
        let (ours, theirs) = (&self.identity, &other.identity);
        let same_files =
            ours.sources.iter().map(|files| &files.ids).eq(theirs.sources.iter().map(|f| &f.ids));
        same_files && ours.order_version == theirs.order_version && ours.settings == theirs.settings
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sources = &self.identity.sources;
        let ids = |files: &Files| files.ids.iter().map(|id| format!("{id:016x}")).collect();
        let stored = Stored {
            version: VERSION,
            order_version: self.identity.order_version,
            settings: self.identity.settings.clone(),
            files: sources.iter().map(ids).collect(),
            names: sources.iter().map(|files| files.names.clone()).collect(),
            window: self.cursor.window,
            offset: self.cursor.offset,
            counted: self.counted,
        };
        formatter.write_str(&serde_json::to_string(&stored).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for State {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let json: Value = serde_json::from_str(text).map_err(not_a_state)?;
        if let Some(version) = json["version"].as_u64().filter(|v| !(1..=VERSION).contains(v)) {
            return Err(ErrorKind::Mismatch.with(format!(
                "cannot resume: the state has version {version}, and this client knows versions \
                 up to {VERSION}; upgrade it"
            )));
        }
        let stored = Stored::deserialize(json).map_err(not_a_state)?;
        let mut names = stored.names.into_iter();
        let sources = stored.files.iter().map(|ids| {
            let ids = ids.iter().map(|id| u64::from_str_radix(id, 16).map_err(not_a_state));
            Ok(Files { ids: ids.collect::<Result<_>>()?, names: names.next().unwrap_or_default() })
        });
        let identity = Identity {
            order_version: stored.order_version,
            sources: sources.collect::<Result<_>>()?,
            settings: stored.settings,
            witness: Vec::new(),
        };
        let cursor = Cursor { window: stored.window, offset: stored.offset };
        Ok(Self { identity, cursor, counted: stored.counted })
    }
}

fn not_a_state(cause: impl fmt::Display) -> Error {
    ErrorKind::InvalidArgument.with(format!("resume is not a stream's state: {cause}"))
}
