//! Advice that depends on how far a run has come.

use longshore_database::ledger::checkpoints::Progress;
use longshore_database::ledger::{Clearing, RunRow};
use longshore_job::Operator;
use longshore_model::fault::{Cause, Fault};
use longshore_model::text::grouped;

/// Fits a fault's advice to how far the run has come. Starting over is not offered once it would
/// apply records twice.
pub fn advised(fault: Fault, run: &RunRow, progress: &Progress) -> Fault {
    let abandon = format!("or abandon the run with {}", run.release_command());
    let see = format!("See the records with `longshore rejects {}`.", run.job.shell_word());
    let (usual, applied) = (fault.advice(), run.applied > 0);
    let advice = match fault.cause {
        Cause::SourceChanged if applied => {
            format!("Put the original data back and run the job again, {abandon}.")
        }
        Cause::ErrorLimit if run.detail.operator == Operator::Stream && run.detail.lanes == 1 => {
            format!(
                "{see} Correct those after record {} in the input, or raise error_limit, and run the \
             job again; {abandon}.",
                grouped(run.detail.counts.read)
            )
        }
        Cause::ErrorLimit if run.detail.lanes > 1 && run.detail.operator == Operator::Stream => {
            format!(
                "{see} Correct those that are not in the error tables yet, or raise error_limit, and run \
             the job again; {abandon}."
            )
        }
        Cause::ErrorLimit if applied => {
            format!("{see} Raise error_limit and run the job again, {abandon}.")
        }
        Cause::ErrorLimit
            if run.detail.clearing == Clearing::AllByStep && run.detail.step.is_none() =>
        {
            format!(
                "The table is as it was. {see} Correct the input and run the job again, raise error_limit \
             to go without those rows, {abandon}."
            )
        }
        Cause::ErrorLimit => format!(
            "{see} Raise error_limit and run the job again, or correct the input and run it with \
             --from-start: without that, what is staged is not read again."
        ),
        Cause::Format if applied => format!("{usual} [format] cannot change under this run."),
        Cause::Format if progress.accepted > 0 => {
            format!("{usual} After a change to [format], add --from-start.")
        }
        _ => return fault,
    };
    fault.advise(advice)
}

/// How to get past an open run that cannot go on. `first` is the sentence to start with.
pub fn way_out(run: &RunRow, first: &str) -> String {
    let release = run.release_command();
    match run.applied {
        0 => format!("{first} --from-start reads the source again; {release} abandons the run."),
        _ if run.detail.operator == Operator::Stream => format!(
            "{first} Part of the run is applied; {release} ends it there, and the next run loads the rest of its files."
        ),
        _ => format!("{first} Part of the run is applied; {release} abandons the rest."),
    }
}
