//! A lock that threads get in an order which a simulation can choose.

use crate::world::World;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Threads are known by their numbers.
pub struct Turns<'a> {
    world: &'a dyn World,
    queue: Mutex<Queue>,
    moved: Condvar,
}

#[derive(Default)]
struct Queue {
    holder: Option<usize>,
    waiting: Vec<usize>,
}

impl<'a> Turns<'a> {
    /// The first `queued` threads are in line already, however late they come to ask.
    pub fn new(world: &'a dyn World, queued: usize) -> Self {
        let queue = Queue { holder: None, waiting: (0..queued).collect() };
        let turns = Self { world, queue: queue.into(), moved: Condvar::new() };
        turns.hand_on(&mut turns.queue());
        turns
    }

    /// Waits until the turn is this thread's.
    pub fn take(&self, thread: usize) {
        let mut queue = self.queue();
        if queue.holder != Some(thread) && !queue.waiting.contains(&thread) {
            queue.waiting.push(thread);
        }
        if queue.holder.is_none() {
            self.hand_on(&mut queue);
        }
        drop(self.moved.wait_while(queue, |queue| queue.holder != Some(thread)));
    }

    /// Ends the thread's turn, if it has one. With `again`, it joins the line for another.
    pub fn give(&self, thread: usize, again: bool) {
        let mut queue = self.queue();
        if queue.holder == Some(thread) {
            queue.waiting.extend(again.then_some(thread));
            self.hand_on(&mut queue);
        }
    }

    fn hand_on(&self, queue: &mut Queue) {
        let waiting = queue.waiting.len();
        queue.holder = (waiting > 0).then(|| queue.waiting.remove(self.world.next_turn(waiting)));
        self.moved.notify_all();
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
