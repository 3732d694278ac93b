//! Reading a database's schema. Each database's file has its queries, and `gathered.rs` joins their rows.

mod defaults;
mod definition;
mod gathered;
mod mssql;
mod mysql;
mod odbc;
mod postgres;
mod sqlite;
mod type_names;

use crate::schema::Schema;
use crate::source::Reader;
use longshore_database::TableName;
use longshore_job::Flavor;
use longshore_model::fault::Result;

/// The tables that `wanted` holds of, in the order of their names. Longshore's own are never among them.
pub fn read(reader: &mut dyn Reader, wanted: &dyn Fn(&TableName) -> bool) -> Result<Schema> {
    let mut gathered = gathered::Gathered::new(reader.flavor(), wanted);
    let read = match reader.flavor() {
        Some(Flavor::Sqlite) => sqlite::read,
        Some(Flavor::Postgres) => postgres::read,
        Some(Flavor::Mysql) => mysql::read,
        Some(Flavor::Mssql) => mssql::read,
        None => odbc::read,
    };
    read(reader, &mut gathered).map_err(|fault| fault.within("reading the source's tables"))?;
    Ok(gathered.finish())
}
