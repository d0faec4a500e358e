//! Standard input and output without a thread in between, where their kind allows it.

use std::{
    io,
    os::fd::{AsFd, BorrowedFd},
};

use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::unix::pipe,
};

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Puts back the blocking mode, which is shared with whoever uses these streams next.
pub struct Restore {
    input: OFlags,
    output: OFlags,
}

impl Drop for Restore {
    fn drop(&mut self) {
        let _ = fcntl_setfl(io::stdin(), self.input);
        let _ = fcntl_setfl(io::stdout(), self.output);
    }
}

pub fn open() -> io::Result<(Input, Output, Restore)> {
    let (stdin, stdout) = (io::stdin(), io::stdout());
    let restore = Restore { input: fcntl_getfl(&stdin)?, output: fcntl_getfl(&stdout)? };
    let input: Input = if can_poll(stdin.as_fd())? {
        fcntl_setfl(&stdin, restore.input | OFlags::NONBLOCK)?;
        Box::new(pipe::Receiver::from_owned_fd_unchecked(stdin.as_fd().try_clone_to_owned()?)?)
    } else {
        Box::new(tokio::io::stdin())
    };
    let output: Output = if can_poll(stdout.as_fd())? {
        fcntl_setfl(&stdout, restore.output | OFlags::NONBLOCK)?;
        Box::new(pipe::Sender::from_owned_fd_unchecked(stdout.as_fd().try_clone_to_owned()?)?)
    } else {
        Box::new(tokio::io::stdout())
    };
    Ok((input, output, restore))
}

/// True of pipes, and of the sockets that Node gives its children, unless stderr shares them and so must block.
fn can_poll(stream: BorrowedFd<'_>) -> io::Result<bool> {
    let (own, stderr) = (fstat(stream)?, fstat(io::stderr())?);
    let is_stream = matches!(FileType::from_raw_mode(own.st_mode), FileType::Fifo | FileType::Socket);
    Ok(is_stream && (own.st_dev, own.st_ino) != (stderr.st_dev, stderr.st_ino))
}
