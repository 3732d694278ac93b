//! Many rows at once: by LOAD DATA LOCAL, or by INSERTs where the server has that turned off.
//!
//! The data is handed to the driver for one statement. No file is ever opened, whatever name the
//! server asks for.

use super::connection::Mysql;
use super::encode::{NULL, cells, unescaped};
use super::error::{self, NO_LOCAL_DATA};
use super::statement::Heed;
use super::wire::{Answer, answer};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use longshore_model::fault::{Cause, Fault, Result};
use mysql_async::consts::{ColumnFlags, ColumnType};
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Value};

/// About the most bytes of rows in one packet. A longer row goes alone, as parameters.
const PACKET: usize = 1 << 20;

/// The number of the character set of whatever is not text.
const BINARY: u16 = 63;

pub struct Bulk<'a> {
    table: String,
    /// Quoted.
    columns: &'a [String],
    forms: Vec<Form>,
    /// The places of the columns that would take NULL for a wish for the next number, or for the time.
    makes_up: Vec<usize>,
}

/// How a column's values are sent.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Text,
    /// The data is read as UTF-8, which bytes need not be.
    Hexadecimal,
    /// A `bit` would take the characters of a text for its bits.
    Number,
}

impl Form {
    fn of(column: &Column) -> Self {
        use ColumnType::*;
        match column.column_type() {
            MYSQL_TYPE_BIT => Self::Number,
            MYSQL_TYPE_TINY_BLOB
            | MYSQL_TYPE_BLOB
            | MYSQL_TYPE_MEDIUM_BLOB
            | MYSQL_TYPE_LONG_BLOB
            | MYSQL_TYPE_STRING
            | MYSQL_TYPE_VAR_STRING
            | MYSQL_TYPE_GEOMETRY
            | MYSQL_TYPE_VECTOR
                if column.character_set() == BINARY =>
            {
                Self::Hexadecimal
            }
            _ => Self::Text,
        }
    }
}

impl<'a> Bulk<'a> {
    pub fn new(db: &mut Mysql, table: String, columns: &'a [String]) -> Result<Self> {
        let sql = format!("SELECT {} FROM {table} LIMIT 0", columns.join(", "));
        let found = db.send(sql.as_bytes(), Heed::None, 0)?.columns;
        let makes_up = |column: &Column| {
            column.flags().contains(ColumnFlags::AUTO_INCREMENT_FLAG)
                || (column.column_type() == ColumnType::MYSQL_TYPE_TIMESTAMP
                    && column.flags().contains(ColumnFlags::NOT_NULL_FLAG))
        };
        let makes_up = (0..found.len()).filter(|place| makes_up(&found[*place])).collect();
        Ok(Self { table, columns, forms: found.iter().map(Form::of).collect(), makes_up })
    }

    pub fn send(&self, db: &mut Mysql, rows: &[&[u8]]) -> Result<()> {
        for &place in &self.makes_up {
            if rows.iter().any(|row| cells(row).nth(place) == Some(NULL)) {
                let name = self.columns[place].trim_matches('"');
                let why = error::numbered(1048, &format!("Column '{name}' cannot be null"));
                return Err(Fault::new(Cause::Row, why));
            }
        }
        // Hexadecimal digits and quotes make up to three times as much of it.
        let packet = PACKET.min(db.server.largest_packet / 8);
        for run in rows.chunk_by(|a, b| a.len().max(b.len()) <= packet) {
            let added = match run {
                [row] if row.len() > packet => self.insert_long(db, row)?,
                _ => match self.load(db, run, packet)? {
                    Some(added) => added,
                    None => self.insert(db, run, packet)?,
                },
            };
            if added != run.len() as u64 {
                let why = format!("the server took {added} of {} rows", run.len());
                return Err(Fault::new(Cause::Row, why));
            }
        }
        Ok(())
    }

    /// `None` if the server takes no local data.
    fn load(&self, db: &mut Mysql, rows: &[&[u8]], packet: usize) -> Result<Option<u64>> {
        if !db.server.takes_local_data {
            return Ok(None);
        }
        let (data, sql) = (Bytes::from(self.lines(rows)), self.load_statement());
        let starts = (0..data.len()).step_by(packet);
        let pieces = starts.map(move |at| Ok(data.slice(at..data.len().min(at + packet))));
        let loaded = db.attend(Heed::All, async |client| {
            client.set_infile_handler(async { Ok(stream::iter(pieces).boxed()) });
            answer(client, sql.as_bytes(), 0).await
        });
        match loaded {
            Err(fault) if NO_LOCAL_DATA.contains(&error::number(&fault)) => {
                db.server.takes_local_data = false;
                Ok(None)
            }
            loaded => Ok(Some(loaded?.changed)),
        }
    }

    fn load_statement(&self) -> String {
        let (mut fields, mut settings) = (Vec::new(), Vec::new());
        for (place, (column, form)) in self.columns.iter().zip(&self.forms).enumerate() {
            let variable = format!("@longshore_{place}");
            settings.extend(match form {
                Form::Text => None,
                Form::Hexadecimal => Some(format!("{column} = unhex({variable})")),
                Form::Number => Some(format!("{column} = CAST({variable} AS UNSIGNED)")),
            });
            fields.push(if *form == Form::Text { column.clone() } else { variable });
        }
        let set = if settings.is_empty() { "" } else { " SET " };
        let (table, fields, settings) = (&self.table, fields.join(", "), settings.join(", "));
        format!(
            r"LOAD DATA LOCAL INFILE 'longshore' INTO TABLE {table} CHARACTER SET utf8mb4 FIELDS TERMINATED BY '\t' ESCAPED BY '\\' LINES TERMINATED BY '\n' ({fields}){set}{settings}"
        )
    }

    fn lines(&self, rows: &[&[u8]]) -> Vec<u8> {
        let mut lines = Vec::with_capacity(rows.iter().map(|row| row.len()).sum());
        let has_bytes = self.forms.contains(&Form::Hexadecimal);
        for row in rows {
            if has_bytes {
                for (cell, form) in cells(row).zip(&self.forms) {
                    match form {
                        Form::Hexadecimal if cell != NULL => {
                            lines.extend(hex::encode(unescaped(cell)).bytes())
                        }
                        _ => lines.extend_from_slice(cell),
                    }
                    lines.push(b'\t');
                }
            } else {
                lines.extend_from_slice(row);
            }
            lines.pop();
            lines.push(b'\n');
        }
        lines
    }

    fn head(&self) -> String {
        format!("INSERT INTO {} ({}) VALUES ", self.table, self.columns.join(", "))
    }

    fn insert(&self, db: &mut Mysql, rows: &[&[u8]], packet: usize) -> Result<u64> {
        let mut sql = self.head().into_bytes();
        let (head, mut added) = (sql.len(), 0);
        for (index, row) in rows.iter().enumerate() {
            sql.push(b'(');
            for (cell, form) in cells(row).zip(&self.forms) {
                let digits;
                let pieces: [&[u8]; 3] = match form {
                    _ if cell == NULL => [b"", b"NULL", b","],
                    Form::Text => [b"'", cell, b"',"],
                    Form::Number => [b"CAST('", cell, b"' AS UNSIGNED),"],
                    Form::Hexadecimal => {
                        digits = hex::encode(unescaped(cell));
                        [b"x'", digits.as_bytes(), b"',"]
                    }
                };
                pieces.iter().for_each(|piece| sql.extend_from_slice(piece));
            }
            sql.pop();
            sql.extend_from_slice(b"),");
            if sql.len() >= packet || index + 1 == rows.len() {
                added += db.send(&sql[..sql.len() - 1], Heed::AboutRows, 0)?.changed;
                sql.truncate(head);
            }
        }
        Ok(added)
    }

    fn insert_long(&self, db: &mut Mysql, row: &[u8]) -> Result<u64> {
        let values: Vec<_> =
            cells(row).map(|it| (it != NULL).then(|| unescaped(it).into_owned())).collect();
        db.check_size("a row", values.iter().flatten().map(Vec::len).sum())?;
        let marks = self
            .forms
            .iter()
            .map(|it| if *it == Form::Number { "CAST(CAST(? AS CHAR) AS UNSIGNED)" } else { "?" });
        let sql = format!("{}({})", self.head(), crate::joined(marks, ", "));
        let values: Vec<_> =
            values.into_iter().map(|it| it.map_or(Value::NULL, Value::Bytes)).collect();
        let insert = async |client: &mut mysql_async::Conn| {
            client.exec_drop(sql, values).await.map(|()| Answer::of(client))
        };
        Ok(db.attend(Heed::AboutRows, insert)?.changed)
    }
}
