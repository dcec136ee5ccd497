//! Runs a job of the conformance suite with the Rust client. README.md has the protocol.

use std::io::{Write, stdin, stdout};
use std::time::Duration;

use bulletformat::BulletFormat;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sparsefeed::{
    ChessBoard, Client, ConnectOptions, Filter, Interpretation, Part, Request, Result, Source,
    Stream,
};

fn say(line: Value, payload: &[u8]) {
    let mut out = stdout().lock();
    writeln!(out, "{line}")
        .and_then(|()| out.write_all(payload))
        .and_then(|()| out.flush())
        .unwrap();
}

fn state_of(stream: &Stream) -> Value {
    serde_json::from_str(&stream.state().to_string()).unwrap()
}

fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn to_filter(value: &Value) -> Filter {
    Filter { random_fen_skipping: read(&value["random_fen_skipping"]), ..Filter::default() }
}

fn connect(job: &Value) -> Result<Client> {
    if let Some(roots) = job.get("roots") {
        return Client::local(read::<Vec<String>>(roots));
    }
    let time =
        |name, usual| Duration::from_secs_f64(job["connect"][name].as_f64().unwrap_or(usual));
    let options = ConnectOptions {
        reconnect_timeout: time("reconnect_timeout", 300.0),
        keepalive: time("keepalive", 30.0),
        on_warning: |message| say(json!({"warning": message}), &[]),
        ..ConnectOptions::default()
    };
    Client::connect_with(job["address"].as_str().unwrap(), options)
}

fn to_source(wanted: &Value) -> (Source, f64) {
    let mut source = Source::from(read::<String>(&wanted["files"]));
    for (name, value) in wanted.as_object().unwrap() {
        source = match name.as_str() {
            "last" => source.last(read(value)),
            "filter" => source.filter(to_filter(value)),
            "keep" => source.keep(read::<String>(value)),
            "score_scale" => source
                .interpretation(Interpretation { score_scale: read(value), ..Default::default() }),
            _ => source,
        };
    }
    (source, wanted["weight"].as_f64().unwrap_or(1.0))
}

fn to_request(wanted: &Value) -> Result<Request> {
    let mut request = match &wanted["sources"].as_array().unwrap()[..] {
        [only] if only.get("weight").is_none() => Request::new(to_source(only).0),
        sources => Request::weighted(sources.iter().map(to_source)),
    };
    for (name, value) in wanted.as_object().unwrap() {
        request = match (name.as_str(), value.as_str()) {
            ("sources", _) => request,
            ("filter", _) => request.filter(to_filter(value)),
            ("keep", Some(keep)) => request.keep(keep),
            ("balance", _) => request.balance(read::<Vec<f64>>(value).try_into().unwrap(), 0.5),
            ("batch_size", _) => request.batch_size(read(value)),
            ("seed", _) => request.seed(read(value)),
            ("cyclic", _) => request.cyclic(read(value)),
            ("shuffle", _) => request.shuffle(read(value)),
            ("shuffle_window", _) => request.shuffle_window(read(value)),
            ("defer_skipped", _) if read(value) => request.defer_skipped(),
            ("part", Some("train")) => request.part(Part::Train),
            ("part", Some("val")) => request.part(Part::Val),
            ("part", Some("test")) => request.part(Part::Test),
            ("split", _) => request.split(read(&value[0]), read(&value[1]), read(&value[2])),
            ("split_by", Some("game")) => request.split_by_game(),
            ("limit", _) => request.limit(read(value)),
            ("on_damage", Some("error")) => request.stop_at_damage(),
            ("resume", _) => request.resume(value.to_string().parse()?),
            ("changes", Some("adopt")) => request.adopt_changes(),
            _ => panic!("the job has {name} = {value}"),
        };
    }
    Ok(request)
}

fn run(job: &Value) -> Result<()> {
    let mut stream = connect(job)?.records(&to_request(&job["stream"])?)?;
    say(json!({"state": state_of(&stream)}), &[]);
    for line in stdin().lines() {
        for _ in 0..line.unwrap().parse().unwrap() {
            let Some(records) = stream.next().transpose()? else {
                say(json!({"end": true}), &[]);
                return Ok(());
            };
            let line = json!({"state": state_of(&stream), "records": records.len()});
            say(line, ChessBoard::as_bytes_slice(&records));
        }
    }
    Ok(())
}

fn main() {
    let job = serde_json::from_str(&std::env::args().nth(1).unwrap()).unwrap();
    if let Err(error) = run(&job) {
        say(json!({"error": format!("{:?}", error.kind()), "message": error.to_string()}), &[]);
    }
}
