//! Explicit values in a column that draws from a sequence would collide with its next defaults.

use super::lane::Lane;
use longshore_database::apply::{Layout, assigned};
use longshore_model::fault::Result;

/// Before the load `has_ended`, only columns with an index are looked at, since the others take a scan.
pub fn advance(lane: &mut Lane, layout: &Layout, has_ended: bool) -> Result<()> {
    for (target, table) in layout.targets.iter().enumerate() {
        for sequence in &table.sequences {
            let place = sequence.column;
            let mut rules = layout.rules_of(target).map(|(_, rule)| rule);
            let is_loaded =
                rules.any(|it| assigned(&it.values, place).or(assigned(&it.set, place)).is_some());
            if lane.plan.is_dry {
                let (table, column) = (&table.name, &table.columns[place].name);
                let draws =
                    !is_loaded && lane.progress.counts.inserted + lane.progress.counts.updated > 0;
                let note = format!(
                    "no rollback gives back the numbers that were drawn for {table}.{column}"
                );
                draws.then_some(note).into_iter().for_each(|note| lane.submission().note(note));
                continue;
            }
            if !is_loaded || !(has_ended || table.indexed.contains(&place)) {
                continue;
            }
            if let Err(fault) = lane.db.tentatively(|db| db.advance_sequence(table, sequence))? {
                let (table, column) = (&table.name, &table.columns[place].name);
                lane.submission()
                    .note(format!("warning: the sequence of {table}.{column} stays: {fault}"));
            }
        }
    }
    Ok(())
}
