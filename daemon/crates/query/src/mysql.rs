//! MySQL and MariaDB, read-only, in one snapshot.

use std::time::Duration;

use longshore_connect::mysql::{Params, connect};
use longshore_plugin_api::{Error, Result};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;

use crate::dialect::{Column, Dialect, Statement, Subject};
use crate::driver::{APPLICATION, Waiter, failed, refused};
use crate::mysql_values::{Kind, column, parameter};
use crate::session::{Database, PrimaryKey, Sink};
use crate::value::Value;

/// The empty `sql_mode` pins what SQL means and how `char` is padded. The other settings let a
/// statement be large, sort by whole keys, and wait for a slow target. Each kind of server runs only
/// its own versioned comments.
const BEGIN: [&str; 3] = [
    "SET sql_mode = '', sql_big_selects = 1, sql_buffer_result = 0, max_sort_length = 8192 \
     /*!50708 , max_execution_time = 0 */ \
     /*M!100300 , max_statement_time = 0, idle_transaction_timeout = 0, \
     idle_readonly_transaction_timeout = 0 */",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
];

const CANCEL_WAIT: Duration = Duration::from_millis(500);

pub struct Mysql {
    connection: Conn,
    params: Params,
    waiter: Waiter,
}

impl Mysql {
    pub fn open(params: &Params, waiter: Waiter) -> Result<Self> {
        let connection =
            waiter.wait(async { connect(params, APPLICATION).await.map_err(refused) })?;
        let mut database = Self { connection, params: params.clone(), waiter };
        BEGIN.iter().try_for_each(|sql| database.script(sql))?;
        Ok(database)
    }
}

impl Database for Mysql {
    fn dialect(&self) -> Dialect {
        Dialect::Mysql
    }

    fn columns(&mut self, subject: &Subject, _keyed: bool) -> Result<Vec<Column>> {
        let nested = format!("SELECT * FROM {}", Dialect::Mysql.relation(subject));
        // Only a SELECT can stand inside another, so this also vouches for a query that runs as it is.
        let prepared =
            self.waiter.wait(async { self.connection.prep(&nested).await.map_err(failed) })?;
        Ok(prepared.columns().iter().map(column).collect())
    }

    fn primary_key(&mut self, table: &[String]) -> Result<PrimaryKey> {
        let sql =
            format!("SHOW KEYS FROM {} WHERE Key_name = 'PRIMARY'", Dialect::Mysql.path(table));
        let mut columns = Vec::new();
        self.stream(&Statement { sql, ..Statement::default() }, &mut |row| {
            columns.extend(row.get(4).map(|name| match name {
                Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
                name => name.to_string(),
            }));
            Ok(())
        })?;
        Ok(PrimaryKey { columns, holds: true })
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.waiter.wait(async { self.connection.query_drop(sql).await.map_err(failed) })
    }

    fn stream(&mut self, statement: &Statement, sink: &mut Sink) -> Result<()> {
        self.waiter.wait(async {
            let prepared = self.connection.prep(&statement.sql).await.map_err(failed)?;
            if usize::from(prepared.num_params()) != statement.parameters.len() {
                return Err(Error::invalid_options("a query takes no parameters; use ${NAME}"));
            }
            let parameters = Vec::from_iter(statement.parameters.iter().map(parameter));
            let mut rows = self.connection.exec_iter(prepared, parameters).await.map_err(failed)?;
            let kinds = Vec::from_iter(rows.columns_ref().iter().map(Kind::of));
            let mut values = Vec::with_capacity(kinds.len());
            while let Some(row) = rows.next().await.map_err(failed)? {
                values.clear();
                values.extend(kinds.iter().zip(row.unwrap()).map(|(kind, cell)| kind.read(cell)));
                sink(&values)?;
            }
            Ok(())
        })
    }
}

impl Drop for Mysql {
    /// A server that is sorting would not notice the closed socket until it had done.
    fn drop(&mut self) {
        if self.waiter.stop.is_set() {
            let kill = async {
                let mut other = connect(&self.params, APPLICATION).await.ok()?;
                other.query_drop(format!("KILL QUERY {}", self.connection.id())).await.ok()?;
                other.disconnect().await.ok()
            };
            _ = self
                .waiter
                .runtime
                .block_on(async { tokio::time::timeout(CANCEL_WAIT, kill).await });
        }
    }
}
