//! The first process in a sandbox. Nothing of the program runs until every step here has succeeded.

use std::{
    collections::BTreeSet,
    io::{self, IoSlice},
    mem::MaybeUninit,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket},
    os::{
        fd::{AsFd, OwnedFd},
        unix::process::CommandExt,
    },
    path::PathBuf,
    process::{Command, exit},
};

use anyhow::{Context, ensure};
use landlock::{ABI, AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus};
use rustix::{
    net::{
        AddressFamily, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketType, recv, send,
        sendmsg, socket,
    },
    thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs},
};
use serde::{Deserialize, Serialize};

use super::system_calls;
use crate::programs::{launch::SandboxPlan, view::Mount};

pub(super) const ENTER_FLAG: &str = "--enter-sandbox";
/// The most files that Linux passes in one message.
pub(super) const MAX_HANDED_OVER: usize = 253;

#[derive(Serialize, Deserialize)]
pub(super) struct EnterOrders {
    ports: Option<BTreeSet<u16>>,
    writable: Vec<WritableFolder>,
}

#[derive(Serialize, Deserialize)]
struct WritableFolder {
    path: PathBuf,
    may_hold_new_links: bool,
}

impl EnterOrders {
    pub fn of(plan: &SandboxPlan) -> Self {
        let mounts = || plan.view.0.iter();
        let writable = mounts().filter(|(_, mount)| {
            matches!(mount, Mount::Write(_) | Mount::Own(_) | Mount::Scratch(_) | Mount::Temporary)
        });
        let writable = writable.map(|(path, _)| {
            // What Landlock allows in a folder, it allows in every mount below it.
            let leads_to_host = mounts().any(|(at, mount)| matches!(mount, Mount::Write(_)) && at.starts_with(path));
            WritableFolder { path: path.clone(), may_hold_new_links: !leads_to_host }
        });
        Self { ports: plan.ports.as_ref().map(|ports| ports.iter().copied().collect()), writable: writable.collect() }
    }
}

/// Does not return if this process was started to enter a sandbox. It must run before any thread is started.
pub fn enter_if_asked() {
    let mut words = std::env::args_os().skip(1);
    if words.next().is_none_or(|first| first != ENTER_FLAG) {
        return;
    }
    let orders = words.next().unwrap_or_default();
    let program = words.next().unwrap_or_default();
    match seal(&orders.to_string_lossy()) {
        Ok(stdin) => {
            let error = Command::new(&program).args(words).stdin(stdin).exec();
            eprintln!("{} cannot be started in its sandbox: {error}", program.display());
        }
        Err(error) => eprintln!("{error:#}"),
    }
    exit(127);
}

/// Returns the program's stdin. Its other end goes to the host with the sockets, which tells the host that all is well.
fn seal(orders: &str) -> anyhow::Result<io::PipeReader> {
    let orders: EnterOrders = serde_json::from_str(orders)?;
    let (stdin, stdin_for_host) = io::pipe()?;
    let mut files = vec![OwnedFd::from(stdin_for_host)];
    if let Some(ports) = &orders.ports {
        route_every_address_here().context("its network cannot be set up")?;
        files.push(UdpSocket::bind((Ipv4Addr::LOCALHOST, 53)).context("its DNS cannot be set up")?.into());
        for port in ports {
            // The first takes IPv4 too, on a kernel that has IPv6.
            let addresses: [SocketAddr; 2] =
                [(Ipv6Addr::UNSPECIFIED, *port).into(), (Ipv4Addr::UNSPECIFIED, *port).into()];
            files.push(
                TcpListener::bind(&addresses[..]).with_context(|| format!("port {port} cannot be bound"))?.into(),
            );
        }
    }
    let none = CapabilitySet::empty();
    set_no_new_privs(true)?;
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    restrict_writing(&orders.writable)?;
    system_calls::restrict()?;
    hand_over(&files)?;
    Ok(stdin)
}

/// What `ip route add local 0.0.0.0/0 dev lo` does. A connection to any address then arrives at the host's sockets.
fn route_every_address_here() -> anyhow::Result<()> {
    const LOOPBACK: u32 = 1;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK | libc::NLM_F_CREATE) as u16;
    let route =
        [libc::AF_INET as u8, 0, 0, 0, libc::RT_TABLE_LOCAL, libc::RTPROT_BOOT, libc::RT_SCOPE_HOST, libc::RTN_LOCAL];
    // A `nlmsghdr` with the whole length, a `rtmsg`, and one `rtattr` with its length.
    let header = [&36_u32.to_ne_bytes()[..], &libc::RTM_NEWROUTE.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8]].concat();
    let device = [&8_u16.to_ne_bytes()[..], &libc::RTA_OIF.to_ne_bytes(), &LOOPBACK.to_ne_bytes()].concat();
    let kernel = socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    send(&kernel, &[&header[..], &route, &[0; 4], &device].concat(), SendFlags::empty())?;
    let mut answer = [0; 20];
    recv(&kernel, &mut answer, RecvFlags::empty())?;
    let [.., a, b, c, d] = answer;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        negated => Err(io::Error::from_raw_os_error(-negated).into()),
    }
}

/// The mounts already decide what can be read. This adds what they cannot say, and puts the sandbox's own first
/// process, which has no filter, out of the program's reach.
fn restrict_writing(writable: &[WritableFolder]) -> anyhow::Result<()> {
    let all = AccessFs::from_write(ABI::V3);
    let ordinary = all & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::MakeSock);
    let mut rules = Ruleset::default().handle_access(all)?.create()?;
    rules = rules.add_rule(PathBeneath::new(PathFd::new("/dev")?, AccessFs::WriteFile | AccessFs::Truncate))?;
    for folder in writable {
        let allowed =
            if folder.may_hold_new_links { ordinary } else { ordinary & !(AccessFs::MakeSym | AccessFs::MakeFifo) };
        rules = rules.add_rule(PathBeneath::new(PathFd::new(&folder.path)?, allowed))?;
    }
    ensure!(rules.restrict_self()?.ruleset != RulesetStatus::NotEnforced, "this kernel has no Landlock");
    Ok(())
}

fn hand_over(files: &[OwnedFd]) -> anyhow::Result<()> {
    let files: Vec<_> = files.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_HANDED_OVER))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    ensure!(control.push(SendAncillaryMessage::ScmRights(&files)), "its grants name too many ports");
    sendmsg(io::stdin(), &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}
