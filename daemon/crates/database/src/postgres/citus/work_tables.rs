//! Work tables and scratch tables that are colocated with their target.

use crate::postgres::connection::Postgres;
use crate::postgres::encode::ENCODING;
use crate::rules::{PLACE, Placement};
use crate::{Datum, Session, TableName, joined, literal};
use longshore_model::fault::Result;
use longshore_model::text::digest;
use std::collections::BTreeSet;

/// The roles that a worker's own default privileges would let into a new table.
const DEFAULT_READERS: &str =
    "SELECT success::int, result FROM pg_catalog.run_command_on_workers($$
    SELECT to_json(ARRAY(
        SELECT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_default_acl, aclexplode(defaclacl)
        WHERE defaclobjtype = 'r' AND defaclrole::regrole::text = quote_ident(current_user)
            AND grantee <> defaclrole))$$)";

/// Fills in a work table's place while its rows are copied.
pub struct Placer {
    pub name: String,
    slot: usize,
    /// A stray's place: zero or nothing, in the binary form of the column's type.
    filler: Vec<u8>,
}

impl Placer {
    pub fn write(&self, row: &[u8], out: &mut Vec<u8>) {
        let value = (ENCODING.bytes)(row, self.slot).unwrap_or(&self.filler);
        out.extend_from_slice(&(value.len() as u32).to_be_bytes());
        out.extend_from_slice(value);
    }
}

impl Postgres {
    pub(in crate::postgres) fn distribute(
        &mut self,
        table: &TableName,
        placement: &Placement,
    ) -> Result<()> {
        let table = Datum::from(table.sql());
        if placement.is_replicated {
            return self.execute("SELECT create_reference_table($1::regclass)", &[table]).map(drop);
        }
        let sql = "SELECT create_distributed_table($1::regclass, $2, colocate_with => $3)";
        self.execute(sql, &[table, place_name(placement), placement.target.sql().into()]).map(drop)
    }

    /// A shard is a new table on its worker, so it gets that worker's default privileges.
    pub(in crate::postgres) fn close_shards(&mut self, table: &TableName) -> Result<()> {
        let mut readers = BTreeSet::new();
        for answer in self.ask_nodes(DEFAULT_READERS, &[])? {
            readers.extend(Datum::from(answer).json::<Vec<String>>(table)?);
        }
        if readers.is_empty() {
            return Ok(());
        }
        self.script(&format!("REVOKE ALL ON {} FROM {}", table.sql(), joined(readers, ", ")))
    }

    pub(in crate::postgres) fn is_colocated(
        &mut self,
        work: &TableName,
        placement: &Placement,
    ) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_catalog.pg_dist_partition AS work
            JOIN pg_catalog.pg_dist_partition AS target USING (colocationid)
            WHERE work.logicalrelid = $1::regclass AND target.logicalrelid = $3::regclass
                AND column_to_column_name(work.logicalrelid, work.partkey) IS NOT DISTINCT FROM $2";
        let params = [work.sql().into(), place_name(placement), placement.target.sql().into()];
        Ok(!self.query(sql, &params)?.is_empty())
    }

    /// `None` for a table with no place that repeats a slot.
    pub(in crate::postgres) fn placer(&mut self, table: &TableName) -> Result<Option<Placer>> {
        if self.citus.is_none() {
            return Ok(None);
        }
        let rows = self.look_up(&format!(
            "SELECT attname::text, CASE WHEN atttypid = 'numeric'::regtype THEN 8 ELSE greatest(attlen, 0) END
            FROM pg_attribute WHERE attrelid = to_regclass({}) AND starts_with(attname, '{PLACE}')",
            literal(&table.sql())
        ))?;
        Ok(rows.first().and_then(|row| {
            let (name, filler) = (row[0].string(), vec![0; row[1].number() as usize]);
            Some(Placer { slot: name.strip_prefix(PLACE)?.parse().ok()?, name, filler })
        }))
    }

    pub(in crate::postgres) fn note_home(&mut self, schema: &str) {
        self.citus.iter_mut().for_each(|citus| citus.home = schema.to_owned());
    }

    /// A temporary table can have no shards. This one is never committed, so nobody else sees it.
    pub(in crate::postgres) fn scratch_shards(
        &mut self,
        columns: &str,
        placement: &Placement,
    ) -> Result<TableName> {
        let process = self.wire.locks.as_ref().map_or(0, |watch| watch.pid);
        let shape = digest(&format!("{columns} {}", placement.target.sql()));
        let citus = self.citus.get_or_insert_default();
        let name = format!("longshore_pack_{process}_{shape:.8}");
        let table = TableName { schema: citus.home.clone(), name };
        if !citus.scratch.contains(&table) {
            citus.scratch.push(table.clone());
        }
        if self.value("SELECT to_regclass($1)::text", &[table.sql().into()])? != Datum::Null {
            return self.script(&format!("TRUNCATE {}", table.sql())).map(|()| table);
        }
        self.script(&format!("CREATE UNLOGGED TABLE {} ({columns})", table.sql()))?;
        self.distribute(&table, placement).map(|()| table)
    }

    pub(in crate::postgres) fn drop_scratch_shards(&mut self) -> Result<()> {
        let tables = self.citus.as_mut().map(|citus| std::mem::take(&mut citus.scratch));
        let mut tables = tables.iter().flatten();
        tables.try_for_each(|table| self.script(&format!("DROP TABLE IF EXISTS {}", table.sql())))
    }
}

fn place_name(placement: &Placement) -> Datum {
    placement.place.as_ref().map_or(Datum::Null, |place| place.name.as_str().into())
}
