//! The system calls that the standard library lacks.

use std::io;
use std::net::TcpStream;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;

use corogate_core::Frame;

/// An edge-triggered epoll set. It names each descriptor by its number, as a frame.
pub struct Epoll(OwnedFd);

fn checked(result: isize) -> io::Result<usize> {
    result.try_into().map_err(|_| io::Error::last_os_error())
}

impl Epoll {
    pub fn new() -> io::Result<Self> {
        // SAFETY: it takes no pointer.
        let set = checked(unsafe { libc::epoll_create1(libc::EPOLL_CLOEXEC) } as isize)?;
        // SAFETY: the descriptor is new.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(set as i32) }))
    }

    pub fn watch(&self, file: &impl AsRawFd) -> io::Result<Frame> {
        let (set, number) = (self.0.as_raw_fd(), file.as_raw_fd());
        let events = (libc::EPOLLIN | libc::EPOLLET) as u32;
        let mut event = libc::epoll_event { events, u64: number as u64 };
        // SAFETY: the pointer is to one event.
        checked(unsafe { libc::epoll_ctl(set, libc::EPOLL_CTL_ADD, number, &mut event) } as isize)?;
        Ok(Frame(number as usize))
    }

    /// What became readable. A signal or the timeout gives nothing.
    pub fn wait(&self, timeout: Option<Duration>) -> impl Iterator<Item = Frame> + use<> {
        let millis = timeout.map_or(-1, |time| time.as_micros().div_ceil(1000).min(1 << 30) as i32);
        let mut events = [libc::epoll_event { events: 0, u64: 0 }; 64];
        // SAFETY: there is room for that many events.
        let count =
            unsafe { libc::epoll_wait(self.0.as_raw_fd(), events.as_mut_ptr(), 64, millis) };
        events.into_iter().take(count.max(0) as usize).map(|event| Frame(event.u64 as usize))
    }
}

/// Reads without blocking, although the workers' writes to the same socket do block.
pub fn receive(stream: &TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = [0_u8; 16 << 10];
    let (socket, buffer) = (stream.as_raw_fd(), bytes.as_mut_ptr().cast());
    // SAFETY: the buffer has that length.
    let count = checked(unsafe { libc::recv(socket, buffer, bytes.len(), libc::MSG_DONTWAIT) })?;
    Ok(bytes[..count].to_vec())
}
