//! Which addresses a wildcard grant may reach: only those of the public internet.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
};

use futures::future::BoxFuture;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// Networks that IANA keeps from the public internet, each with the length of its prefix.
const SPECIAL_V4: [([u8; 4], u32); 15] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    // Public in form, but it is how an Azure machine reaches its host.
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => {
            !SPECIAL_V4.iter().any(|(net, bits)| (v4.to_bits() ^ u32::from_be_bytes(*net)) >> (32 - bits) == 0)
        }
        IpAddr::V6(v6) => is_public_v6(v6),
    }
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
        }
        // Teredo and other protocols' own ranges, and those for documentation.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// A URL that holds an address is connected to without a resolver, so it is checked beforehand.
pub(super) fn spells_private_address(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(_)) => false,
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        None => true,
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Unresolved {
    #[error("the name leads only to private addresses")]
    Private,
    #[error("the name was not found: {0}")]
    Unknown(#[from] io::Error),
}

type Lookup = fn(String) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>>;

/// The client connects to exactly what this returns, so a second answer from DNS has no chance to differ.
pub(super) struct Resolver {
    lookup: Lookup,
    public_only: bool,
}

impl Resolver {
    pub fn system(public_only: bool) -> Self {
        Self {
            lookup: |name| Box::pin(async move { Ok(tokio::net::lookup_host((name, 0)).await?.collect()) }),
            public_only,
        }
    }

    fn allowed(&self, name: &str) -> impl Future<Output = Result<Vec<SocketAddr>, Unresolved>> + use<> {
        let found = (self.lookup)(name.to_owned());
        let public_only = self.public_only;
        async move {
            let mut addresses = found.await?;
            addresses.retain(|address| !public_only || is_public(address.ip()));
            if addresses.is_empty() { Err(Unresolved::Private) } else { Ok(addresses) }
        }
    }

    /// For a proxy to connect to, which is more likely to have IPv4.
    pub async fn one_address(&self, url: &Url) -> Result<SocketAddr, Unresolved> {
        let addresses = self.allowed(url.host_str().unwrap_or_default().trim_matches(['[', ']'])).await?;
        let address = addresses.iter().min_by_key(|address| address.is_ipv6()).ok_or(Unresolved::Private)?;
        Ok(SocketAddr::new(address.ip(), url.port_or_known_default().unwrap_or_default()))
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = self.allowed(name.as_str());
        Box::pin(async move { Ok(Box::new(allowed.await?.into_iter()) as Addrs) })
    }
}

/// Nothing here opens a socket: the answers are injected, and only the filter runs.
#[cfg(test)]
mod tests {
    use super::*;

    const PRIVATE: &str = "127.0.0.1 127.255.255.254 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 \
        169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 198.19.0.1 224.0.0.1 255.255.255.255 \
        :: ::1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 ::ffff:127.0.0.1 ::ffff:0:10.0.0.1 ::10.0.0.1 \
        64:ff9b::169.254.169.254 64:ff9b:1::1 2002:7f00:1:: 2001:0:4136:e378::1 2001:db8::1";
    const PUBLIC: &str = "1.1.1.1 172.15.255.255 172.32.0.0 100.128.0.0 223.255.255.255 2606:4700::1111 \
        ::ffff:1.1.1.1 64:ff9b::1.1.1.1";

    /// Resolves a name that is itself the list of answers.
    async fn filtered(answers: &str, public_only: bool) -> Result<Vec<String>, String> {
        let lookup: Lookup = |name| {
            let answers = name.split_whitespace().map(|ip| SocketAddr::new(ip.parse().unwrap(), 0)).collect();
            Box::pin(std::future::ready(Ok(answers)))
        };
        let resolved = Resolver { lookup, public_only }.resolve(answers.parse().unwrap()).await;
        resolved.map(|found| found.map(|address| address.ip().to_string()).collect()).map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn a_wildcard_refuses_a_name_that_leads_to_a_private_address() {
        for address in PRIVATE.split_whitespace() {
            assert_eq!(filtered(address, true).await, Err(Unresolved::Private.to_string()), "{address}");
        }
    }

    #[tokio::test]
    async fn a_wildcard_reaches_public_addresses() {
        assert_eq!(filtered(PUBLIC, true).await.unwrap().len(), PUBLIC.split_whitespace().count());
    }

    #[tokio::test]
    async fn only_the_public_part_of_a_mixed_answer_is_left() {
        assert_eq!(filtered("10.0.0.1 1.1.1.1 ::1", true).await.unwrap(), ["1.1.1.1"]);
    }

    #[tokio::test]
    async fn a_grant_that_names_the_host_reaches_its_private_address() {
        assert_eq!(filtered("10.0.0.1", false).await.unwrap(), ["10.0.0.1"]);
    }

    #[test]
    fn every_spelling_of_a_private_address_is_recognised() {
        let spellings = "127.0.0.1 127.1 2130706433 0x7f000001 0x7f.0.0.1 0177.0.0.1 017700000001 127.0.0.1. 0 \
            %31%32%37.0.0.1 １２７。0。0。1 [::1] [0:0:0:0:0:0:0:1] [::ffff:7f00:1] [::FFFF:127.0.0.1] 0xA9FEA9FE";
        for host in spellings.split_whitespace() {
            assert!(spells_private_address(&format!("http://{host}/").parse().unwrap()), "{host}");
        }
        assert!(!spells_private_address(&"http://1.1.1.1/".parse().unwrap()));
    }
}
