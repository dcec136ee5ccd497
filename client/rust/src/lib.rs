//! Chess positions from a sparsefeed server, as [`bulletformat::ChessBoard`] records.
//!
//! ```no_run
//! use sparsefeed::{Client, Request};
//!
//! let client = Client::connect("127.0.0.1:7411")?;
//! let request = Request::new("t80/*.binpack").keep("ply >= 16 and not in_check").seed(1);
//! for batch in client.records(&request)? {
//!     println!("{} positions", batch?.len());
//! }
//! # Ok::<(), sparsefeed::Error>(())
//! ```
//!
//! A [`Loader`] feeds bullet, which resumes by a count of positions. See docs/bullet.md.
//! All calls block, so make none from an async task.

mod client;
mod connection;
mod credentials;
mod error;
mod journal;
mod loader;
mod private_server;
mod reader;
mod request;
mod state;
mod stream;
mod verifier;
mod waits;

#[allow(missing_docs, dead_code, clippy::all)]
mod proto {
    include!(concat!(env!("OUT_DIR"), "/sparsefeed.v1.rs"));
}

pub use bulletformat::ChessBoard;
pub use client::Client;
pub use connection::ConnectOptions;
pub use error::{Error, ErrorKind, Result};
pub use loader::Loader;
/// nnue-pytorch's rules, as in docs/filters.md. An unset field has its default.
pub use proto::Filter;
/// What the bytes of some files do not say, as in docs/position-files.md.
pub use proto::Interpretation;
pub use request::{Part, Request, Source};
pub use state::State;
pub use stream::Stream;
