//! Seeing to it that deleting a table's rows does no harm to the rows that refer to them.

use super::references::Reference;
use longshore_database::{Database, Table, TableName};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;

pub struct Watch(Vec<Count>);

/// A count that may not rise if it is of rows with no parent, and else may not fall.
struct Count {
    child: TableName,
    parent: TableName,
    sql: String,
    is_of_orphans: bool,
    before: u64,
}

impl Watch {
    /// With `is_loose`, foreign keys will not be checked, so the rows with no parent are counted too.
    pub fn begin(db: &mut dyn Database, parents: &[&Table], is_loose: bool) -> Result<Self> {
        let mut counts = Vec::new();
        for (parent, referrer) in
            parents.iter().flat_map(|it| it.referrers.iter().map(move |other| (it, other)))
        {
            let follows =
                referrer.follows_deletes && !parents.iter().any(|it| it.name == referrer.table);
            if !follows && !is_loose {
                continue;
            }
            db.pin(&referrer.table, true)?;
            let child = db.describe(&referrer.table)?;
            for key in Reference::all_of(db, &child)?.iter().filter(|it| it.parent == parent.name) {
                let whole = Vec::from_iter(
                    key.columns.iter().map(|name| format!("{} IS NOT NULL", quote(name))),
                );
                let referring = follows
                    .then(|| format!("FROM {} WHERE {}", child.name.sql(), whole.join(" AND ")));
                let orphans = is_loose.then(|| key.orphans(&child.name));
                for (from, is_of_orphans) in [(referring, false), (orphans, true)] {
                    let Some(from) = from else { continue };
                    let sql = format!("SELECT count(*) {from}");
                    let before = db.value(&sql, &[])?.number();
                    counts.push(Count {
                        child: child.name.clone(),
                        parent: parent.name.clone(),
                        sql,
                        is_of_orphans,
                        before,
                    });
                }
            }
        }
        Ok(Self(counts))
    }

    pub fn check(self, db: &mut dyn Database) -> Result<()> {
        for Count { child, parent, sql, is_of_orphans, before } in self.0 {
            let now = db.value(&sql, &[])?.number();
            if now != before && (now > before) == is_of_orphans {
                let why = format!(
                    "rows of {child} that are to stay refer to rows of {parent} that would be deleted"
                );
                return Err(Fault::new(Cause::Row, why).advise(
                    "The tables are as they were. Bring that table up to date first, or copy it too; then run the copy again.",
                ));
            }
        }
        Ok(())
    }
}
