//! What a stream is to deliver. docs/clients.md explains the options.

use crate::proto::{self, PositionStreamRequest, Reading, reading::OnDamage};
use crate::{Filter, Interpretation, State};

/// Files that are mixed into a stream as one. A `&str` converts to it.
#[derive(Clone, Debug)]
pub struct Source {
    patterns: Vec<String>,
    last: Option<u64>,
    interpretation: Option<Interpretation>,
    rules: proto::SourceRules,
}

impl Source {
    /// Paths or globs, relative to one of the server's roots or absolute inside one.
    pub fn new(patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let patterns = patterns.into_iter().map(Into::into).collect();
        Self { patterns, last: None, interpretation: None, rules: Default::default() }
    }

    /// Takes only this many files of each pattern: the last ones by name.
    pub fn last(self, files: u64) -> Self {
        Self { last: Some(files), ..self }
    }

    /// Says what the files' bytes do not.
    pub fn interpretation(self, interpretation: Interpretation) -> Self {
        Self { interpretation: Some(interpretation), ..self }
    }

    /// Takes the place of the stream's filter.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.rules.filter = Some(filter);
        self
    }

    /// Takes the place of the stream's `keep`.
    pub fn keep(mut self, expression: impl Into<String>) -> Self {
        self.rules.keep = Some(expression.into());
        self
    }
}

impl<S: Into<String>> From<S> for Source {
    fn from(pattern: S) -> Self {
        Self::new([pattern])
    }
}

/// A share of the data. What goes where depends on the files alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// By default 98 %.
    Train,
    /// By default 1 %.
    Val,
    /// By default 1 %.
    Test,
}

/// What a stream is to deliver. It starts out endless, shuffled and unfiltered, with seed 0 and
/// batches of 16,384.
#[derive(Clone, Debug)]
pub struct Request {
    /// Without `reading` and `adopt_changes`.
    pub(crate) message: PositionStreamRequest,
    pub(crate) batch_size: u32,
    pub(crate) limit: Option<u64>,
    pub(crate) resume: Option<State>,
    pub(crate) adopts_changes: bool,
    pub(crate) prefetch: usize,
    on_damage: OnDamage,
    /// A pattern that two sources would read in different ways.
    pub(crate) ambiguous_pattern: Option<String>,
}

impl Request {
    /// For a path, a glob, a [`Source`] or the name of one of the server's datasets.
    pub fn new(files: impl Into<Source>) -> Self {
        let mut request = Self::weighted([(files, 1.0)]);
        request.message.sources[0].weight = None;
        request
    }

    /// Mixes sources. Their weights are shares of the delivered positions.
    pub fn weighted(sources: impl IntoIterator<Item = (impl Into<Source>, f64)>) -> Self {
        let mut message = PositionStreamRequest::default();
        let mut read_as = std::collections::BTreeMap::new();
        let mut ambiguous_pattern = None;
        for (source, weight) in sources {
            let Source { patterns, last, interpretation, rules } = source.into();
            for pattern in &patterns {
                let earlier = read_as.insert(pattern.clone(), interpretation.clone());
                if earlier.is_some_and(|earlier| earlier != interpretation) {
                    ambiguous_pattern = Some(pattern.clone());
                }
            }
            let last = last.map_or(Vec::new(), |files| vec![files; patterns.len()]);
            message.sources.push(proto::Source { patterns, weight: Some(weight), last });
            message.source_rules.push(rules);
        }
        message.interpretations =
            read_as.into_iter().filter_map(|(pattern, how)| Some((pattern, how?))).collect();
        if message.source_rules.iter().all(|rules| *rules == Default::default()) {
            message.source_rules.clear();
        }
        Self {
            message,
            batch_size: 16384,
            limit: None,
            resume: None,
            adopts_changes: false,
            prefetch: 4,
            on_damage: OnDamage::Warn,
            ambiguous_pattern,
        }
    }

    /// An expression for the chance that a position is kept, as in docs/expressions.md.
    pub fn keep(mut self, expression: impl Into<String>) -> Self {
        self.message.keep = Some(expression.into());
        self
    }

    /// Applies nnue-pytorch's rules.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.message.filter = Some(filter);
        self
    }

    /// Brings the counts of 0 to 32 pieces toward a target. The usual factor is 0.5.
    pub fn balance(mut self, target: [f64; 33], factor: f64) -> Self {
        self.message.balance = Some(proto::Balance { target: target.into(), factor: Some(factor) });
        self
    }

    /// Chooses the order, and the draws of the rules that go by chance.
    pub fn seed(mut self, seed: u64) -> Self {
        self.message.seed = seed;
        self
    }

    /// With `false`, it delivers each position once.
    pub fn cyclic(mut self, cyclic: bool) -> Self {
        self.message.finite = !cyclic;
        self
    }

    /// With `false`, it gives the files as listed and their positions in order.
    pub fn shuffle(mut self, shuffle: bool) -> Self {
        self.message.unshuffled = !shuffle;
        self
    }

    /// About this many positions are shuffled together. By default 2^20.
    pub fn shuffle_window(mut self, positions: u64) -> Self {
        self.message.shuffle_window = Some(positions);
        self
    }

    /// Keeps what a `random_fen_skipping` of n would drop, in a window n + 1 times as large.
    pub fn defer_skipped(mut self) -> Self {
        self.message.defer_skipped = true;
        self
    }

    /// Takes one part of the data.
    pub fn part(mut self, part: Part) -> Self {
        self.message.part.get_or_insert_default().name = format!("{part:?}").to_lowercase();
        self
    }

    /// The relative sizes of the three parts.
    pub fn split(mut self, train: f64, val: f64, test: f64) -> Self {
        self.message.part.get_or_insert_default().split = vec![train, val, test];
        self
    }

    /// Makes the parts of games and not of blocks, for small data.
    pub fn split_by_game(mut self) -> Self {
        self.message.set_split_by(proto::SplitBy::Game);
        self
    }

    /// From 1 to 2^20 positions.
    pub fn batch_size(self, batch_size: u32) -> Self {
        Self { batch_size, ..self }
    }

    /// Ends the stream after this many positions.
    pub fn limit(self, positions: u64) -> Self {
        Self { limit: Some(positions), ..self }
    }

    /// Goes on from a stream's state.
    pub fn resume(self, state: State) -> Self {
        Self { resume: Some(state), ..self }
    }

    /// Lets a resume have other weights, rules or files, as a new stage. Without any it is exact.
    pub fn adopt_changes(self) -> Self {
        Self { adopts_changes: true, ..self }
    }

    /// Makes damage an error. By default it is skipped, with a warning.
    pub fn stop_at_damage(self) -> Self {
        Self { on_damage: OnDamage::Error, ..self }
    }

    /// How many batches are received ahead. By default 4.
    pub fn prefetch(self, batches: usize) -> Self {
        Self { prefetch: batches.max(1), ..self }
    }

    /// What a stream with a limit had handed out before it was resumed.
    pub(crate) fn counted(&self) -> Option<u64> {
        let before = self.resume.as_ref().and_then(|state| state.counted);
        self.limit.map(|_| before.unwrap_or(0))
    }

    pub(crate) fn reading(&self) -> Reading {
        Reading {
            batch_size: self.batch_size,
            on_damage: self.on_damage.into(),
            resume: self.resume.as_ref().map(|state| state.identity.clone()),
            start: self.resume.as_ref().map(|state| state.cursor),
            limit: self.limit.zip(self.counted()).map(|(all, done)| all.saturating_sub(done)),
            report_progress: true,
            ..Reading::default()
        }
    }
}
