//! The loader, through a private server. tests/python/conformance covers what all clients share.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sparsefeed::{ChessBoard, Client, ErrorKind, Interpretation, Loader, Request, Source};
use tempfile::TempDir;

/// A folder with games-0.binpack, and its server.
struct Setting {
    folder: TempDir,
    client: Client,
}

impl Setting {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        write_games(folder.path(), 0);
        Self { client: Client::local([folder.path()]).unwrap(), folder }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn loader(&self, request: Request) -> Loader {
        Loader::new(&self.client, request, self.path("checkpoints/journal"))
    }

    fn journal(&self) -> String {
        fs::read_to_string(self.path("checkpoints/journal")).unwrap()
    }

    fn stream(&self, request: &Request, positions: usize) -> Vec<ChessBoard> {
        self.client.records(request).unwrap().flat_map(Result::unwrap).take(positions).collect()
    }
}

fn write_games(folder: &Path, seed: u64) {
    let program = env::var_os("SPARSEFEED_BIN").unwrap_or("sparsefeed".into());
    let options = format!("--games 30 --files 1 --tiles 0 --seed {seed}");
    let output = Command::new(program).arg("sample").arg(folder).args(options.split(' ')).output();
    assert!(output.expect("SPARSEFEED_BIN should name the program").status.success());
}

/// Its windows have a few thousand positions.
fn request() -> Request {
    Request::new("**/*.binpack").shuffle_window(1000).batch_size(700).seed(1)
}

fn read(loader: &Loader, skip: usize, positions: usize) -> Vec<ChessBoard> {
    let mut taken = Vec::new();
    loader.read_chunks(skip, |chunk| {
        taken.extend_from_slice(chunk);
        taken.len() >= positions
    });
    taken.truncate(positions);
    taken
}

fn panic_of(work: impl FnOnce() -> Vec<ChessBoard>) -> String {
    *catch_unwind(AssertUnwindSafe(work)).unwrap_err().downcast().unwrap()
}

#[test]
fn records_are_what_bulletformat_makes_of_the_same_lines() {
    let lines = [
        "r3k2r/pp1n1ppp/2pq4/3Pp3/1b6/2N2N2/PPQ2PPP/R1B1K2R w KQkq e6 0 12 | 35 | 1.0",
        "r3k2r/pp1n1ppp/2pq4/8/1b1pP3/2N2N2/PPQ2PPP/R1B1K2R b KQkq e3 0 12 | 120 | 1.0",
        "8/8/1k6/8/8/5K2/6Q1/8 b - - 7 80 | 900 | 0.5",
    ];
    let setting = Setting::new();
    fs::write(setting.path("lines"), lines.join("\n")).unwrap();
    let format = Interpretation { format: "bullet-text".into(), ..Default::default() };
    let request = Request::new(Source::from("lines").interpretation(format));
    let expected: Vec<ChessBoard> = lines.iter().map(|line| line.parse().unwrap()).collect();
    assert_eq!(setting.stream(&request.cyclic(false).shuffle(false), 9), expected);
}

#[test]
fn a_failed_stream_gives_its_error_again() {
    let setting = Setting::new();
    let games = fs::read(setting.path("games-0.binpack")).unwrap();
    fs::write(setting.path("games-0.binpack"), [&games[..], &games[..99]].concat()).unwrap();
    let mut stream = setting.client.records(&request().stop_at_damage()).unwrap();
    let error = stream.find_map(Result::err).unwrap();
    assert_eq!(error.kind(), ErrorKind::Damage);
    assert_eq!(stream.next(), Some(Err(error)));
}

#[test]
fn a_pattern_is_read_in_one_way() {
    let scaled = Interpretation { score_scale: Some(2.0), ..Default::default() };
    let sources = [(Source::from("a").interpretation(scaled), 1.0), ("a".into(), 1.0)];
    let error = Setting::new().client.records(&Request::weighted(sources)).unwrap_err();
    assert_eq!(error.to_string(), "'a' is given twice, with different interpretations");
}

#[test]
fn it_resumes_at_any_count() {
    let setting = Setting::new();
    let expected = setting.stream(&request(), 90_000);
    // Batches that are smaller than a window, and ones that span several.
    for batch_size in [700, 20_000] {
        let loader = setting.loader(request().batch_size(batch_size));
        assert!(read(&loader, 0, 60_000) == expected[..60_000]);
        assert!(setting.journal().lines().count() > 4);
        for skip in (1..80_000).step_by(3571).chain([700, 20_000, 60_200]) {
            assert!(read(&loader, skip, 900) == expected[skip..skip + 900], "{skip}");
        }
        fs::remove_file(setting.path("checkpoints/journal")).unwrap();
        assert!(read(&loader, 33_333, 900) == expected[33_333..34_233]);
    }
}

#[test]
fn batches_are_whole_and_are_counted() {
    let setting = Setting::new();
    let expected = setting.stream(&request(), 20_000);
    let loader = setting.loader(request());
    for start in [0, 7, 15] {
        let mut number = start;
        loader.read_batches(start, 999, |batch| {
            assert!(batch == &expected[number * 999..(number + 1) * 999]);
            number += 1;
            number == start + 5
        });
        assert_eq!(number, start + 5);
    }
}

#[test]
fn a_journal_of_version_1_resumes_far_into_a_run_without_reading_up_to_there() {
    let setting = Setting::new();
    let state = setting.client.records(&request()).unwrap().state().to_string();
    let journal = format!(
        "{{\"sparsefeed_journal\":1}}\n{{\"count\":0,\"state\":{state}}}\n\
         [80000000500,20000000,600]\n[8000000"
    );
    fs::create_dir(setting.path("checkpoints")).unwrap();
    fs::write(setting.path("checkpoints/journal"), journal).unwrap();
    let there = state.replace(r#""window":0,"offset":0"#, r#""window":20000000,"offset":100"#);
    let expected = setting.stream(&request().resume(there.parse().unwrap()), 9000);
    let loader = setting.loader(request());
    assert!(read(&loader, 80_000_000_000, 9000) == expected);
    assert!(read(&loader, 80_000_008_000, 1000) == expected[8000..]);
}

#[test]
fn a_resume_keeps_to_its_files_unless_it_adopts_changes() {
    let setting = Setting::new();
    let (strict, adopting) = (setting.loader(request()), setting.loader(request().adopt_changes()));
    let first = read(&strict, 0, 30_000);
    assert!(read(&adopting, 7000, 900) == first[7000..7900]);
    write_games(&setting.path("later"), 1);
    assert!(read(&strict, 7000, 900) == first[7000..7900]);

    let second = read(&adopting, 7000, 20_000);
    assert!(second.iter().any(|record| !first.contains(record)));
    assert!(read(&strict, 21_000, 900) == second[14_000..14_900]);

    // A run that goes through that count without the change has no such stage.
    assert!(read(&strict, 3500, 7000) == first[3500..10_500]);
    assert!(read(&strict, 21_000, 900) == first[21_000..21_900]);
}

#[test]
fn a_stage_begins_at_the_same_place_where_the_journal_ends_early() {
    let second_stage = |journaled| {
        let setting = Setting::new();
        let still = Request::weighted([("games-0.binpack", 1.0), ("later/*.binpack", 1.0)]);
        write_games(&setting.path("later"), 1);
        let loader = setting.loader(still.shuffle_window(1000).batch_size(700).adopt_changes());
        read(&loader, 0, journaled);
        let games = fs::read(setting.path("games-0.binpack")).unwrap();
        fs::write(setting.path("later/more.binpack"), games).unwrap();
        read(&loader, 28_000, 900)
    };
    assert!(second_stage(700) == second_stage(30_000));
}

#[test]
fn a_stage_can_begin_after_the_files_of_the_last_have_gone() {
    let setting = Setting::new();
    let loader = setting.loader(request().adopt_changes());
    read(&loader, 0, 7000);
    fs::remove_file(setting.path("games-0.binpack")).unwrap();
    write_games(&setting.path("later"), 1);
    let second = read(&loader, 6900, 5000);
    assert!(read(&loader, 8000, 900) == second[1100..2000]);
}

#[test]
fn the_next_stage_goes_on_and_counts_from_0() {
    let setting = Setting::new();
    let first = setting.loader(request());
    let same = first.next_stage(request(), setting.path("same"));
    assert!(panic_of(|| read(&same, 0, 1)).contains("checkpoints/journal: it is missing"));
    read(&first, 0, 7000);
    assert!(read(&same, 0, 900) == setting.stream(&request(), 7900)[7000..]);

    let other = first.next_stage(request().keep("score > 0"), setting.path("other"));
    let positions = read(&other, 0, 9000);
    assert!(positions.iter().all(|record| record.score > 0));
    assert!(read(&other, 5000, 900) == positions[5000..5900]);
}

#[test]
fn starting_over_loses_no_journal() {
    let setting = Setting::new();
    read(&setting.loader(request()), 0, 30_000);
    let journal = setting.journal();
    read(&setting.loader(request()), 0, 1);
    assert_eq!(setting.journal(), journal);
    read(&setting.loader(request().seed(2)), 0, 1);
    read(&setting.loader(request().seed(3)), 0, 1);
    assert_eq!(fs::read_to_string(setting.path("checkpoints/journal.old-1")).unwrap(), journal);
}

#[test]
fn it_panics_with_the_cause() {
    let setting = Setting::new();
    let failure = |request, skip| panic_of(|| read(&setting.loader(request), skip, usize::MAX));
    assert!(failure(Request::new("absent"), 0).contains("absent"));
    assert!(failure(request().cyclic(false), 0).contains("must be cyclic"));
    assert!(failure(request(), 1 << 32).contains("has 0 positions, and the run resumes after 429"));

    read(&setting.loader(request()), 0, 7000);
    assert!(failure(request().keep("ply > 9"), 700).contains("'keep'"));
    let journal = setting.journal();
    for (text, cause) in [
        (journal.clone() + "[1,2,3]\n", "its count is out of order"),
        (journal.replacen(":1}", ":2}", 1), "it has version 2"),
        ("weights".into(), "it is some other file"),
    ] {
        fs::write(setting.path("checkpoints/journal"), &text).unwrap();
        assert!(failure(request(), 0).contains(cause), "{cause}");
        assert_eq!(setting.journal(), text);
    }
}
