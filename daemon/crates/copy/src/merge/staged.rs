//! Applying one table's staged rows, as a load does.

use super::references::Reference;
use crate::pairing::Pairing;
use crate::piece::Piece;
use crate::refusals;
use longshore_database::apply::{
    Applier, Comparison, Outcome, RECORD, Reason, Refusal, Rollbacks, Selection, column_named,
    drop_scratch,
};
use longshore_database::{Database, TableName};
use longshore_model::fault::Result;
use longshore_model::state::{Counts, Reject};

/// The most records that one statement takes.
const RANGE: u64 = 50_000;
/// How often the changes that were refused are tried again, while that takes some of them.
const MOST_TRIES: u32 = 20;

pub struct Staged<'a> {
    pub pairing: &'a Pairing,
    pub work: &'a TableName,
    pub pieces: &'a [Piece],
}

/// Hears of each range's outcome, and of its rejects.
pub type Tell<'a> = dyn FnMut(&mut dyn Database, Counts, &[Reject]) -> Result<()> + 'a;

impl Staged<'_> {
    /// Whether its rows are found by their key, and not only added.
    pub fn is_compared(&self) -> bool {
        self.pairing.layout.rules[0].syncs
    }

    /// How many rows the source has.
    pub fn rows(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.copied.rows).sum()
    }

    pub fn comparison(&self) -> Comparison<'_> {
        let last = self.pieces.iter().map(|piece| piece.record(piece.copied.rows)).max();
        Comparison::new(&self.pairing.layout, self.work, last.unwrap_or(0).max(1))
    }

    fn ranges(&self) -> impl Iterator<Item = Selection> {
        self.pieces.iter().flat_map(|piece| {
            let (rows, starts) =
                (piece.copied.rows, (0..piece.copied.rows).step_by(RANGE as usize));
            starts.map(move |done| {
                Selection::range(piece.record(done + 1), piece.record(rows.min(done + RANGE)))
            })
        })
    }

    /// `barred` are records that are refused without being tried.
    pub fn apply(
        &self,
        db: &mut dyn Database,
        rollbacks: &Rollbacks,
        barred: &[(u64, Reason)],
        tell: &mut Tell,
    ) -> Result<()> {
        let (layout, comparison, schema) =
            (&self.pairing.layout, self.comparison(), &self.work.schema);
        let mut end = |db: &mut dyn Database, outcome: &Outcome| {
            let mut counts = Counts::default();
            outcome.add_to(&mut counts);
            let rejects = refusals::rejects(db, self.pairing, self.work, &outcome.refusals)?;
            tell(db, counts, &rejects)
        };
        for barred in barred.chunks(1000) {
            let mut outcome = Outcome::new(layout);
            outcome.refusals.extend(barred.iter().cloned().map(|(record, reason)| Refusal {
                record,
                rule: 0,
                reason,
            }));
            end(db, &outcome)?;
            comparison.set_aside(db, barred.iter().map(|it| it.0).collect())?;
        }
        let mut picked = None;
        if self.is_compared() {
            // The target may take two of the source's keys for one.
            for ground in comparison.grounds(db)? {
                let Some(list) = comparison.list(db, &ground, schema)? else { continue };
                for range in self.ranges() {
                    let (outcome, records) = comparison.listed(db, (&ground, &list), &range)?;
                    end(db, &outcome)?;
                    comparison.set_aside(db, records)?;
                }
                drop_scratch(db, &list)?;
            }
            if !db.is_empty(&self.pairing.table().name)? {
                let (scratch, untaken) = comparison.pick_changes(db, schema)?;
                let mut outcome = Outcome::new(layout);
                (picked, outcome.untaken) = (Some(scratch), untaken);
                end(db, &outcome)?;
            }
        }
        let mut applier = Applier::new(layout, rollbacks.clone());
        let (from, mut refused) = (picked.as_ref().unwrap_or(self.work), Vec::new());
        for range in self.ranges() {
            let mut outcome = applier.apply(db, &[from], &range)?;
            if picked.is_some() && refused.len() < RANGE as usize {
                refused.append(&mut outcome.refusals);
            }
            end(db, &outcome)?;
        }
        // A row may want a unique value that a later row has given up since.
        for tries in 1.. {
            let (before, mut outcome) = (refused.len(), Outcome::new(layout));
            for some in refused.chunks(1000) {
                outcome.add(applier.apply(
                    db,
                    &[from],
                    &Selection::of(some.iter().map(|it| it.record).collect()),
                )?);
            }
            let goes_on = outcome.refusals.len() < before && tries < MOST_TRIES;
            refused = if goes_on { std::mem::take(&mut outcome.refusals) } else { Vec::new() };
            end(db, &outcome)?;
            if !goes_on {
                break;
            }
        }
        picked.iter().try_for_each(|scratch| drop_scratch(db, scratch))
    }

    /// The records whose parent under `key` is not in the target.
    pub(super) fn orphans(
        &self,
        db: &mut dyn Database,
        key: &Reference,
    ) -> Result<Vec<(u64, Reason)>> {
        let (pairing, layout) = (self.pairing, &self.pairing.layout);
        let value = |name: &String| {
            let column = column_named(pairing.table(), name)?;
            let slot = &layout.slots[pairing.places.iter().position(|pair| pair.1 == column)?];
            Some(layout.dialect.unstaged(&format!("c.{}", slot.column), &slot.ty))
        };
        let Some(values) = key.columns.iter().map(value).collect::<Option<Vec<_>>>() else {
            return Ok(Vec::new());
        };
        let lacks = key.is_broken_by(&values);
        let sql = format!(
            "SELECT c.{RECORD} FROM {} c WHERE c.{RECORD} > 0 AND {lacks}",
            self.work.sql()
        );
        let message = format!("it refers to a row of {} that is not there", key.parent);
        let reason =
            Reason { code: "foreign_key".into(), column: Some(key.columns.join(", ")), message };
        Ok(db.query(&sql, &[])?.iter().map(|row| (row[0].number(), reason.clone())).collect())
    }
}
