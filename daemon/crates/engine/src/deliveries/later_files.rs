//! Later files that are gone. When a changed file is loaded again, the later files of its glob have
//! to follow it so that their values still win, and they cannot if they are no longer there.

use super::history::History;
use super::source_file::SourceFile;
use glob::{MatchOptions, Pattern};
use longshore_database::Database;
use longshore_database::ledger::delivery::Delivery;
use longshore_job::Plan;
use longshore_model::fault::Result;
use longshore_model::state::Likeness;
use std::collections::HashSet;

/// Sets `later_gone` on each changed file that such a file was loaded after, and sorts after.
pub fn find_gone(
    db: &mut dyn Database,
    plan: &Plan,
    history: &History,
    files: &mut [SourceFile],
) -> Result<()> {
    let since = |file: &SourceFile| {
        let has_changed = matches!(file.likeness, Likeness::Corrected | Likeness::Replaced);
        file.previous.as_ref().filter(|it| has_changed && it.number > 0).map(|it| it.since)
    };
    let Some(first) = files.iter().filter_map(since).min() else { return Ok(()) };
    let known = files.iter().flat_map(|file| {
        file.previous.iter().chain(file.like.iter().filter(|_| file.is_unchanged()))
    });
    let present: HashSet<_> = known.map(|it| it.since).collect();
    let listed = &files[0].listed;
    let folder = listed.path.strip_suffix(&listed.name).unwrap_or_default().to_owned();
    let path_of = |it: &Delivery| {
        if it.is_placeless() { folder.clone() + &it.part.name } else { it.part.path.clone() }
    };
    // A delivery counts if its path fits today's glob, since that may have been spelled differently
    // at the time.
    let pattern = Pattern::new(plan.source.path().unwrap_or_default().trim_start_matches("./"))
        .unwrap_or_default();
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let mut gone = Vec::new();
    for it in history.deliveries.current_after(db, first)? {
        let has_rows = it.has_filled()
            && it.content.records() != Some(0)
            && history.counts(&it)
            && !history.is_emptied(&it);
        let path = path_of(&it);
        if has_rows
            && !present.contains(&it.since)
            && (it.glob == history.glob || pattern.matches_with(&path, options))
        {
            gone.push((it.since, path));
        }
    }
    for file in files {
        let Some(since) = since(file) else { continue };
        let later = gone.iter().find(|(other, path)| *other > since && *path > file.listed.path);
        file.later_gone = later.map(|(_, path)| path.clone());
    }
    Ok(())
}
