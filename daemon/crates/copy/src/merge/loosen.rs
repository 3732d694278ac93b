//! Setting foreign keys aside for a while, where no order of the rows would satisfy them.

use longshore_database::{Database, Datum, Table};
use longshore_job::Flavor;
use longshore_model::fault::{Cause, Result};

/// For each key among the tables listed in `$1`: how to set it aside, and how to bring it back. With shards,
/// which `$2` tells of, no key can be made to wait, and each statement has to come alone.
const POSTGRES: &str = "
    WITH own AS (SELECT coalesce(relid, value::regclass) AS id
        FROM json_array_elements_text($1::json) LEFT JOIN pg_partition_tree(value::regclass) ON true)
    SELECT CASE WHEN waits THEN format('SET CONSTRAINTS %s.%I DEFERRED', connamespace::regnamespace, conname)
            ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) END,
        CASE WHEN NOT waits THEN format('ALTER TABLE %s ADD CONSTRAINT %I %s',
            conrelid::regclass, conname, pg_get_constraintdef(oid)) END,
        CASE WHEN NOT waits THEN format('COMMENT ON CONSTRAINT %I ON %s IS %L',
            conname, conrelid::regclass, obj_description(oid, 'pg_constraint')) END
    FROM pg_constraint, LATERAL (SELECT condeferrable AND confdeltype <> 'r' AND $2 = 0) AS can (waits)
    WHERE contype = 'f' AND conparentid = 0 AND conrelid IN (TABLE own) AND confrelid IN (TABLE own)";

const MSSQL: &str = "
    WITH own AS (SELECT OBJECT_ID(value) AS id FROM OPENJSON($1)),
    keys AS (SELECT 'ALTER TABLE ' + QUOTENAME(SCHEMA_NAME(schema_id)) + '.' + QUOTENAME(OBJECT_NAME(parent_object_id)) AS head,
        QUOTENAME(name) AS name, is_not_trusted FROM sys.foreign_keys
        WHERE is_disabled = 0 AND parent_object_id IN (SELECT id FROM own) AND referenced_object_id IN (SELECT id FROM own))
    SELECT head + ' NOCHECK CONSTRAINT ' + name,
        head + CASE WHEN is_not_trusted = 1 THEN '' ELSE ' WITH CHECK' END + ' CHECK CONSTRAINT ' + name FROM keys";

/// Keys that are set aside.
pub struct Loosened(Vec<String>);

impl Loosened {
    /// Sets aside at least the keys among `tables`, in the open transaction.
    pub fn among(db: &mut dyn Database, tables: &[&Table]) -> Result<Self> {
        let names = serde_json::json!(Vec::from_iter(tables.iter().map(|it| it.name.sql())));
        let pair =
            |loosen: &str, tighten: &str| vec![(loosen.to_owned(), vec![tighten.to_owned()])];
        let flavor = db.dialect().flavor();
        let has_shards = u64::from(tables.iter().any(|it| it.shards.is_some()));
        let mut ask = |sql, params: &[Datum]| {
            let pair =
                |row: &Vec<Datum>| (row[0].string(), row[1..].iter().map(Datum::string).collect());
            db.query(sql, params).map(|rows| Vec::from_iter(rows.iter().map(pair)))
        };
        let pairs = match flavor {
            Flavor::Sqlite => {
                pair("PRAGMA defer_foreign_keys = ON", "PRAGMA defer_foreign_keys = OFF")
            }
            Flavor::Mysql => pair("SET foreign_key_checks = 0", "SET foreign_key_checks = 1"),
            Flavor::Postgres => [
                pair("SET CONSTRAINTS ALL IMMEDIATE", "SET CONSTRAINTS ALL IMMEDIATE"),
                ask(POSTGRES, &[names.into(), has_shards.into()])?,
            ]
            .concat(),
            Flavor::Mssql => ask(MSSQL, &[names.into()])?,
        };
        for (loosen, _) in &pairs {
            db.script(loosen).map_err(|fault| match fault.cause {
                Cause::Permission => fault.within("setting aside a foreign key that is part of a cycle").advise(
                    "Run the copy as the tables' owner. In PostgreSQL, making those keys DEFERRABLE will do too.",
                ),
                _ => fault,
            })?;
        }
        db.defer(true);
        Ok(Self(
            pairs
                .into_iter()
                .flat_map(|(_, tighten)| tighten)
                .filter(|it| !it.is_empty())
                .collect(),
        ))
    }

    /// SQLite and MySQL do not look at what has happened meanwhile.
    pub fn tighten(self, db: &mut dyn Database) -> Result<()> {
        db.defer(false);
        self.0.iter().try_for_each(|sql| db.script(sql))
    }
}

/// Has a connection with no open transaction check foreign keys, or not. It is for the databases whose
/// new tables get their keys with no way to say that the old rows may break them.
pub fn check_foreign_keys(db: &mut dyn Database, on: bool) -> Result<()> {
    match db.dialect().flavor() {
        Flavor::Sqlite => db.script(&format!("PRAGMA foreign_keys = {}", u8::from(on))),
        Flavor::Mysql => db.script(&format!("SET foreign_key_checks = {}", u8::from(on))),
        Flavor::Postgres | Flavor::Mssql => Ok(()),
    }
}
