//! What a database says of the tables and columns that one statement names.

use longshore_database::{Column, Database, Table};
use longshore_job::{Flavor, Side, Statement};
use longshore_model::fault::Result;
use longshore_model::name::SqlName;

/// The tables of one statement. They are described when they are first asked for.
pub struct Catalog<'a> {
    db: &'a mut dyn Database,
    pub statement: &'a Statement<'a>,
    pub flavor: Flavor,
    tables: Option<Vec<(SqlName, Table)>>,
}

impl<'a> Catalog<'a> {
    pub fn new(db: &'a mut dyn Database, statement: &'a Statement<'a>, flavor: Flavor) -> Self {
        Self { db, statement, flavor, tables: None }
    }

    pub fn tables(&mut self) -> Result<&[(SqlName, Table)]> {
        if self.tables.is_none() {
            let mut tables = Vec::<(SqlName, Table)>::new();
            for name in self.statement.tables() {
                if tables.iter().all(|(known, _)| *known != name) {
                    let table = self.db.find(&name)?.and_then(|it| self.db.describe(&it).ok());
                    tables.extend(table.map(|it| (name, it)));
                }
            }
            self.tables = Some(tables);
        }
        Ok(self.tables.as_deref().unwrap_or_default())
    }

    /// Each side with the columns that it may be. An alias gives way to what it stands for.
    pub fn resolve<'s>(&mut self, sides: &'s [Side]) -> Result<Vec<(&'s Side, Vec<Column>)>> {
        let mut resolved = Vec::new();
        for side in sides {
            let Side::Column { name, tables: own, aliased } = side else {
                resolved.push((side, Vec::new()));
                continue;
            };
            let tables = self.tables()?;
            let among = |is_meant: &dyn Fn(&SqlName) -> bool| {
                let columns =
                    tables.iter().filter(|it| is_meant(&it.0)).flat_map(|it| &it.1.columns);
                Vec::from_iter(columns.filter(|it| it.name.to_lowercase() == *name).cloned())
            };
            match among(&|it| own.contains(it)) {
                columns if !columns.is_empty() => resolved.push((side, columns)),
                _ if aliased.is_empty() => resolved.push((side, among(&|_| true))),
                _ => resolved.extend(self.resolve(aliased)?),
            }
        }
        Ok(resolved)
    }
}
