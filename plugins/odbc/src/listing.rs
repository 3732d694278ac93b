//! ODBC's catalog functions.

use std::ptr::null;

use longshore_plugin_api::{Error, Result};
use longshore_query::{Sink, Value};
use longshore_scan::{Options, names};
use odbc_api::handles::Statement as _;
use odbc_api::sys::InfoType;
use serde::Deserialize;

use crate::connection::{Connection, Statement, result};
use crate::manager::{SQLColumnsW, SQLForeignKeysW, SQLPrimaryKeysW, SQLStatisticsW, SQLTablesW};
use crate::values::{self, Kind};

/// The columns of [`Topic::About`].
const ABOUT: [(&str, InfoType); 3] = [
    ("DBMS_NAME", InfoType::DbmsName),
    ("IDENTIFIER_QUOTE_CHAR", InfoType::IdentifierQuoteChar),
    ("USER_NAME", InfoType::UserName),
];

/// `SQL_NTS`: the text ends with a NUL.
const ENDS: i16 = -3;
const ALL_INDEXES: u16 = 1;
const QUICK: u16 = 0;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Tables,
    Columns,
    PrimaryKeys,
    Indexes,
    ForeignKeys,
    About,
}

#[derive(Clone)]
pub struct Call {
    topic: Topic,
    /// The catalog, the schema and the table, as far as they are named.
    names: [Option<String>; 3],
}

impl Call {
    /// The table's names are taken exactly as they are written, which is as a listing gives them.
    pub fn new(topic: Topic, options: &Options) -> Result<Self> {
        if options.query.is_some() || options.incremental.is_some() || options.scroll_backwards {
            return Err(Error::invalid_options("`catalog` goes only with `url` and `table`"));
        }
        match options.table.as_deref().map(|table| names(table, &str::to_owned)) {
            None if matches!(topic, Topic::Tables | Topic::About) => {
                Ok(Self::about_table(topic, &[]))
            }
            Some(Some(names)) if names.len() <= 3 => Ok(Self::about_table(topic, &names)),
            _ => Err(Error::invalid_options("`catalog` needs a `table` here: NAME or SCHEMA.NAME")),
        }
    }

    pub fn about_table(topic: Topic, table: &[String]) -> Self {
        Self { topic, names: [2, 1, 0].map(|back| table.iter().nth_back(back).cloned()) }
    }

    pub fn columns(&self, connection: &Connection) -> Result<Vec<String>> {
        if self.topic == Topic::About {
            return Ok(ABOUT.map(|it| it.0.to_owned()).into());
        }
        Ok(self
            .start(connection)?
            .columns()?
            .into_iter()
            .take(self.width())
            .map(|it| it.name)
            .collect())
    }

    pub fn rows(&self, connection: &Connection, sink: &mut Sink) -> Result<()> {
        if self.topic == Topic::About {
            return sink(&ABOUT.map(|it| Value::spelled(connection.text(it.1))));
        }
        values::fetch(self.start(connection)?, Kind::of, &mut |row| {
            // A pattern finds more than the name. A database without schemas gives none.
            let is_other = |(found, wanted): (&Value, &Option<String>)| {
                let is_given = !matches!(found, Value::Null) && !found.to_string().is_empty();
                is_given && wanted.as_ref().is_some_and(|it| *it != found.to_string())
            };
            let skips = self.takes_patterns() && row.iter().zip(&self.names).skip(1).any(is_other);
            if skips { Ok(()) } else { sink(&row[..row.len().min(self.width())]) }
        })
    }

    /// How many columns the standard has. A driver may add its own.
    fn width(&self) -> usize {
        match self.topic {
            Topic::Tables => 5,
            Topic::Columns => 18,
            Topic::PrimaryKeys => 6,
            Topic::Indexes => 13,
            Topic::ForeignKeys => 14,
            Topic::About => ABOUT.len(),
        }
    }

    fn takes_patterns(&self) -> bool {
        matches!(self.topic, Topic::Tables | Topic::Columns)
    }

    fn start<'c>(&self, connection: &'c Connection) -> Result<Statement<'c>> {
        let wide = self.names.each_ref().map(|name| {
            // In a pattern a backslash may escape, and `_` stands for any character.
            let name = if self.takes_patterns() {
                name.as_ref()?.replace('\\', "_")
            } else {
                name.clone()?
            };
            Some(Vec::from_iter(name.encode_utf16().chain([0])))
        });
        let [(c, cl), (s, sl), (t, tl)] =
            wide.each_ref().map(|name| name.as_ref().map_or((null(), 0), |it| (it.as_ptr(), ENDS)));
        let statement = connection.statement()?;
        let (handle, none) = (statement.handle.as_sys(), null());
        // SAFETY: each name is null or ends with a NUL, and outlives the call.
        let code = unsafe {
            match self.topic {
                Topic::Tables | Topic::About => SQLTablesW(handle, c, cl, s, sl, t, tl, none, 0),
                Topic::Columns => SQLColumnsW(handle, c, cl, s, sl, t, tl, none, 0),
                Topic::PrimaryKeys => SQLPrimaryKeysW(handle, c, cl, s, sl, t, tl),
                Topic::Indexes => SQLStatisticsW(handle, c, cl, s, sl, t, tl, ALL_INDEXES, QUICK),
                Topic::ForeignKeys => {
                    SQLForeignKeysW(handle, none, 0, none, 0, none, 0, c, cl, s, sl, t, tl)
                }
            }
        };
        statement.check(result(code)).map(|()| statement)
    }
}
