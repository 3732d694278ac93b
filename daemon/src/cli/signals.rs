//! Ctrl-C and SIGTERM, for a command in the foreground.

use longshore_model::control::{Control, Halt};
use longshore_model::fault::{Fault, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// The first signal asks for a checkpoint and a stop. A further Ctrl-C ends the process at once,
/// which is as safe and only loses the work since the last checkpoint.
pub fn stop_on_request() -> Result<Control> {
    let control = Control::default();
    let mut signals = Signals::new([SIGINT, SIGTERM])
        .map_err(|error| Fault::job(format!("cannot listen for signals: {error}")))?;
    let stopping = control.clone();
    std::thread::spawn(move || {
        for signal in &mut signals {
            if signal == SIGINT && stopping.proceed().is_err() {
                _ = signal_hook::low_level::emulate_default_handler(signal);
            }
            stopping.halt(Halt::Stop);
        }
    });
    Ok(control)
}
