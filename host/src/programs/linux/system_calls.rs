//! The system calls that would reach past the namespaces, refused with seccomp.

use std::collections::BTreeMap;

use libc::{c_int, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, apply_filter, sock_filter,
};

/// Each system call with the cases in which it is refused. With no cases, it always is.
type Refused = BTreeMap<c_long, Vec<SeccompRule>>;

/// The user's keys, other processes, and parts of the kernel that no tool needs.
const FORBIDDEN: [c_long; 10] = [
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_syslog,
];
/// A filter cannot see what these are asked to do. They seem absent, so that libraries fall back on older calls.
const OPAQUE: [c_long; 3] = [libc::SYS_clone3, libc::SYS_io_uring_setup, libc::SYS_openat2];
const SYS_FCHMODAT2: c_long = 452;
/// Each with the position of its mode.
const SETTING_A_MODE: &[(c_long, u8)] = &[
    (libc::SYS_fchmod, 1),
    (libc::SYS_fchmodat, 2),
    (SYS_FCHMODAT2, 2),
    (libc::SYS_mknodat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, 1),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, 1),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, 1),
];
/// Each with the position of its flags, which its mode follows.
const OPENING: &[(c_long, u8)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
];

pub(super) fn restrict() -> anyhow::Result<()> {
    let opaque = OPAQUE.into_iter().map(|call| (call, Vec::new())).collect();
    for (refused, error) in [(forbidden()?, libc::EPERM), (opaque, libc::ENOSYS)] {
        let refusal = SeccompAction::Errno(error.cast_unsigned());
        let filter = SeccompFilter::new(refused, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
        apply_filter(&BpfProgram::try_from(filter)?)?;
    }
    Ok(apply_filter(&without_x32())?)
}

fn compare(position: u8, operation: SeccompCmpOp, value: c_int) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(position, SeccompCmpArgLen::Dword, operation, value.cast_unsigned().into())
}

fn has_bits(position: u8, bits: c_int) -> Result<SeccompCondition, BackendError> {
    compare(position, SeccompCmpOp::MaskedEq(bits.cast_unsigned().into()), bits)
}

fn forbidden() -> Result<Refused, BackendError> {
    let mut refused: Refused = FORBIDDEN.into_iter().map(|call| (call, Vec::new())).collect();
    let mut refuse =
        |call, conditions| SeccompRule::new(conditions).map(|rule| refused.entry(call).or_default().push(rule));
    // A Unix socket in a granted folder, or a virtual machine's host, is reached whatever the network namespace.
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].map(|family| compare(0, SeccompCmpOp::Ne, family));
    refuse(libc::SYS_socket, families.into_iter().collect::<Result<_, _>>()?)?;
    // A pair of datagram sockets can send to any path. Linux takes SOCK_RAW as another name for them.
    for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
        refuse(libc::SYS_socketpair, vec![compare(1, SeccompCmpOp::MaskedEq(0xf), kind)?])?;
    }
    for typing in [libc::TIOCSTI, libc::TIOCLINUX] {
        refuse(libc::SYS_ioctl, vec![compare(1, SeccompCmpOp::Eq, typing as c_int)?])?;
    }
    for call in [libc::SYS_clone, libc::SYS_unshare] {
        refuse(call, vec![has_bits(0, libc::CLONE_NEWUSER)?])?;
    }
    // A set-user-ID file in a granted folder would give the user's rights to whoever runs it.
    let set_user_id = libc::S_ISUID.cast_signed();
    for (call, mode) in SETTING_A_MODE {
        refuse(*call, vec![has_bits(*mode, set_user_id)?])?;
    }
    for (call, flags) in OPENING {
        for creating in [libc::O_CREAT, libc::O_TMPFILE] {
            refuse(*call, vec![has_bits(*flags, creating)?, has_bits(flags + 1, set_user_id)?])?;
        }
    }
    Ok(refused)
}

/// x86-64 may offer each call under a second number, with bit 30 set, which the filters above would not recognise.
fn without_x32() -> [sock_filter; 4] {
    let step = |code: u32, skip_if_false, k| sock_filter { code: code as u16, jt: 0, jf: skip_if_false, k };
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, 1 << 30),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned()),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ]
}
