//! When to try again, and how long to wait first.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

/// The longest `Retry-After` that is waited for. A server that asks for more is not asked again.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);

pub const PAUSES: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(32));

/// Doubles from a quarter of a second.
pub fn back_off(attempt: u32) -> Duration {
    pause(PAUSES, attempt)
}

/// Chance keeps jobs that failed together from coming back together.
pub fn pause((first, longest): (Duration, Duration), attempt: u32) -> Duration {
    first.saturating_mul(1 << attempt.min(20)).min(longest).mul_f64(rand::random_range(1.0..1.5))
}

/// `None` if the answer is final. `usual` is the pause if the server asks for none.
pub fn wait(status: u16, retry_after: Option<&str>, usual: Duration, now: Timestamp) -> Option<Duration> {
    if !matches!(status, 429 | 500 | 502..) {
        return None;
    }
    let asked = retry_after.and_then(|text| {
        let until = || Some(DateTimeParser::new().parse_timestamp(text).ok()?.duration_since(now));
        text.parse().map(Duration::from_secs).ok().or_else(|| until()?.try_into().ok())
    });
    asked.map_or(Some(usual), |asked| (asked <= MAX_RETRY_AFTER).then_some(asked))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_says_how_long_to_wait() {
        let now = "2015-10-21T07:28:00Z".parse().unwrap();
        let seconds = |status, header| wait(status, header, back_off(0), now).map(|wait| wait.as_secs());
        assert_eq!(seconds(429, Some("7")), Some(7));
        assert_eq!(seconds(503, Some("Wed, 21 Oct 2015 07:28:09 GMT")), Some(9));
        assert_eq!(seconds(503, Some("Wed, 21 Oct 2015 07:27:00 GMT")), Some(0));
        assert_eq!(seconds(502, Some("soon")), Some(0));
        assert_eq!([seconds(429, Some("3600")), seconds(404, Some("1")), seconds(501, None)], [None; 3]);
        assert!(back_off(3) >= Duration::from_secs(2) && back_off(u32::MAX) < MAX_RETRY_AFTER);
    }
}
