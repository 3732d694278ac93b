//! The time of a schedule with several loaders, and whose turn it is. Only one of their threads runs at a time,
//! and time passes only while all of them wait.

use crate::process::{Host, Process};
use crate::server::Server;
use fastrand::Rng;
use longshore_engine::Beat;
use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::time::Duration;

/// No schedule that gets anywhere takes as long.
const STUCK: Duration = Duration::from_secs(3600);

pub struct Clock {
    pub server: Server,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    now: Duration,
    turn: Option<usize>,
    /// When each thread that waits wants its next turn.
    waiting: BTreeMap<usize, Duration>,
    /// Until when each is frozen. Its pulse is silent too.
    frozen: BTreeMap<usize, Duration>,
    pulses: Vec<Pulse>,
    is_beating: bool,
    /// A thread has panicked, so the others must not wait for it.
    is_broken: bool,
    random: Rng,
}

struct Pulse {
    thread: usize,
    process: Arc<Process>,
    period: Duration,
    due: Duration,
    beat: Weak<Mutex<Beat>>,
}

impl Clock {
    /// The first of the `threads` has the first turn.
    pub fn new(server: Server, threads: usize, random: Rng) -> Self {
        let waiting = (1..threads).map(|thread| (thread, Duration::ZERO)).collect();
        let state = State { turn: Some(0), waiting, random, ..State::default() }.into();
        Self { server, state, changed: Condvar::new() }
    }

    /// Does `work` as one of the threads.
    pub fn take_part(&self, thread: usize, work: impl FnOnce()) {
        struct Leaving<'c>(&'c Clock);
        impl Drop for Leaving<'_> {
            fn drop(&mut self) {
                self.0.state().is_broken |= std::thread::panicking();
                self.0.changed.notify_all();
            }
        }
        let _leaving = Leaving(self);
        self.await_turn(thread);
        work();
        self.pass_turn();
    }

    pub fn now(&self) -> Duration {
        self.state().now
    }

    pub fn is_beating(&self) -> bool {
        self.state().is_beating
    }

    /// Now and then a call takes some time, in which other threads have their turns.
    pub fn maybe_yield(&self, thread: usize) {
        let draw = self.state().random.u64(..200);
        if draw < 30 {
            self.sleep(thread, Duration::from_millis(draw));
        }
    }

    pub fn sleep(&self, thread: usize, time: Duration) {
        let mut state = self.state();
        let until = state.now + time;
        state.waiting.insert(thread, until);
        drop(state);
        self.pass_turn();
        self.await_turn(thread);
    }

    pub fn freeze(&self, thread: usize, time: Duration) {
        let until = self.now() + time;
        self.state().frozen.insert(thread, until);
        self.sleep(thread, time);
    }

    /// Has `beat` called for as long as the answer lasts.
    pub fn repeat(
        &self,
        thread: usize,
        process: Arc<Process>,
        period: Duration,
        beat: Beat,
    ) -> Box<dyn Send> {
        let (beat, due) = (Arc::new(Mutex::new(beat)), self.now() + period);
        self.state().pulses.push(Pulse {
            thread,
            process,
            period,
            due,
            beat: Arc::downgrade(&beat),
        });
        Box::new(beat)
    }

    fn pass_turn(&self) {
        loop {
            let mut state = self.state();
            let State { now, waiting, pulses, frozen, .. } = &mut *state;
            pulses.retain(|pulse| pulse.beat.strong_count() > 0);
            let ready: Vec<_> = waiting.iter().filter(|it| it.1 <= now).map(|it| *it.0).collect();
            if !ready.is_empty() {
                let next = ready[state.random.usize(..ready.len())];
                state.waiting.remove(&next);
                state.turn = Some(next);
                return self.changed.notify_all();
            }
            let Some(earliest) = waiting.values().min() else { return };
            *now = pulses.iter().map(|pulse| pulse.due).fold(*earliest, Duration::min);
            let (now, mut due) = (*now, Vec::new());
            for pulse in pulses.iter_mut().filter(|pulse| pulse.due <= now) {
                pulse.due = now + pulse.period;
                let is_frozen = frozen.get(&pulse.thread).is_some_and(|until| *until > now);
                due.extend(
                    pulse
                        .beat
                        .upgrade()
                        .filter(|_| !is_frozen)
                        .map(|it| (it, pulse.process.clone())),
                );
            }
            state.is_beating = true;
            drop(state);
            assert!(now < STUCK, "the loaders get nowhere");
            self.server.end_silent_sessions(now);
            due.into_iter().for_each(|(beat, process)| beat.lock().unwrap()(&Host(process)));
            self.state().is_beating = false;
        }
    }

    fn await_turn(&self, thread: usize) {
        let waits = |state: &mut State| state.turn != Some(thread) && !state.is_broken;
        let is_broken = self.changed.wait_while(self.state(), waits).unwrap().is_broken;
        assert!(!is_broken, "another loader has panicked");
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}
