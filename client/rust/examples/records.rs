//! Writes a file's positions, unshuffled and unfiltered, to standard output as bulletformat.

use std::error::Error;
use std::io::{Write, stdout};
use std::process::ExitCode;

use bulletformat::BulletFormat;
use sparsefeed::{ChessBoard, Client, Request};

fn write_records(address: &str, file: &str) -> Result<(), Box<dyn Error>> {
    let request = Request::new(file).cyclic(false).shuffle(false);
    let mut out = stdout().lock();
    for batch in Client::connect(address)?.records(&request)? {
        out.write_all(ChessBoard::as_bytes_slice(&batch?))?;
    }
    Ok(out.flush()?)
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [address, file] = &arguments[..] else {
        eprintln!("usage: records ADDRESS FILE");
        return ExitCode::from(2);
    };
    if let Err(error) = write_records(address, file) {
        eprintln!("records: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
