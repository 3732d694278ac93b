//! The foreign keys of the target's tables, and the rows that break them.

use longshore_database::{Database, Table, TableName};
use longshore_job::Flavor;
use longshore_model::fault::Result;
use longshore_model::name::quote;

/// A row for each column of each key. One that names no columns of its parent means the primary key.
const SQLITE: &str = "
    SELECT k.id, parent.name, k.\"from\",
        coalesce(k.\"to\", (SELECT name FROM pragma_table_info(parent.name) WHERE pk = k.seq + 1))
    FROM pragma_foreign_key_list($1) k JOIN sqlite_schema parent ON parent.name = k.\"table\" COLLATE NOCASE
    ORDER BY k.id, k.seq";

/// The keys from and to partitions, each as one between their whole tables.
const OF_PARTITIONS: &str = "
    SELECT DISTINCT a.nspname::text, child.relname::text, b.nspname::text, parent.relname::text FROM pg_constraint
    JOIN pg_class child ON child.oid = coalesce(pg_partition_root(conrelid), conrelid)
    JOIN pg_class parent ON parent.oid = coalesce(pg_partition_root(confrelid), confrelid)
    JOIN pg_namespace a ON a.oid = child.relnamespace JOIN pg_namespace b ON b.oid = parent.relnamespace
    WHERE contype = 'f' AND (child.oid, parent.oid) <> (conrelid, confrelid)";

pub struct Reference {
    pub columns: Vec<String>,
    pub parent: TableName,
    pub parent_columns: Vec<String>,
}

impl Reference {
    /// Those of `table` whose parents can be looked into.
    pub fn all_of(db: &mut dyn Database, table: &Table) -> Result<Vec<Self>> {
        if db.dialect().flavor() != Flavor::Sqlite {
            let known = table.foreign_keys.iter().filter(|key| !key.parent_columns.is_empty());
            return Ok(Vec::from_iter(known.map(|key| Self {
                columns: key.columns.iter().map(|at| table.columns[*at].name.clone()).collect(),
                parent: key.parent.clone(),
                parent_columns: key.parent_columns.clone(),
            })));
        }
        let rows = db.query(SQLITE, &[table.name.name.as_str().into()])?;
        Ok(Vec::from_iter(rows.chunk_by(|a, b| a[0] == b[0]).map(|rows| Self {
            columns: rows.iter().map(|row| row[2].string()).collect(),
            parent: TableName { name: rows[0][1].string(), ..table.name.clone() },
            parent_columns: rows.iter().map(|row| row[3].string()).collect(),
        })))
    }

    /// `FROM … WHERE …`, for the rows `c` of its table that refer to no row.
    pub fn orphans(&self, table: &TableName) -> String {
        let values = Vec::from_iter(self.columns.iter().map(|name| format!("c.{}", quote(name))));
        format!("FROM {} c WHERE {}", table.sql(), self.is_broken_by(&values))
    }

    /// True if `values` are all there, and no row of the parent has them.
    pub fn is_broken_by(&self, values: &[String]) -> String {
        let whole = values.iter().map(|value| format!("{value} IS NOT NULL AND "));
        let pairs = self.parent_columns.iter().zip(values);
        let equal =
            Vec::from_iter(pairs.map(|(name, value)| format!("p.{} = {value}", quote(name))));
        let (whole, equal) = (String::from_iter(whole), equal.join(" AND "));
        format!("{whole}NOT EXISTS (SELECT 1 FROM {} p WHERE {equal})", self.parent.sql())
    }
}

/// For each of `tables`, the places of those among them that it refers to.
pub fn parents(db: &mut dyn Database, tables: &[&Table]) -> Result<Vec<Vec<usize>>> {
    let place = |name: &TableName| tables.iter().position(|it| it.name == *name);
    let own = |table: &&Table| {
        Vec::from_iter(table.foreign_keys.iter().filter_map(|key| place(&key.parent)))
    };
    let mut parents = Vec::from_iter(tables.iter().map(own));
    if db.dialect().flavor() == Flavor::Postgres {
        for row in db.query(OF_PARTITIONS, &[])? {
            let name =
                |at: usize| TableName { schema: row[at].string(), name: row[at + 1].string() };
            if let Some((child, parent)) = place(&name(0)).zip(place(&name(2))) {
                parents[child].push(parent);
            }
        }
    }
    Ok(parents)
}
