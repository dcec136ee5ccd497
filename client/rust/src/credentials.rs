//! What a client shows a server, and whom it trusts. docs/security.md has the rules.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Mutex;
use std::{env, fs};

use crate::ConnectOptions;
use crate::error::{ErrorKind::InvalidArgument, Result};

const PEM_START: &str = "-----BEGIN ";

#[derive(Default)]
pub struct Credentials {
    token: Mutex<Option<String>>,
    pub authorities: Option<String>,
    /// A client certificate and its key.
    pub identity: Option<(String, String)>,
    /// The name in the server's certificate, if not the address's.
    pub server_name: Option<String>,
    plaintext: bool,
}

impl Credentials {
    pub fn read(options: &ConnectOptions) -> Result<Self> {
        let certificate = read_pem("tls_cert_file", &options.tls_cert_file)?;
        let key = read_pem("tls_key_file", &options.tls_key_file)?;
        if certificate.is_some() != key.is_some() {
            return Err(InvalidArgument.with("tls_cert_file and tls_key_file go together"));
        }
        let mut credentials = Self {
            authorities: read_pem("tls_ca_file", &options.tls_ca_file)?,
            identity: certificate.zip(key),
            plaintext: options.plaintext || is_on("SPARSEFEED_PLAINTEXT")?,
            ..Self::default()
        };
        if let Some(text) = read("token_file", &options.token_file)? {
            credentials.take_token_file(&text)?;
        }
        Ok(credentials)
    }

    pub fn token(&self) -> Option<String> {
        self.token.lock().ok()?.clone()
    }

    /// Reads the token's file again. Returns whether later calls will show another token.
    pub fn renew_token(&self, options: &ConnectOptions, refused: &str) -> bool {
        let text = read("token_file", &options.token_file).ok().flatten();
        // The file may be gone, or half written.
        let (Some(Ok(fresh)), Ok(mut token)) =
            (text.as_deref().map(first_token), self.token.lock())
        else {
            return false;
        };
        token.insert(fresh) != refused
    }

    pub fn uses_tls(&self) -> bool {
        self.authorities.is_some() || self.identity.is_some()
    }

    /// Goes by the host's spelling alone, since a name could resolve to any place.
    pub fn require_safe_for(&self, host: &str) -> Result<()> {
        let is_loopback = host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback());
        let is_local = is_loopback || host == "localhost";
        if self.token().is_none() || self.uses_tls() || self.plaintext || is_local {
            return Ok(());
        }
        Err(InvalidArgument.with(format!(
            "the token would travel to {host} in the clear; use a token file from `sparsefeed \
             token add`, or set SPARSEFEED_TLS_CA_FILE, or SPARSEFEED_PLAINTEXT=1 if a proxy or \
             mesh does the encrypting"
        )))
    }

    fn take_token_file(&mut self, text: &str) -> Result<()> {
        self.token = Some(first_token(text)?).into();
        let certificate = &text[text.find(PEM_START).unwrap_or(text.len())..];
        if self.authorities.is_none() && !self.plaintext && !certificate.is_empty() {
            self.authorities = Some(certificate.into());
            self.server_name = (text.split_once("\n# server name:"))
                .and_then(|(_, rest)| rest.split_whitespace().next())
                .map(String::from);
        }
        Ok(())
    }
}

/// Skips comments and expiry dates, so that a server's token list also serves a client.
fn first_token(text: &str) -> Result<String> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    let token = (lines.take_while(|line| !line.starts_with(PEM_START)))
        .filter_map(|line| line.split_whitespace().next())
        .find(|word| !word.starts_with('#'))
        .ok_or_else(|| InvalidArgument.with("the token file holds no token"))?;
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(InvalidArgument.with("the token must be printable ASCII, without blanks"));
    }
    Ok(token.into())
}

fn is_on(variable: &str) -> Result<bool> {
    match env::var_os(variable).unwrap_or_default().to_str() {
        Some("1" | "true") => Ok(true),
        Some("" | "0" | "false") => Ok(false),
        _ => Err(InvalidArgument.with(format!("{variable} must be 1, true, 0 or false"))),
    }
}

/// Errors leave out the path, which by mistake may be the secret itself.
fn read_holding(option: &str, given: &Option<PathBuf>, part: &str) -> Result<Option<String>> {
    let variable = format!("SPARSEFEED_{}", option.to_uppercase());
    let (name, path) = match (given, env::var_os(&variable)) {
        (Some(path), _) => (option, path.clone()),
        (None, Some(path)) if !path.is_empty() => (variable.as_str(), path.into()),
        _ => return Ok(None),
    };
    let bytes = fs::read(path).map_err(|error| {
        InvalidArgument.with(format!("cannot read the file in {name}: {error}"))
    })?;
    let text = String::from_utf8_lossy(&bytes);
    if !text.contains(part) {
        return Err(InvalidArgument.with(format!("the file in {name} is not in PEM format")));
    }
    Ok(Some(text.into_owned()))
}

fn read(option: &str, given: &Option<PathBuf>) -> Result<Option<String>> {
    read_holding(option, given, "")
}

fn read_pem(option: &str, given: &Option<PathBuf>) -> Result<Option<String>> {
    read_holding(option, given, PEM_START)
}
