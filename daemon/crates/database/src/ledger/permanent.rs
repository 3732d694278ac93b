//! The tables that outlast runs. Each schema whose tables are loaded has its own, and every one that
//! can be read is consulted.

use crate::{Database, Dialect, MARK, OwnTypes, Presence, Subject, TableName};
use longshore_model::fault::{Cause, Fault, Result};

pub struct Permanent {
    /// What follows `longshore_` in its name.
    pub purpose: &'static str,
    pub columns: fn(OwnTypes) -> String,
    /// The statements that index it.
    pub indexes: fn(&dyn Dialect, &TableName) -> Vec<String>,
    /// The columns of each index, where those have to be made by the statement that makes the table.
    pub keys: &'static [&'static str],
    /// What a row is about.
    pub subject: Subject,
}

impl Permanent {
    pub fn name(&self) -> String {
        format!("longshore_{}", self.purpose)
    }

    pub(super) fn mark(&self) -> String {
        format!("{MARK}{}", self.purpose)
    }

    /// Each one that this connection can read, or the view that stands in for it.
    pub fn find(&self, db: &mut dyn Database) -> Result<Vec<TableName>> {
        db.tables_marked(&self.name(), &self.mark())
    }

    /// The one to write to in a schema, created if need be, and whether it was. Other setups must
    /// be kept out meanwhile.
    pub(crate) fn of_schema(
        &self,
        db: &mut dyn Database,
        schema: &str,
    ) -> Result<(TableName, bool)> {
        if let Some(table) = self.find(db)?.into_iter().find(|table| table.schema == schema) {
            return Ok((table, false));
        }
        let table = TableName { schema: schema.to_owned(), name: self.name() };
        match db.presence(&table)? {
            Presence::Absent => {
                let mut columns = (self.columns)(db.dialect().own_types());
                if db.dialect().capabilities().transactional_ddl {
                    db.create(&table, &columns, &self.mark())?;
                    return self.equip(db, &table).map(|()| (table, true));
                }
                // After a crash, nothing would go on to index a table that is there.
                columns.extend(self.keys.iter().map(|key| format!(", INDEX ({key})")));
                db.create(&table, &columns, &self.mark()).map(|()| (table, true))
            }
            Presence::Marked(found) if found == self.mark() => {
                Err(Fault::new(Cause::Permission, format!("{table} is closed to this role"))
                    .advise(
                        "Grant this role CREATE on the schema, and run any job once as the table's \
                     owner; or grant it SELECT, INSERT, UPDATE and DELETE on the table.",
                    ))
            }
            _ => Err(Fault::job(format!("{table} exists, and Longshore did not create it"))
                .advise("Rename it: Longshore needs that name for its record of loads.")),
        }
    }

    /// Indexes the table, and opens it to the other roles that load.
    pub(crate) fn equip(&self, db: &mut dyn Database, table: &TableName) -> Result<()> {
        (self.indexes)(db.dialect(), table).iter().try_for_each(|sql| db.script(sql))?;
        db.share(table, self.subject)
    }
}

/// The refusal of a row whose format is not known yet.
pub fn from_later_release(table: &TableName) -> Fault {
    Fault::job(format!("a later release has written to {table}"))
        .advise("Upgrade Longshore on this host.")
}
