//! When a failed request is sent again.

use std::time::Duration;

use backon::ExponentialBuilder;

/// Rate limits are mostly counted by the minute.
const RETRY_PERIOD: Duration = Duration::from_secs(60);
/// These are made however long each failure took, and as soon as the server says.
const FIRST_RETRIES: u32 = 3;
/// A server that asks for more is not waited for; the session can be resumed.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(Duration::from_secs(8))
    .with_jitter()
    .without_max_times();

/// How long to wait before the next try, or `None` to give up. `asked` is the server's own word.
pub fn next_wait(retries: u32, failing_for: Duration, backoff: Duration, asked: Option<Duration>) -> Option<Duration> {
    let wait = if retries < FIRST_RETRIES {
        asked.unwrap_or(backoff)
    } else if failing_for < RETRY_PERIOD {
        asked.unwrap_or_default().max(backoff)
    } else {
        return None;
    };
    (wait <= LONGEST_WAIT).then_some(wait)
}

#[cfg(test)]
mod tests {
    use backon::BackoffBuilder;

    use super::*;

    #[test]
    fn retries_go_on_for_a_minute_and_then_end_whatever_the_server_asks() {
        for asked in [None, Some(Duration::ZERO), Some(Duration::from_secs(25))] {
            let mut waited = Duration::ZERO;
            let retries = (0..).zip(BACKOFF.build()).take_while(|(retries, backoff)| {
                next_wait(*retries, waited, *backoff, asked).inspect(|wait| waited += *wait).is_some()
            });
            assert!(retries.count() < 15);
            assert!((60..=85).contains(&waited.as_secs()), "{asked:?}: {waited:?}");
        }
    }
}
