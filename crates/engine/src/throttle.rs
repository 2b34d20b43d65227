//! How many calls each provider gets at once, and what happens when its service says that they are too many.
//!
//! Throttling halves the provider's width, and each quiet spell adds one back. Only a call that changes nothing is
//! ever made again.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use craton_model::addr::ProviderSource;
use craton_model::provider::{Problem, Reply};
use craton_syntax::Diagnostic;
use parking_lot::Mutex;
use regex_lite::Regex;

use crate::{Context, Interrupt};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const QUIET_SPELL: Duration = Duration::from_secs(2);

/// How long one read is tried, and how long a provider may get nothing through, before reads fail as they come.
const PATIENCE: Duration = Duration::from_secs(90);

/// The protocol has no code for it, so only the words tell. A name that merely holds `429` or `throttle` is no sign.
static SIGNS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let signs = [
        r"(status|code|http|error|response)[^a-z0-9]{1,4}429([^a-z0-9-]|$)",
        r"too ?many ?requests",
        r"throttlingexception|throttling:|(is|was|being|been|request|requests) ?throttled",
        r"(rate|rate[ _-]?limit|request ?limit|throughput)[ _]?(exceeded|reached)|rate[ -]limited",
        r"exceeded (a |the |your )?(secondary )?rate limit|error slowdown",
        // All that go-retryablehttp, which many providers use, tells of a 429. It says the same of a 503.
        r"giving up after \d+ attempt\(s\)([^:]|$)",
    ];
    Regex::new(&signs.join("|")).ok()
});

fn is_throttling(problem: &Problem) -> bool {
    let text = || format!("{}\n{}", problem.title, problem.detail).to_lowercase();
    problem.is_error && SIGNS.as_ref().is_some_and(|signs| signs.is_match(&text()))
}

pub struct Throttles<'a> {
    context: Context<'a>,
    all: Mutex<Vec<(ProviderSource, Arc<Throttle>)>>,
}

pub struct Throttle {
    most: usize,
    width: AtomicUsize,
    history: Mutex<History>,
}

struct History {
    /// The last halving. A call that began before it tells nothing new.
    cut: Option<Instant>,
    /// The last throttling or raise.
    calm_since: Instant,
    /// The first throttling since a call got through.
    stuck_since: Option<Instant>,
    /// Since the last warning.
    throttled: usize,
    narrowest: usize,
}

impl<'a> Throttles<'a> {
    pub fn new(context: Context<'a>) -> Self {
        Throttles { context, all: Mutex::default() }
    }

    /// The most calls that may be in progress in all.
    pub fn total(&self) -> usize {
        self.context.provider_parallelism.iter().map(|(_, most)| *most).fold(self.context.parallelism, usize::max)
    }

    pub fn of(&self, source: &ProviderSource) -> Arc<Throttle> {
        let mut all = self.all.lock();
        if let Some((_, known)) = all.iter().find(|(other, _)| other == source) {
            return known.clone();
        }
        let own = self.context.provider_parallelism.iter().rev().find(|(other, _)| other == source);
        let new = Arc::new(Throttle::new(own.map_or(self.context.parallelism, |it| it.1)));
        all.push((source.clone(), new.clone()));
        new
    }

    /// One for each provider that has been throttled since the last time.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let warning = |(source, throttle): &(ProviderSource, Arc<Throttle>)| {
            let mut history = throttle.history.lock();
            let count = Some(std::mem::take(&mut history.throttled)).filter(|count| *count > 0)?;
            let detail = format!(
                "The service of {source} turned down {count} of its calls as if they were too many, so Craton went \
                 down to {} at a time. It tries a read again, and never a change. To start lower, use \
                 -provider-parallelism={}=N.",
                history.narrowest, source.type_name
            );
            Some(Diagnostic::warning("Provider was throttled", detail))
        };
        self.all.lock().iter().filter_map(warning).collect()
    }
}

impl Throttle {
    fn new(most: usize) -> Self {
        let history =
            History { cut: None, calm_since: Instant::now(), stuck_since: None, throttled: 0, narrowest: most };
        Throttle { most, width: AtomicUsize::new(most), history: Mutex::new(history) }
    }

    pub fn width(&self) -> &AtomicUsize {
        &self.width
    }

    /// For a call that may change something.
    pub fn once<T>(&self, call: impl FnOnce() -> Reply<T>) -> Reply<T> {
        let (began, reply) = (Instant::now(), call());
        self.note(began, &reply.problems, true);
        reply
    }

    /// For a call that asks the service, and changes nothing.
    pub fn read<T>(&self, interrupt: &Interrupt, call: impl Fn() -> Reply<T>) -> Reply<T> {
        self.repeat(interrupt, call, true)
    }

    /// For a call that changes nothing and seldom asks the service, so that its success is no sign of room.
    pub fn plan<T>(&self, interrupt: &Interrupt, call: impl Fn() -> Reply<T>) -> Reply<T> {
        self.repeat(interrupt, call, false)
    }

    fn repeat<T>(&self, interrupt: &Interrupt, call: impl Fn() -> Reply<T>, reaches_service: bool) -> Reply<T> {
        let (first, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let (began, reply) = (Instant::now(), call());
            let stuck_since = self.note(began, &reply.problems, reaches_service);
            // From half of the pause to all of it, so that calls that failed together do not return together.
            let spread = || pause.mul_f64(0.5 + (RandomState::new().hash_one(0) % 500) as f64 / 1000.0);
            if stuck_since.is_none_or(|since| since.min(first).elapsed() > PATIENCE) || !interrupt.sleep(spread()) {
                return reply;
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// If the call was throttled, gives the time since which none has got through.
    fn note(&self, began: Instant, problems: &[Problem], reaches_service: bool) -> Option<Instant> {
        let is_throttled = problems.iter().any(is_throttling);
        if !is_throttled && !reaches_service {
            return None;
        }
        let (mut history, now) = (self.history.lock(), Instant::now());
        let width = self.width.load(Ordering::Relaxed);
        if !is_throttled {
            history.stuck_since = None;
            if width < self.most && now - history.calm_since >= QUIET_SPELL {
                history.calm_since = now;
                self.width.store(width + 1, Ordering::Relaxed);
            }
            return None;
        }
        if history.cut.is_none_or(|cut| began > cut) {
            let half = (width / 2).max(1);
            (history.cut, history.narrowest) = (Some(now), history.narrowest.min(half));
            self.width.store(half, Ordering::Relaxed);
        }
        (history.calm_since, history.throttled) = (now, history.throttled + 1);
        Some(*history.stuck_since.get_or_insert(now))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn refused() -> Reply<()> {
        Reply::failed(Problem::error("reading", "unexpected response code '429': slow"))
    }

    #[test]
    fn only_the_words_of_throttling_count() {
        for (text, counts) in [
            ("operation error EC2: https response error StatusCode: 503, api error RequestLimitExceeded: no", true),
            ("api error ThrottlingException: Rate exceeded", true),
            ("googleapi: Error 429: Quota exceeded, rateLimitExceeded", true),
            ("unexpected status 429 (429 Too Many Requests)", true),
            ("403 You have exceeded a secondary rate limit", true),
            ("GET http://h/1 giving up after 1 attempt(s)", true),
            ("GET http://h/1 giving up after 1 attempt(s): connection refused", false),
            ("reading instance i-429: not found", false),
            ("error: 4290 is no port", false),
            ("reading aws_api_gateway_usage_plan.throttled: access denied to throttling_rate_limit", false),
            ("VpcLimitExceeded: the maximum number of VPCs has been reached", false),
        ] {
            assert_eq!(is_throttling(&Problem::error("Failed", text)), counts, "{text}");
        }
    }

    #[test]
    fn a_read_is_repeated_and_a_change_is_not() {
        let interrupt = Interrupt::default();
        let (throttle, calls) = (Throttle::new(10), Cell::new(0));
        let call = || if calls.replace(calls.get() + 1) < 2 { refused() } else { Reply::ok(()) };
        assert!(throttle.once(call).result.is_none());
        assert_eq!((calls.get(), throttle.width.load(Ordering::Relaxed)), (1, 5));
        assert!(throttle.read(&interrupt, call).result.is_some());
        assert_eq!((calls.get(), throttle.width.load(Ordering::Relaxed)), (3, 2));
    }

    #[test]
    fn the_width_halves_once_for_calls_that_overlap_and_grows_by_one_after_a_quiet_spell() {
        let interrupt = Interrupt::default();
        let (throttle, began) = (Throttle::new(8), Instant::now());
        (0..3).for_each(|_| _ = throttle.note(began, &refused().problems, true));
        assert_eq!(throttle.width.load(Ordering::Relaxed), 4);
        throttle.history.lock().calm_since -= QUIET_SPELL;
        throttle.read(&interrupt, || Reply::ok(()));
        assert_eq!(throttle.width.load(Ordering::Relaxed), 5);
    }

    #[test]
    fn a_provider_that_gets_nothing_through_is_given_up_on() {
        let interrupt = Interrupt::default();
        let (throttle, calls) = (Throttle::new(8), Cell::new(0));
        throttle.history.lock().stuck_since = Instant::now().checked_sub(PATIENCE);
        throttle.read(&interrupt, || (calls.set(calls.get() + 1), refused()).1);
        assert_eq!(calls.get(), 1);
    }
}
