//! A TCP proxy in front of a test's database server, to lose the connection at an exact moment.

use crate::Db;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

/// How the message ends, for PostgreSQL, SQL Server and MySQL.
const COMMITS: [&[u8]; 3] = [b"COMMIT\0", b"C\0O\0M\0M\0I\0T\0", b"\x03COMMIT"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// The server never sees the COMMIT.
    BeforeCommit,
    /// The server commits, and the client never sees the answer.
    AfterCommit,
}

/// Cuts one connection at one COMMIT, and passes everything else on. It cannot see into TLS.
pub struct Proxy {
    listener: Listener,
    plan: Arc<Plan>,
}

struct Plan {
    cut: Cut,
    at: AtomicU64,
    /// Whether a message is one of those that are counted.
    commits_with: fn(&[u8]) -> bool,
    commits: AtomicU64,
    lingers: AtomicBool,
}

impl Proxy {
    /// `commit` counts from 1, over all connections.
    pub fn cutting(db: &Db, cut: Cut, commit: u64) -> Self {
        // A client waits for its last answer before it commits, so the word arrives whole.
        Self::new(db, cut, commit, |bytes| COMMITS.iter().any(|it| bytes.ends_with(it)))
    }

    /// Cuts after one of MySQL's definitions, each of which commits by itself. [`Self::cut_at`] says which.
    pub fn cutting_definition(db: &Db) -> Self {
        Self::new(db, Cut::AfterCommit, u64::MAX, |bytes| {
            let text = String::from_utf8_lossy(bytes);
            let verbs =
                ["CREATE TABLE", "CREATE TRIGGER", "ALTER TABLE", "DROP TABLE", "DROP TRIGGER"];
            verbs.iter().any(|it| text.contains(it)) && !text.contains("SHOW CREATE")
        })
    }

    fn new(db: &Db, cut: Cut, at: u64, commits_with: fn(&[u8]) -> bool) -> Self {
        let plan = Arc::new(Plan {
            cut,
            at: at.into(),
            commits_with,
            commits: 0.into(),
            lingers: false.into(),
        });
        let shared = plan.clone();
        let listener = Listener::before(db, move |client, server| shared.relay(client, server));
        Self { listener, plan }
    }

    /// Counts anew, and cuts at this one.
    pub fn cut_at(&self, commit: u64) {
        self.plan.commits.store(0, SeqCst);
        self.plan.at.store(commit, SeqCst);
    }

    /// The URL of the database behind the proxy.
    pub fn url(&self) -> &str {
        self.listener.url()
    }

    /// While on, the server is not told that a client has gone.
    pub fn linger(&self, on: bool) {
        self.plan.lingers.store(on, SeqCst);
    }

    pub fn has_cut(&self) -> bool {
        self.plan.commits.load(SeqCst) >= self.plan.at.load(SeqCst)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.linger(false);
    }
}

impl Plan {
    fn relay(&self, client: &TcpStream, server: &TcpStream) {
        let doomed = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| self.pump(server, client, |_| !doomed.load(SeqCst)));
            self.pump(client, server, |bytes| {
                let due = (self.commits_with)(bytes)
                    && self.commits.fetch_add(1, SeqCst) + 1 == self.at.load(SeqCst);
                doomed.fetch_or(due, SeqCst);
                !(due && self.cut == Cut::BeforeCommit)
            });
        });
    }

    /// Copies until either side closes or `passes` says no, and then closes both.
    fn pump(&self, mut from: &TcpStream, mut to: &TcpStream, passes: impl Fn(&[u8]) -> bool) {
        _ = to.set_nodelay(true);
        let mut buffer = [0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if !passes(&buffer[..length]) || to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        while self.lingers.load(SeqCst) {
            thread::sleep(Duration::from_millis(10));
        }
        _ = from.shutdown(Shutdown::Both);
        _ = to.shutdown(Shutdown::Both);
    }
}

/// A port on loopback that stands for a database server, until this is dropped.
pub struct Listener {
    port: u16,
    url: String,
    closed: Arc<AtomicBool>,
}

impl Listener {
    /// `relay` gets each client and a new connection to the server, on a thread of its own.
    pub fn before(
        db: &Db,
        relay: impl Fn(&TcpStream, &TcpStream) + Clone + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, url) = (listener.local_addr().unwrap().port(), db.url());
        let server = url.split_once('@').unwrap().1.split_once('/').unwrap().0.to_owned();
        let plain = db.pick("ssl-mode=DISABLED", "sslmode=disable", "encrypt=disable");
        let url = format!("{}?{plain}", url.split('?').next().unwrap());
        let url = url.replace(&server, &format!("127.0.0.1:{port}"));
        let closed = Arc::new(AtomicBool::new(false));
        let shared = closed.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.load(SeqCst)) {
                if let Ok(server) = TcpStream::connect(&server) {
                    let relay = relay.clone();
                    thread::spawn(move || relay(&client, &server));
                }
            }
        });
        Self { port, url, closed }
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.closed.store(true, SeqCst);
        // The listener sees the flag only when a connection wakes it.
        _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
