//! The way to one server, and calls on it. Only this module knows tonic.

use std::env;
use std::error::Error as StdError;
use std::iter::successors;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::TokioIo;
use tokio::net::UnixStream;
use tonic::metadata::MetadataValue;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Status, Streaming, client::Grpc};

use crate::credentials::Credentials;
use crate::error::{Error, ErrorKind, Result};
use crate::proto::WaitReport;
use crate::verifier::Verifier;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_MESSAGE: usize = 64 << 20;
const LONGEST_LABEL: usize = 200;
const RECEIVE_WINDOW: u32 = 4 << 20;

/// How to reach a server. A file that is not given comes from its variable, such as
/// `SPARSEFEED_TOKEN_FILE`.
#[derive(Clone, Debug)]
pub struct ConnectOptions {
    /// As `sparsefeed token add` writes it, or a file with just a token.
    pub token_file: Option<PathBuf>,
    /// The certificates to trust, if not the token file's.
    pub tls_ca_file: Option<PathBuf>,
    /// For a server that asks for a client certificate.
    pub tls_cert_file: Option<PathBuf>,
    /// That certificate's key.
    pub tls_key_file: Option<PathBuf>,
    /// For a proxy or mesh that does the encrypting: a token may leave this machine without TLS.
    pub plaintext: bool,
    /// A label that the server's status, metrics and log show beside this client's streams. By
    /// default `SPARSEFEED_JOB`, or else Slurm's job number or the program's name.
    pub job: Option<String>,
    /// How long a stream waits for a server that has gone. By default five minutes.
    pub reconnect_timeout: Duration,
    /// A silent connection is noticed within twice this. By default 30 seconds.
    pub keepalive: Duration,
    /// Gets warnings and a slow opening's progress. By default they go to standard error.
    pub on_warning: fn(&str),
}

impl Default for ConnectOptions {
    fn default() -> Self {
        Self {
            token_file: None,
            tls_ca_file: None,
            tls_cert_file: None,
            tls_key_file: None,
            plaintext: false,
            job: None,
            reconnect_timeout: Duration::from_secs(300),
            keepalive: Duration::from_secs(30),
            on_warning: |message| eprintln!("sparsefeed: {message}"),
        }
    }
}

pub struct Connection {
    pub address: String,
    pub options: ConnectOptions,
    credentials: Credentials,
    endpoint: Endpoint,
    job: Vec<u8>,
}

impl Connection {
    pub fn new(address: &str, options: ConnectOptions, credentials: Credentials) -> Result<Self> {
        let invalid = || {
            let message = format!("the address '{address}' is not one HOST:PORT or unix:PATH");
            ErrorKind::InvalidArgument.with(message)
        };
        let authority = if address.starts_with("unix:") { "localhost:0" } else { address };
        let (host, port) = authority.rsplit_once(':').ok_or_else(invalid)?;
        if host.is_empty() || host.contains([',', '/', '@']) || port.parse::<u16>().is_err() {
            return Err(invalid());
        }
        let host = host.trim_matches(['[', ']']);
        credentials.require_safe_for(host)?;
        let scheme = if credentials.uses_tls() { "https" } else { "http" };
        let mut endpoint = Endpoint::from_shared(format!("{scheme}://{authority}"))
            .map_err(|_| invalid())?
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(options.keepalive)
            .keep_alive_timeout(options.keepalive)
            // A connection whose only call has outlived its channel passes for idle.
            .keep_alive_while_idle(true)
            .initial_stream_window_size(RECEIVE_WINDOW)
            .initial_connection_window_size(RECEIVE_WINDOW)
            .max_frame_size(RECEIVE_WINDOW / 4);
        if credentials.uses_tls() {
            endpoint = with_tls(endpoint, host, &credentials)?;
        }
        let mut job = options.job.clone().unwrap_or_else(default_job).into_bytes();
        job.truncate(LONGEST_LABEL);
        Ok(Self { address: address.into(), options, credentials, endpoint, job })
    }

    /// The token for a call that starts now.
    pub fn token(&self) -> Option<String> {
        self.credentials.token()
    }

    /// Returns whether its file now has another token than the one that was refused.
    pub fn renew_token(&self, refused: &str) -> bool {
        self.credentials.renew_token(&self.options, refused)
    }

    /// Fails unless a server answers at once and takes the credentials.
    pub async fn check(&self) -> Result<()> {
        let answer =
            async { self.call::<(), ()>("GetStatus", (), self.token(), "").await?.next().await };
        let answer = tokio::time::timeout(CONNECT_TIMEOUT, answer).await;
        answer.map_err(|late| self.unavailable(&late.to_string()))?.map(drop)
    }

    /// Each call has a connection of its own, so that a new call looks the server's name up again.
    /// All calls of a stream give its name.
    pub async fn call<Q, A>(
        &self,
        method: &str,
        message: Q,
        token: Option<String>,
        stream: &str,
    ) -> Result<Call<'_, A>>
    where
        Q: prost::Message + 'static,
        A: prost::Message + Default + 'static,
    {
        let channel = if let Some(path) = self.address.strip_prefix("unix:") {
            let path = PathBuf::from(path);
            let connector = tower::service_fn(move |_| {
                let path = path.clone();
                async move { UnixStream::connect(path).await.map(TokioIo::new) }
            });
            self.endpoint.connect_with_connector(connector).await
        } else {
            self.endpoint.connect().await
        };
        let channel = channel.map_err(|error| self.lost(&error))?;
        let mut grpc = Grpc::new(channel).max_decoding_message_size(LARGEST_MESSAGE);
        grpc.ready().await.map_err(|error| self.lost(&error))?;
        let request = self.request(message, token, stream);
        let path = format!("/sparsefeed.v1.Feed/{method}").parse().expect("a method is a word");
        let response = grpc.server_streaming(request, path, tonic_prost::ProstCodec::default());
        let answers = response.await.map_err(|status| self.translate(&status))?.into_inner();
        Ok(Call { connection: self, grpc, answers })
    }

    fn request<Q>(&self, message: Q, token: Option<String>, stream: &str) -> tonic::Request<Q> {
        let mut request = tonic::Request::new(message);
        let metadata = request.metadata_mut();
        if let Some(token) = token {
            let value = format!("Bearer {token}").parse().expect("a token is printable ASCII");
            metadata.insert("authorization", value);
        }
        metadata.insert_bin("sparsefeed-job-bin", MetadataValue::from_bytes(&self.job));
        if !stream.is_empty() {
            metadata.insert("sparsefeed-stream", stream.parse().expect("a name is hexadecimal"));
        }
        request
    }

    fn translate(&self, status: &Status) -> Error {
        // A status has a source only if it was made here, of a failure of the transport.
        if let Some(cause) = status.source() {
            return self.lost(cause);
        }
        let kind = match status.code() {
            Code::InvalidArgument => ErrorKind::InvalidArgument,
            Code::NotFound => ErrorKind::NotFound,
            Code::PermissionDenied | Code::Unauthenticated => ErrorKind::Forbidden,
            Code::FailedPrecondition => ErrorKind::Mismatch,
            Code::DataLoss => ErrorKind::Damage,
            Code::ResourceExhausted => ErrorKind::Limit,
            Code::Unavailable | Code::Cancelled | Code::DeadlineExceeded => {
                return self.unavailable(status.message());
            }
            Code::Internal | Code::Unknown if is_break_on_the_way(status.message()) => {
                return self.unavailable(status.message());
            }
            _ => ErrorKind::Server,
        };
        kind.with(status.message())
    }

    /// Adds the likely cause of a refused connection, which the server has no way to give.
    fn lost(&self, error: &(dyn StdError + 'static)) -> Error {
        let cause = successors(Some(error), |&error| error.source()).last().unwrap_or(error);
        let cause = cause.to_string();
        let hint = if cause.contains("Permission denied") {
            " (a socket is for the server's own user, unless it has tokens or --insecure)"
        } else if ["refused", "No such", "lookup", "timed out"].iter().any(|s| cause.contains(s)) {
            ""
        } else if self.credentials.uses_tls() {
            " (is the token file or the CA file this server's? does it want a client certificate? \
             if it has no TLS, set SPARSEFEED_PLAINTEXT=1)"
        } else {
            " (if it uses TLS, give a token file from `sparsefeed token add`, or a CA file)"
        };
        self.unavailable(&(cause + hint))
    }

    fn unavailable(&self, cause: &str) -> Error {
        let message = format!("no sparsefeed server answers at {}: {cause}", self.address);
        ErrorKind::Unavailable.with(message)
    }
}

fn default_job() -> String {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let program = || Some(env::current_exe().ok()?.file_name()?.to_string_lossy().into_owned());
    let slurm = || Some(format!("slurm-{}", variable("SLURM_JOB_ID")?));
    variable("SPARSEFEED_JOB").or_else(slurm).or_else(program).unwrap_or_default()
}

/// A proxy resets a stream that it has lost, but says with an HTTP status what it will never take.
fn is_break_on_the_way(message: &str) -> bool {
    // tonic words it in one way if the answer has a body, and in another if not.
    let is_refusal = message.contains("status: 4") || message.contains("HTTP status code 4");
    !is_refusal && !message.starts_with("internal error")
}

fn with_tls(endpoint: Endpoint, host: &str, credentials: &Credentials) -> Result<Endpoint> {
    let unusable = |error: &dyn StdError| {
        let cause = error.source().unwrap_or(error);
        ErrorKind::InvalidArgument.with(format!("the TLS files cannot be used: {cause}"))
    };
    let authorities = credentials.authorities.as_ref().ok_or_else(|| {
        ErrorKind::InvalidArgument.with("a client certificate needs tls_ca_file or a token file")
    })?;
    let verifier = Verifier::trusting(authorities).map_err(|error| unusable(&*error))?;
    let name = credentials.server_name.as_deref().unwrap_or(host);
    let mut tls = ClientTlsConfig::new().domain_name(name).timeout(CONNECT_TIMEOUT);
    if let Some((certificate, key)) = &credentials.identity {
        tls = tls.identity(Identity::from_pem(certificate, key));
    }
    endpoint.tls_config_with_verifier(tls, Arc::new(verifier)).map_err(|error| unusable(&error))
}

/// A call's answers. Dropping it cancels the call.
pub struct Call<'a, A> {
    connection: &'a Connection,
    grpc: Grpc<Channel>,
    answers: Streaming<A>,
}

impl<A> Call<'_, A> {
    pub async fn next(&mut self) -> Result<Option<A>> {
        self.answers.message().await.map_err(|status| self.connection.translate(&status))
    }

    /// Sends it on this call's connection. Nothing waits for the answer.
    pub fn report_wait(&self, report: WaitReport) {
        let request = self.connection.request(report, self.connection.token(), "");
        let mut grpc = self.grpc.clone();
        tokio::spawn(tokio::time::timeout(CONNECT_TIMEOUT, async move {
            let path = "/sparsefeed.v1.Feed/ReportWait".parse().expect("it is a path");
            grpc.ready().await.ok()?;
            grpc.unary::<_, (), _>(request, path, tonic_prost::ProstCodec::default()).await.ok()
        }));
    }
}

/// Runs calls on the present thread, which costs the least CPU.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| ErrorKind::Limit.with(format!("no runtime: {error}")))?;
    runtime.block_on(work)
}
