//! A test's own connection to MariaDB or MySQL.

use crate::{DEADLINE, MysqlServer};
use longshore_connect::{Url, mysql};
use mysql_async::consts::ColumnType;
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Conn, Row, Value};
use std::path::Path;
use tokio::runtime::Runtime;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Connection {
    client: Conn,
    runtime: Runtime,
}

impl Connection {
    /// In this session `||` joins text, and double quotes make a name, as in the other databases.
    pub fn open(server: &MysqlServer, database: &str) -> Result<Self> {
        let url = format!("mysql://root@/{database}?socket={}", server.socket().display());
        let Url::Mysql(params) = Url::parse(&url, Path::new("/"), None)? else { unreachable!() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut this =
            Self { client: runtime.block_on(mysql::connect(&params, "tests"))?, runtime };
        this.rows(&format!(
            "SET sql_mode = 'STRICT_ALL_TABLES,PIPES_AS_CONCAT,ANSI_QUOTES', \
             lock_wait_timeout = {0}, innodb_lock_wait_timeout = {0}",
            DEADLINE.as_secs()
        ))?;
        Ok(this)
    }

    /// The last result, as [`crate::Session::rows`] has it.
    pub fn rows(&mut self, sql: &str) -> Result<Vec<String>> {
        let line = |row: &Row| {
            let values = row.columns_ref().iter().enumerate().map(|(i, it)| shown(&row[i], it));
            values.collect::<Vec<_>>().join("|")
        };
        self.runtime.block_on(async {
            let mut results = self.client.query_iter(with_own_names(sql)).await?;
            let mut last = results.collect::<Row>().await?;
            while !results.is_empty() {
                last = results.collect().await?;
            }
            // A later statement's error shows only here.
            results.drop_result().await?;
            Ok(last.iter().map(line).collect())
        })
    }
}

/// The tests write the names of a run's tables in either case, and MySQL tells the two apart.
fn with_own_names(sql: &str) -> String {
    let words = sql.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
    let respelled = words.map(|word| {
        let name = word.trim_end_matches(|c: char| !c.is_alphanumeric());
        match name.rsplit_once('_') {
            Some((target, suffix @ ("et" | "uv" | "wt" | "rl"))) => {
                format!("{target}_{}{}", suffix.to_uppercase(), &word[name.len()..])
            }
            _ => word.to_owned(),
        }
    });
    respelled.collect()
}

/// As the server prints the value, but for bytes, and for the zeros that end a time.
fn shown(value: &Value, column: &Column) -> String {
    use ColumnType::*;
    const BINARY: u16 = 63;
    let Value::Bytes(bytes) = value else { return "NULL".into() };
    let text = String::from_utf8_lossy(bytes);
    match column.column_type() {
        MYSQL_TYPE_TIME | MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP if text.contains('.') => {
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
        MYSQL_TYPE_TINY_BLOB
        | MYSQL_TYPE_BLOB
        | MYSQL_TYPE_MEDIUM_BLOB
        | MYSQL_TYPE_LONG_BLOB
        | MYSQL_TYPE_STRING
        | MYSQL_TYPE_VAR_STRING
        | MYSQL_TYPE_BIT
        | MYSQL_TYPE_GEOMETRY
            if column.character_set() == BINARY =>
        {
            format!("\\x{}", hex::encode(bytes))
        }
        _ => text.into(),
    }
}

/// The tests write a column's type as PostgreSQL names it. These are the names that MySQL lacks or
/// gives to another type.
pub fn respelled(sql: &str) -> String {
    const TYPES: [(&str, &str); 7] = [
        ("jsonb", "json"),
        ("time", "time(6)"),
        ("text UNIQUE", "varchar(400) UNIQUE"),
        ("text PRIMARY", "varchar(400) PRIMARY"),
        ("bytea", "longblob"),
        ("timestamp", "datetime(6)"),
        ("timestamptz", "timestamp(6)"),
    ];
    let mut sql = sql.to_owned();
    // MySQL overlooks a REFERENCES that is part of a column's definition.
    sql =
        sql.replace("parent integer REFERENCES", "parent integer, FOREIGN KEY (parent) REFERENCES");
    if sql.contains("CREATE TABLE") {
        for ((usual, own), end) in TYPES.iter().flat_map(|it| [' ', ',', ')'].map(|end| (it, end)))
        {
            sql = sql.replace(&format!(" {usual}{end}"), &format!(" {own}{end}"));
        }
    }
    sql
}
