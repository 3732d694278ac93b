//! Taking all the tables through a mode: old rows go children first, and new ones come parents first.

use super::loosen::Loosened;
use super::order::groups;
use super::references::Reference;
use super::staged::Staged;
use super::watch::Watch;
use longshore_database::apply::{Reason, Rollbacks, try_set};
use longshore_database::{Database, Table, TableName};
use longshore_job::{CopyMode, Limit};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Counts, Reject};
use longshore_model::text::{counted, grouped};
use std::collections::BTreeMap;

/// A row that is refused in a cycle takes its children with it, one generation at each try.
const MOST_TRIES: usize = 50;

/// The way on where no order of changes keeps a unique key whole.
pub const TRADES: &str =
    "If rows have traded unique values, --mode replace --from-start applies that.";

type Record<'a> = dyn Fn(&mut dyn Database, &[Reject]) -> Result<()> + 'a;

pub struct Merge<'a> {
    pub tables: Vec<Staged<'a>>,
    /// For each table, [those that it refers to](super::parents).
    pub parents: Vec<Vec<usize>>,
    pub mode: CopyMode,
    pub max_deleted: Option<Limit>,
    pub rollbacks: &'a Rollbacks,
    /// Writes rejects down. It is called for every range, and may end the merge.
    pub record: &'a Record<'a>,
}

#[derive(Default)]
pub struct Merged {
    /// For each table.
    pub counts: Vec<Counts>,
    /// The rows that went to make way for new ones.
    pub removed: u64,
    pub notes: Vec<String>,
    pub problems: Vec<String>,
}

impl Merge<'_> {
    /// Refuses to empty a table whose rows would take those of a table outside the copy with them.
    pub fn check(tables: &[(&Table, bool)]) -> Result<()> {
        for (table, _) in tables.iter().filter(|(_, is_emptied)| *is_emptied) {
            let is_inside = |name: &TableName| tables.iter().any(|it| it.0.name == *name);
            if let Some(other) =
                table.referrers.iter().find(|it| it.follows_deletes && !is_inside(&it.table))
            {
                let why = format!(
                    "emptying {} would change {}, which is not copied",
                    table.name, other.table
                );
                return Err(
                    Fault::job(why).advise("Copy that table too, or use --mode sync, which deletes only the rows that are gone.")
                );
            }
        }
        Ok(())
    }

    pub fn run(&self, db: &mut dyn Database) -> Result<Merged> {
        let mut merged =
            Merged { counts: vec![Counts::default(); self.tables.len()], ..Merged::default() };
        let groups = groups(&self.parents);
        for staged in &self.tables {
            db.pin(&staged.pairing.table().name, true)?;
            db.seal(staged.work)?;
        }
        let deletes = self.weigh(db, &mut merged)?;

        let mut put_off = Vec::new();
        for group in groups.iter().rev() {
            let group: Vec<_> = group.iter().copied().filter(|at| deletes[*at]).collect();
            let (synced, emptied): (Vec<_>, Vec<_>) =
                group.iter().partition(|at| self.tables[**at].is_compared());
            merged.removed += self.delete(db, &emptied)?.iter().sum::<u64>();
            // Deleting first frees unique values for other rows. But a cascade would take rows that are
            // about to get another parent.
            let cascades =
                |at: &usize| self.table(*at).referrers.iter().any(|it| it.follows_deletes);
            let early = !synced.iter().any(cascades) && !self.is_cycle(&synced);
            match early.then(|| try_set(db, |db| self.delete(db, &synced))).transpose()?.flatten() {
                Some(rows) => {
                    synced.iter().zip(rows).for_each(|(at, rows)| merged.counts[*at].deleted = rows)
                }
                None => put_off.push(synced),
            }
        }
        for group in &groups {
            for (at, counts) in group.iter().zip(self.fill(db, group)?) {
                merged.counts[*at] = merged.counts[*at] + counts;
            }
        }
        for group in put_off {
            group
                .iter()
                .zip(self.delete(db, &group)?)
                .for_each(|(at, rows)| merged.counts[*at].deleted = rows);
        }
        for table in (0..self.tables.len()).map(|at| self.table(at)) {
            for sequence in &table.sequences {
                if let Err(fault) = db.tentatively(|db| db.advance_sequence(table, sequence))? {
                    let (table, column) = (&table.name, &table.columns[sequence.column].name);
                    merged.problems.push(format!(
                        "the counter of {table}.{column} lags behind its rows: {fault}"
                    ));
                }
            }
        }
        Ok(merged)
    }

    fn table(&self, at: usize) -> &Table {
        self.tables[at].pairing.table()
    }

    fn is_cycle(&self, group: &[usize]) -> bool {
        group.iter().any(|at| self.parents[*at].iter().any(|parent| group.contains(parent)))
    }

    /// Says which tables lose rows, and fails if one would lose too many.
    fn weigh(&self, db: &mut dyn Database, merged: &mut Merged) -> Result<Vec<bool>> {
        let mut weigh = |staged: &Staged| {
            let name = &staged.pairing.table().name;
            if !matches!(self.mode, CopyMode::Replace | CopyMode::Sync) || db.is_empty(name)? {
                return Ok(false);
            }
            let had = db.value(&format!("SELECT count(*) FROM {}", name.sql()), &[])?.number();
            let lost = match staged.is_compared() {
                true if staged.pieces.iter().any(|piece| piece.rejected > 0) => {
                    merged.notes.push(format!("warning: sync deleted nothing from {name}, since some of its rows were rejected"));
                    return Ok(false);
                }
                true => staged.comparison().count_missing(db)?,
                false => had.saturating_sub(staged.rows()),
            };
            let limit = self.max_deleted.unwrap_or(Limit::of_deletes(had));
            if !limit.allows(lost, had) {
                let (lost, had) = (grouped(lost), counted(had, "row"));
                let why = format!(
                    "{name} would lose {lost} of its {had}, which is past its max_deleted of {limit}"
                );
                return Err(Fault::new(Cause::MaxDeleted, why).advise(
                    "The tables are as they were. If the source is right, run the copy again with a higher --max-deleted.",
                ));
            }
            Ok(lost > 0 || !staged.is_compared())
        };
        self.tables.iter().map(&mut weigh).collect()
    }

    /// Deletes the rows that are to go from each table of a group, and counts them.
    fn delete(&self, db: &mut dyn Database, group: &[usize]) -> Result<Vec<u64>> {
        let delete = |db: &mut dyn Database| {
            let one = |at: &usize| {
                let (staged, name) = (&self.tables[*at], &self.table(*at).name);
                let deleted = match staged.is_compared() {
                    true => staged.comparison().delete_missing(db),
                    false => db.execute(&format!("DELETE FROM {}", name.sql()), &[]),
                };
                deleted.map_err(|fault| match fault.cause {
                    Cause::Row => fault.within(format!("deleting from {name}")).advise(format!(
                        "If the rows that refer to those are not copied, change them or copy their table too. {TRADES}"
                    )),
                    _ => fault.within(format!("deleting from {name}")),
                })
            };
            group.iter().map(one).collect::<Result<Vec<_>>>()
        };
        let (tables, is_cycle) =
            (Vec::from_iter(group.iter().map(|at| self.table(*at))), self.is_cycle(group));
        let watch = Watch::begin(db, &tables, is_cycle)?;
        let loosened = is_cycle.then(|| Loosened::among(db, &tables)).transpose()?;
        let deleted = delete(db)?;
        watch.check(db)?;
        loosened.map_or(Ok(()), |it| it.tighten(db)).map(|()| deleted)
    }

    /// Applies a group's rows. In a cycle, the rows that turn out to have no parent are taken back.
    fn fill(&self, db: &mut dyn Database, group: &[usize]) -> Result<Vec<Counts>> {
        let mut barred = vec![BTreeMap::<u64, Reason>::new(); group.len()];
        let apply = |db: &mut dyn Database, barred: &[BTreeMap<u64, Reason>]| {
            let one = |(at, barred): (&usize, &BTreeMap<u64, Reason>)| {
                let mut total = Counts::default();
                self.tables[*at].apply(
                    db,
                    self.rollbacks,
                    &Vec::from_iter(barred.clone()),
                    &mut |db, counts, rejects| {
                        total = total + counts;
                        (self.record)(db, rejects)
                    },
                )?;
                Ok(total)
            };
            group.iter().zip(barred).map(one).collect::<Result<Vec<_>>>()
        };
        if !self.is_cycle(group) {
            return apply(db, &barred);
        }
        let tables: Vec<_> = group.iter().map(|at| self.table(*at)).collect();
        let (loosened, again) = (Loosened::among(db, &tables)?, db.dialect().savepoint());
        let rename = |sql: &str| sql.replace("longshore_try", "longshore_cycle");
        for _ in 0..MOST_TRIES {
            db.script(&rename(again.set))?;
            let (counts, mut is_whole) = (apply(db, &barred)?, true);
            for (at, barred) in group.iter().zip(&mut barred) {
                for key in &Reference::all_of(db, self.table(*at))? {
                    let found = self.tables[*at].orphans(db, key)?;
                    is_whole &= found.is_empty();
                    barred.extend(found);
                }
            }
            if is_whole {
                again.keep.into_iter().try_for_each(|keep| db.script(&rename(keep)))?;
                return loosened.tighten(db).map(|()| counts);
            }
            db.script(&rename(again.undo))?;
        }
        let why = format!(
            "rows of {} lead, over more than {MOST_TRIES} steps, to a row that is not there",
            tables[0].name
        );
        Err(Fault::new(Cause::Row, why)
            .advise("Mend that row in the source, then run the copy again."))
    }
}
