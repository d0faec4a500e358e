//! Whether a host is this machine, so that what is sent to it needs no TLS.

use std::net::IpAddr;

/// `host` is a name or an address, with no port. An IPv6 address may have its brackets.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    address.map_or_else(|_| host.eq_ignore_ascii_case("localhost"), |address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::is_loopback;

    #[test]
    fn a_name_that_only_starts_like_this_machine_is_not_it() {
        for host in ["localhost", "LocalHost", "127.0.0.1", "127.8.8.8", "::1", "[::1]"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in ["", "example.com", "localhost.example.com", "127.0.0.1.example.com", "192.0.2.1", "::"] {
            assert!(!is_loopback(host), "{host}");
        }
    }
}
