//! Binary COPY, and the tables that it fills.

use super::connection::Postgres;
use super::{checked, encode};
use crate::rules::{Placement, RECORD};
use crate::{BulkPath, Extent, Marks, Presence, Rows, Session, TableName, Type};
use bytes::Bytes;
use futures_util::SinkExt;
use longshore_model::fault::{Cause, Result};

/// COPY data goes out in messages of about this size, so that the server works while more is sent.
const MESSAGE: usize = 64 << 10;

impl BulkPath for Postgres {
    fn copy(
        &mut self,
        table: &TableName,
        columns: &[String],
        rows: &Rows,
        extent: Extent,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let placer = if matches!(extent, Extent::Whole) { self.placer(table)? } else { None };
        let columns =
            Vec::from_iter(placer.iter().map(|it| &*it.name).chain(columns.iter().map(|it| &**it)));
        let sql =
            format!("COPY {} ({}) FROM STDIN (FORMAT binary)", table.sql(), columns.join(", "));
        let width = (columns.len() as u16).to_be_bytes();
        let statement = self.look_ups.prepare(&mut self.wire, &sql)?;
        self.wire.call(async |client| {
            let mut sink = std::pin::pin!(client.copy_in(&statement).await?);
            let mut message = encode::HEADER.to_vec();
            for row in rows.iter(extent) {
                if message.len() + row.len() > MESSAGE {
                    let full =
                        std::mem::replace(&mut message, Vec::with_capacity(MESSAGE + width.len()));
                    sink.send(Bytes::from(full)).await?;
                }
                message.extend_from_slice(&width);
                placer.iter().for_each(|placer| placer.write(row, &mut message));
                // The driver would keep room for the longest message for as long as the connection lasts.
                let mut rest = row;
                while let Some(start) = rest.split_off(..MESSAGE) {
                    message.extend_from_slice(start);
                    sink.send(Bytes::from(std::mem::take(&mut message))).await?;
                }
                message.extend_from_slice(rest);
            }
            message.extend_from_slice(encode::TRAILER);
            sink.send(Bytes::from(message)).await?;
            sink.finish().await.map(drop)
        })
    }

    /// A stand-in is never committed, so nobody sees it, and unlogged, so it is never published.
    fn scratch(&mut self, columns: &str, schema: &str) -> Result<TableName> {
        self.note_home(schema);
        let sql =
            "SELECT has_database_privilege(current_database(), 'TEMP')::int, pg_backend_pid()";
        let (dialect, answer) = (self.dialect(), self.query(sql, &[])?.concat());
        if answer[0].number() == 1 {
            return self.script(&dialect.empty_scratch(columns)).map(|()| dialect.scratch_table());
        }
        let name = format!("longshore_pack_{}", answer[1].number());
        // Each table that a transaction makes holds locks until it ends.
        if let Some(table) = self.stand_in.clone() {
            let emptied = format!("TRUNCATE {}", table.sql());
            if self.presence(&table)? != Presence::Absent {
                return self.script(&emptied).map(|()| table);
            }
        }
        let table = self.stand_in.insert(TableName { schema: schema.to_owned(), name }).clone();
        // Inside a transaction, BEGIN does nothing.
        self.script(&format!(
            "BEGIN; DROP TABLE IF EXISTS {0}; CREATE UNLOGGED TABLE {0} ({columns}); \
             CREATE INDEX ON {0} USING brin ({RECORD})",
            table.sql()
        ))?;
        Ok(table)
    }

    /// The server gives this statement to several workers, as it does no INSERT. Their hash table is in
    /// shared memory, of which a container often has too little. The role may also lack temporary tables.
    fn scratch_as(&mut self, query: &str) -> Result<Option<u64>> {
        let table = self.dialect().scratch_table().sql();
        self.script("SAVEPOINT longshore_workers; SET LOCAL enable_parallel_hash = on")?;
        match self.execute(&format!("CREATE TABLE {table} AS {query}"), &[]) {
            Ok(rows) => {
                let index = format!("CREATE INDEX ON {table} USING brin ({RECORD})");
                self.script(&format!(
                    "{index}; SET LOCAL enable_parallel_hash = off; RELEASE longshore_workers"
                ))
                .map(|()| Some(rows))
            }
            Err(fault) => {
                match self.script("ROLLBACK TO longshore_workers; RELEASE longshore_workers") {
                    Ok(())
                        if matches!(
                            fault.cause,
                            Cause::DiskFull | Cause::Permission | Cause::Database
                        ) =>
                    {
                        Ok(None)
                    }
                    _ => Err(fault),
                }
            }
        }
    }

    fn lay_beside(&mut self, work: &TableName, placement: &Placement) -> Result<()> {
        self.distribute(work, placement)?;
        self.close_shards(work)
    }

    fn lies_beside(&mut self, work: &TableName, placement: &Placement) -> Result<bool> {
        self.is_colocated(work, placement)
    }

    fn scratch_beside(&mut self, columns: &str, placement: &Placement) -> Result<TableName> {
        self.scratch_shards(columns, placement)
    }

    /// One loader's records lie in order, so a block-range index serves, at a fraction of a B-tree's cost.
    fn seal(&mut self, work: &TableName) -> Result<()> {
        self.note_home(&work.schema);
        let summarise =
            "SELECT CASE amname WHEN 'brin' THEN brin_summarize_new_values(indexrelid) END
            FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
            WHERE indrelid = $1::regclass AND pg_get_indexdef(indexrelid, 1, false) = $2";
        if !self.query(summarise, &[work.sql().as_str().into(), RECORD.into()])?.is_empty() {
            return Ok(());
        }
        self.script(&format!(
            "CREATE INDEX ON {} USING brin ({RECORD}) WITH (pages_per_range = 16)",
            work.sql()
        ))
    }

    fn check_values(&mut self, ty: &Type, values: &[&str]) -> Result<Vec<(usize, String)>> {
        checked::check_values(self, ty, values)
    }
}
