//! One process's socket. It never blocks, since a debugger may stop the process at any moment.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;

use wire::{FRAME_HEADER, Reply, Request, Wire};

const REQUEST_LIMIT: usize = 1 << 20;

pub struct Connection {
    pub socket: UnixStream,
    pub pid: u32,
    /// Whether the device's client for `pid` is this connection's.
    pub is_open: bool,
    input: Vec<u8>,
    output: Vec<u8>,
}

impl Connection {
    pub fn new(socket: UnixStream, pid: u32) -> Self {
        Self { socket, pid, is_open: false, input: Vec::new(), output: Vec::new() }
    }

    /// The whole requests that have arrived. Fails when the process has gone, or talks nonsense.
    pub fn receive(&mut self) -> io::Result<Vec<Request>> {
        let mut buffer = [0; 4096];
        match self.socket.read(&mut buffer) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => self.input.extend(&buffer[..count]),
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => return Err(error),
        }
        let (mut requests, mut rest) = (Vec::new(), &self.input[..]);
        while let Some((&header, after)) = rest.split_first_chunk::<FRAME_HEADER>() {
            let size = wire::frame_size(header);
            if size > REQUEST_LIMIT {
                return Err(ErrorKind::InvalidData.into());
            }
            let Some((mut body, after)) = after.split_at_checked(size) else { break };
            requests.push(Request::take(&mut body).ok_or(ErrorKind::InvalidData)?);
            rest = after;
        }
        self.input.drain(..self.input.len() - rest.len());
        Ok(requests)
    }

    pub fn reply(&mut self, reply: &Reply) {
        self.output.extend(wire::frame(reply));
    }

    /// Whether replies are waiting for room. No more is read meanwhile.
    pub fn is_behind(&self) -> bool {
        !self.output.is_empty()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        while self.is_behind() {
            match self.socket.write(&self.output) {
                Ok(count) => _ = self.output.drain(..count),
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
