use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::connection::{ConnectOptions, Connection, block_on};
use crate::credentials::Credentials;
use crate::error::Result;
use crate::private_server::PrivateServer;
use crate::stream::Server;
use crate::{Request, Stream};

/// One server. Clones share it, and so do their streams.
#[derive(Clone)]
pub struct Client {
    pub(crate) server: Arc<Server>,
}

impl Client {
    /// Connects to `HOST:PORT` or `unix:PATH`, with the credentials that the environment names. It
    /// fails at once if nothing answers.
    pub fn connect(address: &str) -> Result<Self> {
        Self::connect_with(address, ConnectOptions::default())
    }

    /// The same, with options.
    pub fn connect_with(address: &str, options: ConnectOptions) -> Result<Self> {
        let credentials = Credentials::read(&options)?;
        let connection = Connection::new(address, options, credentials)?;
        block_on(connection.check())?;
        Ok(Self { server: Arc::new(Server { connection, _private: None }) })
    }

    /// Starts a private server on these folders, which ends with its last client or stream. The
    /// program is `SPARSEFEED_BIN`, or `sparsefeed` on `PATH`.
    pub fn local(roots: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let private = PrivateServer::start(roots)?;
        // Nothing would start it again, but it hangs up on a trainer that has been suspended.
        let options =
            ConnectOptions { reconnect_timeout: Duration::from_secs(2), ..Default::default() };
        let connection = Connection::new(&private.address, options, Credentials::default())?;
        Ok(Self { server: Arc::new(Server { connection, _private: Some(private) }) })
    }

    /// Returns once the server has opened the files.
    pub fn records(&self, request: &Request) -> Result<Stream> {
        Stream::open(&self.server, request)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Client of {}", self.server.connection.address)
    }
}
