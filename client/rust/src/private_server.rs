//! A server for this process alone, which ends with it, however it ends.

use std::env;
use std::io::{self, BufRead, BufReader};
use std::path::{self, Path};
use std::process::{Child, Command, Stdio};

use crate::error::{ErrorKind, Result};

pub struct PrivateServer {
    pub address: String,
    /// `sparsefeed join`, which keeps the server alive until its standard input closes.
    join: Child,
}

impl PrivateServer {
    pub fn start(roots: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let program = env::var_os("SPARSEFEED_BIN").filter(|name| !name.is_empty());
        let mut command = Command::new(program.unwrap_or("sparsefeed".into()));
        command.args(["join", "--job", "", "--"]);
        for root in roots {
            let root = root.as_ref();
            let folder = path::absolute(root).ok().filter(|folder| folder.is_dir());
            let missing =
                || ErrorKind::NotFound.with(format!("{}: no such folder", root.display()));
            command.arg("--root").arg(folder.ok_or_else(missing)?);
        }
        let program = command.get_program().display().to_string();
        let failure = |cause: &str| {
            ErrorKind::Unavailable.with(format!("the private server did not start: {cause}"))
        };
        let (join, output) = spawn(command).map_err(|error| {
            failure(&format!("{program}: {error}; put it on PATH, or name it in SPARSEFEED_BIN"))
        })?;
        let mut server = Self { address: String::new(), join };
        // It prints the address and waits, or prints what is wrong and ends. The dynamic loader may
        // have had something to say first.
        let mut said = Vec::new();
        for line in BufReader::new(output).lines().map_while(io::Result::ok) {
            if line.starts_with("unix:") {
                server.address = line;
                return Ok(server);
            }
            said.push(line.replace("sparsefeed: ", ""));
        }
        Err(failure(said.join(" ").trim()))
    }
}

/// It consumes the command, whose copies of the pipe would keep the output from ending.
fn spawn(mut command: Command) -> io::Result<(Child, io::PipeReader)> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::piped()).stderr(writer.try_clone()?).stdout(writer);
    Ok((command.spawn()?, reader))
}

impl Drop for PrivateServer {
    fn drop(&mut self) {
        // Waiting closes its standard input first.
        let _ = self.join.wait();
    }
}
