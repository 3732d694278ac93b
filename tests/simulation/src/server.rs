//! What a database server adds to SQLite for several loaders: names that sessions hold, and sessions that end
//! when they are silent or at another's word.

use crate::trace::Trace;
use longshore_database::Database;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

/// A connection to SQLite. It is `None` once it is lost, which rolls its transaction back.
pub type Socket = Arc<Mutex<Option<Box<dyn Database>>>>;

pub struct Server {
    trace: Arc<Trace>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    sessions: BTreeMap<usize, Session>,
    opened: usize,
    names: BTreeMap<String, usize>,
    /// SQLite has one open transaction at a time.
    writer: Option<usize>,
}

struct Session {
    socket: Socket,
    heard: Duration,
    patience: Option<Duration>,
}

impl Server {
    pub fn new(trace: Arc<Trace>) -> Self {
        Self { trace, state: Mutex::default() }
    }

    pub fn open(&self, socket: Socket) -> usize {
        let State { sessions, opened, .. } = &mut *self.state();
        *opened += 1;
        sessions.insert(*opened, Session { socket, heard: Duration::ZERO, patience: None });
        *opened
    }

    pub fn end(&self, session: usize) {
        self.forget_names(session);
        let mut state = self.state();
        state.writer.take_if(|writer| *writer == session);
        state
            .sessions
            .remove(&session)
            .into_iter()
            .for_each(|it| *it.socket.lock().unwrap() = None);
    }

    pub fn hear(&self, session: usize, now: Duration) {
        self.state().sessions.entry(session).and_modify(|it| it.heard = now);
    }

    pub fn end_when_silent(&self, session: usize, patience: Duration) {
        self.state().sessions.entry(session).and_modify(|it| it.patience = Some(patience));
    }

    pub fn end_silent_sessions(&self, now: Duration) {
        let is_silent =
            |it: &Session| it.patience.is_some_and(|patience| now >= it.heard + patience);
        let silent: Vec<_> =
            self.state().sessions.iter().filter(|it| is_silent(it.1)).map(|it| *it.0).collect();
        for session in silent {
            self.trace.event("loaders: pulse ended by the server");
            self.end(session);
        }
    }

    /// False while another session has a transaction open.
    pub fn may_begin(&self, session: usize) -> bool {
        let State { sessions, writer, .. } = &mut *self.state();
        !sessions.contains_key(&session) || *writer.get_or_insert(session) == session
    }

    pub fn end_transaction(&self, session: usize) {
        self.state().writer.take_if(|writer| *writer == session);
    }

    pub fn take_name(&self, session: usize, name: &str) -> bool {
        *self.state().names.entry(name.to_owned()).or_insert(session) == session
    }

    pub fn give_up_name(&self, session: usize, name: &str) {
        self.state().names.retain(|own, holder| (own.as_str(), *holder) != (name, session));
    }

    /// True if it had any.
    pub fn forget_names(&self, session: usize) -> bool {
        self.state().names.extract_if(.., |_, holder| *holder == session).count() > 0
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.state().names.contains_key(name)
    }

    pub fn end_session_with(&self, name: &str) {
        let Some(session) = self.state().names.get(name).copied() else { return };
        if self.state().writer == Some(session) {
            self.trace.event("loaders: session ended amid a transaction");
        }
        self.end(session);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}
