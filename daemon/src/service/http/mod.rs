//! The HTTP listener: `/metrics`, `/healthz` and the status page.
//!
//! It only reads, and nothing that goes wrong here stops a load. Its thread does nothing between
//! requests, and does not exist while `http` is off.

mod answer;
mod course;
mod history;
mod listener;
mod metrics;
mod overview;
mod page;
mod time;
mod timeline;

use super::log::{Level, log};
use super::shared::Service;
use listener::Listener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Default)]
pub struct Http {
    listener: Option<Listener>,
    /// The queue knows this too, but a health check must not wait for the queue's lock.
    stopping: Arc<AtomicBool>,
}

impl Http {
    /// Starts, moves or stops the listener, as the service's configuration now asks.
    pub fn configure(&mut self, service: &Arc<Service>) {
        let wanted = service.config().http;
        if self.listener.as_ref().map(|listener| listener.asked) == wanted {
            return;
        }
        // The old one goes first, since the new address may have the same port.
        if let Some(listener) = self.listener.take() {
            log(Level::Info, format!("stopped listening on {}", listener.stop()));
        }
        let Some(address) = wanted else { return };
        match Listener::start(address, answer::Answers::new(service, &self.stopping, address)) {
            Ok(listener) => {
                log(Level::Info, format!("the status page is at http://{}/", listener.bound));
                self.listener = Some(listener);
            }
            Err(error) => log(
                Level::Error,
                format!(
                    "cannot listen on {address}: {error}; loads go on without the status page and \
                     metrics. Free the address or change `http`, then reload the service."
                ),
            ),
        }
    }

    /// Fails every health check from now on.
    pub fn report_stopping(&self) {
        self.stopping.store(true, Ordering::SeqCst);
    }
}
