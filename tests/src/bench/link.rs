//! A long network link in front of a database server.

use crate::Db;
use crate::proxy::Listener;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::channel;
use std::thread;
use std::time::{Duration, Instant};

const CHUNK: usize = 1 << 16;

/// Bytes arrive half a round trip after they are sent, and are acknowledged after the other half.
/// As in TCP, each connection may have only a window of unacknowledged bytes in each direction.
pub struct Link(Listener);

impl Link {
    pub fn to(db: &Db, round_trip: Duration, window: usize) -> Self {
        assert!(window >= CHUNK);
        Self(Listener::before(db, move |client, server| {
            thread::scope(|scope| {
                scope.spawn(|| carry(server, client, round_trip / 2, window));
                carry(client, server, round_trip / 2, window);
            });
        }))
    }

    /// The URL of the database at the far end.
    pub fn url(&self) -> &str {
        self.0.url()
    }
}

fn carry(mut from: &TcpStream, mut to: &TcpStream, delay: Duration, window: usize) {
    let wait_for = |due: Instant| thread::sleep(due.saturating_duration_since(Instant::now()));
    let (send, under_way) = channel::<(Instant, Vec<u8>)>();
    let (acknowledge, acknowledged) = channel();
    _ = to.set_nodelay(true);
    thread::scope(|scope| {
        scope.spawn(move || {
            for (due, bytes) in under_way {
                wait_for(due);
                if to.write_all(&bytes).is_err() {
                    break;
                }
                _ = acknowledge.send((Instant::now() + delay, bytes.len()));
            }
            _ = to.shutdown(Shutdown::Write);
        });
        let (mut buffer, mut unacknowledged) = (vec![0; CHUNK], 0);
        'open: while let Ok(length @ 1..) = from.read(&mut buffer) {
            unacknowledged += length;
            while unacknowledged > window {
                let Ok((due, length)) = acknowledged.recv() else { break 'open };
                wait_for(due);
                unacknowledged -= length;
            }
            _ = send.send((Instant::now() + delay, buffer[..length].to_vec()));
        }
        drop(send);
    });
}
