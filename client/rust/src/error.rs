use std::fmt;

/// What kind of thing went wrong. These are the Python client's exceptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request is wrong.
    InvalidArgument,
    /// There is no such file.
    NotFound,
    /// The token is not good, or a path is outside the server's roots or unreadable.
    Forbidden,
    /// The data does not fit the request, or a saved state does not fit the stream.
    Mismatch,
    /// A file's bytes are wrong.
    Damage,
    /// The request is past a limit, which the message gives.
    Limit,
    /// No server answered in time.
    Unavailable,
    /// The server could not read a file, or is at fault itself.
    Server,
    /// A loader could not read or write its journal.
    Journal,
}

/// A failure, with a message that names its cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl ErrorKind {
    pub(crate) fn with(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
