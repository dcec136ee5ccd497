//! How long a trainer waits for a stream's batches.

use std::time::{Duration, Instant};

const REPORT_INTERVAL: Duration = Duration::from_secs(2);
const WARNING_PERIOD: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub elapsed: Duration,
    pub waited: Duration,
}

/// Counts from the first batch on, for opening the files is no measure of the stream's pace.
#[derive(Default)]
pub struct Waits {
    first_batch_at: Option<Instant>,
    waiting_since: Option<Instant>,
    waited: Duration,
    reported: Duration,
    period_start: Totals,
    has_warned: bool,
}

impl Waits {
    pub fn begin(&mut self, now: Instant) {
        self.waiting_since = self.first_batch_at.and(Some(now));
    }

    /// Returns a warning once, if most of half a minute went into waiting.
    pub fn end(&mut self, now: Instant) -> Option<String> {
        self.first_batch_at.get_or_insert(now);
        let totals = self.totals(now);
        (self.waited, self.waiting_since) = (totals.waited, None);
        let period = totals.elapsed.saturating_sub(self.period_start.elapsed);
        if self.has_warned || period < WARNING_PERIOD {
            return None;
        }
        let share = totals.waited.saturating_sub(self.period_start.waited).div_duration_f64(period);
        (self.period_start, self.has_warned) = (totals, share > 0.5);
        self.has_warned.then(|| {
            format!(
                "waited for batches {:.0} % of the last {} s; the server's status says whether it \
                 or the network is too slow",
                100.0 * share,
                period.as_secs()
            )
        })
    }

    pub fn totals(&self, now: Instant) -> Totals {
        let since = |start: Option<Instant>| start.map_or(Duration::ZERO, |start| now - start);
        let elapsed = since(self.first_batch_at);
        Totals { elapsed, waited: elapsed.min(self.waited + since(self.waiting_since)) }
    }

    /// The totals, if it is time to tell the server again.
    pub fn due_report(&mut self, now: Instant) -> Option<Totals> {
        let totals = self.totals(now);
        (totals.elapsed >= self.reported + REPORT_INTERVAL).then(|| {
            self.reported = totals.elapsed;
            totals
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trainer_that_mostly_waits_is_warned_once() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut waits = Waits::default();
        waits.begin(at(0));
        assert_eq!(waits.end(at(100)), None);
        waits.begin(at(129));
        assert_eq!(waits.end(at(130)), None);
        waits.begin(at(133));
        assert_eq!(waits.due_report(at(140)).unwrap().waited, Duration::from_secs(8));
        assert_eq!(waits.due_report(at(141)), None);
        assert!(waits.end(at(160)).unwrap().contains("90 % of the last 30 s"));
        waits.begin(at(160));
        assert_eq!(waits.end(at(200)), None);
    }
}
