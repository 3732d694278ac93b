//! What Citus's catalog says of a table.

use crate::postgres::connection::Postgres;
use crate::{Datum, Session, Shards, TableName, literal};
use longshore_model::fault::Result;

/// `{table}` is a quoted name or an oid, as a literal. A table in no colocation group lies on the coordinator.
const SHARDS: &str = "
    WITH own AS (
        SELECT *, column_to_column_name(logicalrelid, partkey) AS placer FROM pg_catalog.pg_dist_partition
        WHERE logicalrelid = regclassin({table}::cstring)),
    attribute AS (
        SELECT attname, atttypid, attcollation, row_number() OVER (ORDER BY attnum) - 1 AS place
        FROM pg_attribute JOIN own ON attrelid = logicalrelid WHERE attnum > 0 AND NOT attisdropped)
    SELECT json_build_object(
        'column', place,
        'has_plain_type', coalesce(atttypid < 10000::oid, true),
        'is_replicated', repmodel = 't',
        'is_here', colocationid = 0 AND partmethod = 'n',
        'collations', ARRAY(
            SELECT json_build_array(place, collnamespace::regnamespace || '.' || quote_ident(collname))
            FROM attribute JOIN pg_collation ON oid = attcollation WHERE oid <> 100::oid ORDER BY place))::text
    FROM own LEFT JOIN attribute ON attname = placer";

/// For each shard of the table `$1`, whether it has a row that is older than its files.
const SURVIVORS: &str = "SELECT success::int, result FROM pg_catalog.run_command_on_shards($1::oid::regclass, $$
    SELECT EXISTS (SELECT FROM %1$s AS own, (SELECT age(xmin) FROM pg_class WHERE oid = %1$L::regclass) AS files (age)
        WHERE age(own.xmin) > files.age OR (age(own.xmin) = files.age AND EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = %1$L::regclass AND age(xmin) = files.age)))$$)";

impl Postgres {
    /// `spelled` is a quoted name or an oid.
    pub(in crate::postgres) fn shards_of(
        &mut self,
        name: &TableName,
        spelled: &str,
    ) -> Result<Option<Shards>> {
        if self.citus.is_none() {
            return Ok(None);
        }
        let rows = self.look_up(&SHARDS.replace("{table}", &literal(spelled)))?;
        rows.first().map(|row| row[0].json(name)).transpose()
    }

    /// That includes a table on the coordinator which has been added to the metadata.
    pub(in crate::postgres) fn is_known_to_citus(&mut self, table: &TableName) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_catalog.pg_dist_partition JOIN pg_class ON pg_class.oid = logicalrelid
            JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE nspname = $1::name AND relname = $2::name";
        let names = [table.schema.as_str().into(), table.name.as_str().into()];
        Ok(self.citus.is_some() && !self.query(sql, &names)?.is_empty())
    }

    /// For a table that has been given new files, whether its rows went along. `None` if it has no shards.
    pub(in crate::postgres) fn shards_keep_rows(&mut self, oid: &Datum) -> Result<Option<bool>> {
        let sql = "SELECT 1 FROM pg_catalog.pg_dist_partition WHERE logicalrelid = $1::oid";
        let oid = std::slice::from_ref(oid);
        if self.citus.is_none() || self.query(sql, oid)?.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.ask_nodes(SURVIVORS, oid)?.iter().any(|answer| answer == "t")))
    }
}
