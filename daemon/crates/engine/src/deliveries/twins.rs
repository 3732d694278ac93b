//! Files of one `replace` that hold the same records, as when one is sent again under another name.
//!
//! A replace reads all of its files whatever their deliveries say, so only this keeps such rows single.

use super::comparer::Comparer;
use super::source_file::SourceFile;
use longshore_job::{Flags, Mode, Plan, Repeats};
use longshore_model::fault::{Fault, Result};
use std::collections::HashMap;
use std::ops::ControlFlow::Continue;

/// Sets each file's `twin`. Only files that start alike are read to their end.
pub fn find(plan: &Plan, comparer: &mut Comparer, files: &mut [SourceFile]) -> Result<()> {
    let replaces = plan.rules.iter().any(|rule| rule.mode == Mode::Replace);
    if !replaces || files.len() < 2 || files.iter().all(SourceFile::is_untouched) {
        return Ok(());
    }
    let mut alike = HashMap::<u64, Vec<&mut SourceFile>>::new();
    for file in files {
        if let Some(start) = comparer.glance(file)?.start() {
            alike.entry(start).or_default().push(file);
        }
    }
    for group in alike.into_values().filter(|group| group.len() > 1) {
        let mut firsts = HashMap::new();
        for file in group {
            let content = comparer.gauge.measure(file.whole(), |_, _| Continue(()))?.content;
            let Some(extent) = content.extent() else { continue };
            let first = firsts.entry(extent.key()).or_insert_with(|| file.path().to_owned());
            file.twin = Some(first.clone()).filter(|first| first != file.path());
        }
    }
    Ok(())
}

/// Refuses a file that has a twin, unless both are asked for. A replace passes over no file.
pub fn refuse(plan: &Plan, flags: Flags, file: &SourceFile) -> Result<()> {
    let is_asked = flags.again || plan.source.repeats == Repeats::Load;
    let Some(twin) = file.twin.as_ref().filter(|_| !is_asked) else { return Ok(()) };
    let why = format!(
        "{} (like {twin}): the same records as another file, and replace would load them twice",
        file.path()
    );
    Err(Fault::job(why).advise(
        "Take one of them away. To load both, run the job with --again, or set repeats = \"load\" in [source].",
    ))
}
