use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn matches(pattern: &str, url: &str) -> bool {
    pattern.parse::<UrlPattern>().unwrap().matches(&url.parse().unwrap(), &"al ice".parse().unwrap())
}

/// Both lists are separated by white space.
#[track_caller]
fn assert_covers(pattern: &str, inside: &str, outside: &str) {
    inside.split_whitespace().for_each(|url| assert!(matches(pattern, url), "{pattern} should cover {url}"));
    outside.split_whitespace().for_each(|url| assert!(!matches(pattern, url), "{pattern} should not cover {url}"));
}

#[test]
fn an_exact_host_covers_its_own_spellings_and_no_look_alike() {
    assert_covers(
        "HTTPS://Api.Example.com/*",
        "https://api.example.com https://API.EXAMPLE.COM:443/x?y#z https://api%2Eexample.com/",
        "https://api.example.com.evil.test/ https://evilapi.example.com/ https://x.api.example.com/
         https://example.com/ https://api-example.com/ https://аpi.example.com/ https://api.example.com./
         https://api.example.com@evil.test/ https://me@api.example.com/ https://:pw@api.example.com/
         https://evil.test/api.example.com https://evil.test#@api.example.com/ https://evil.test\\@api.example.com/
         http://api.example.com/ http://api.example.com:443/ https://api.example.com:8443/",
    );
    assert_covers("http://[::1]:81/*", "http://[0:0::1]:81/", "http://[::1]/ http://127.0.0.1:81/");
    assert_covers("https://bücher.test/*", "https://xn--bcher-kva.test/", "https://bucher.test/");
}

#[test]
fn a_wildcard_host_covers_only_what_lies_below_it_on_its_own_port() {
    assert_covers(
        "https://*.example.com/*",
        "https://a.example.com/ https://a.b.example.com/",
        "https://example.com/ https://.example.com/ https://badexample.com/ https://a.example.com.test/",
    );
    assert_covers("https://*", "https://a.test/x", "http://a.test/ https://a.test:22/");
}

#[test]
fn a_path_is_exact_unless_it_ends_in_a_star() {
    assert_covers(
        "https://h/docs",
        "https://h/docs?a=1 https://h/%64ocs",
        "https://h/docs/ https://h/docs2 https://h/Docs",
    );
    assert_covers(
        "https://h/docs/*",
        "https://h/docs/ https://h/docs/a%2Fb/é",
        "https://h/docs https://h/docs2/ https://h/docs%2Fa",
    );
    assert_covers("https://h/v*", "https://h/v https://h/v2/a", "https://h/ https://h/a/v");
    assert_covers("https://h/u/{user}/*", "https://h/u/al%20ice/x", "https://h/u/al%20ice2/x https://h/u/{user}/x");
}

#[test]
fn no_spelling_of_two_dots_leaves_the_path() {
    let climbing = ".. %2e%2e .%2E ..%2f %2e%2e%5c ..\\ ..; ..%3b ..%20 ..%00 %252e%252e %25252e%25252e ..%252f \
        ..%25252f %c0%ae%c0%ae ..%c0%af %u002e%u002e ．． x%2f..%2f..";
    for spelling in climbing.split(' ') {
        assert!(!matches("https://h/docs/*", &format!("https://h/docs/{spelling}/private")), "{spelling}");
    }
    assert_covers("https://h/docs/*", "https://h/docs/a..b https://h/docs/main...next https://h/docs/a/../b", "");
}

#[test]
fn a_pattern_that_would_not_mean_what_it_says_is_refused() {
    let patterns = "example.com/* ftp://h/* https:///* https://h/*/x https://a*.test/ https://*.*.test/ https://.h/ \
        https://me@h/ https://h/?a=1 https://h:*/ https://h:99999/ https://h/u/{user}* https://{user}.test/ https://h/a/../*";
    for pattern in patterns.split(' ') {
        assert!(pattern.parse::<UrlPattern>().is_err(), "{pattern}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_intersection_covers_just_the_hosts_that_both_patterns_do(
        one in r"\*|(\*\.)?([ab]\.){0,2}t",
        other in r"\*|(\*\.)?([ab]\.){0,2}t",
        host in r"([ab]\.){0,3}t",
    ) {
        let (one, other): (HostPattern, HostPattern) = (one.parse().unwrap(), other.parse().unwrap());
        let in_both = one.intersect(&other).is_some_and(|both| both.matches(&host));
        prop_assert_eq!(in_both, one.matches(&host) && other.matches(&host));
    }
}
