//! The check of what a source leaves for the next run.

use super::finding::{Checked, failed, passed};
use super::trial::{SAMPLE, Subject, Tape};
use crate::calls::Calls;
use longshore_model::text::counted;
use longshore_plugin_api::Restart;

/// `state` is what the source gave after it had yielded all of `tape`.
pub(super) fn check(subject: &Subject, restart: Restart, tape: &Tape, state: Vec<u8>) -> Checked {
    // An attempt that resumes at the last position sees none of the data.
    if let Some(last) = tape.stops.last().filter(|_| restart == Restart::Seek) {
        let mut source = subject.open_at(tape, last)?;
        if !subject.record(&mut source, last.inside_part, SAMPLE)?.ended || source.state()? != state
        {
            return failed("after a seek it gives another state; its positions must carry that");
        }
    }
    let (size, mut context) = (counted(state.len() as u64, "byte"), subject.context.clone());
    context.state = state;
    let next_run = Subject { context: &context, ..*subject };
    let read = next_run.open().and_then(|mut source| next_run.record(&mut source, false, SAMPLE));
    let read = read.map_err(|fault| fault.within("opened with its own state"))?;
    passed(format!("{size}; the next run yields {}", counted(read.data.len() as u64, "byte")))
}
