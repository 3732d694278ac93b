//! Finding the files that would have to follow a changed one, and are there no more.

use super::item::Item;
use super::scope::Scope;
use glob::{MatchOptions, Pattern};
use longshore_database::Database;
use longshore_database::delivery::Delivery;
use longshore_job::Plan;
use longshore_model::fault::Result;
use longshore_model::state::Likeness;
use std::collections::HashSet;

/// Sets `later_gone` where a file of the glob was loaded after the item's, and sorts after it.
pub fn find_later(
    db: &mut dyn Database,
    plan: &Plan,
    scope: &Scope,
    items: &mut [Item],
) -> Result<()> {
    let since = |item: &Item| {
        let has_changed = matches!(item.likeness, Likeness::Corrected | Likeness::Replaced);
        item.previous.as_ref().filter(|it| has_changed && it.number > 0).map(|it| it.since)
    };
    let Some(first) = items.iter().filter_map(since).min() else { return Ok(()) };
    let known = items.iter().flat_map(|item| {
        item.previous.iter().chain(item.like.iter().filter(|_| item.is_unchanged()))
    });
    let present: HashSet<_> = known.map(|it| it.since).collect();
    let listed = &items[0].listed;
    let folder = listed.path.strip_suffix(&listed.name).unwrap_or_default().to_owned();
    let path_of = |it: &Delivery| {
        if it.is_placeless() { folder.clone() + &it.part.name } else { it.part.path.clone() }
    };
    // The glob may have been spelled otherwise at the time.
    let pattern = Pattern::new(plan.source.path().unwrap_or_default().trim_start_matches("./"))
        .unwrap_or_default();
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let mut gone = Vec::new();
    for it in scope.deliveries.current_after(db, first)? {
        let has_rows = it.has_filled()
            && it.content.records() != Some(0)
            && scope.counts(&it)
            && !scope.is_emptied(&it);
        let path = path_of(&it);
        if has_rows
            && !present.contains(&it.since)
            && (it.glob == scope.glob || pattern.matches_with(&path, options))
        {
            gone.push((it.since, path));
        }
    }
    for item in items {
        let Some(since) = since(item) else { continue };
        let later = gone.iter().find(|(other, path)| *other > since && *path > item.listed.path);
        item.later_gone = later.map(|(_, path)| path.clone());
    }
    Ok(())
}
