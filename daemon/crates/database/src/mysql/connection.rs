//! Logging on, and what a connection remembers.

use super::wire::Wire;
use crate::{Datum, Enclosure, Opening, Presence, Referrer, Session};
use longshore_connect::mysql::Params;
use longshore_model::fault::{Fault, Result};
use std::collections::{BTreeMap, BTreeSet};

/// Whatever the server's own mode, a value that does not fit is an error, and 0 is stored as 0.
const MODE: &str = "ANSI_QUOTES,STRICT_ALL_TABLES,NO_ZERO_IN_DATE,ERROR_FOR_DIVISION_BY_ZERO,\
    NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION";

/// A sort must see the whole of any key that an index can hold.
const FIRST_SETTINGS: &str = "
    SET foreign_key_checks = 1, unique_checks = 1, completion_type = 0, sql_safe_updates = 0,
        sql_big_selects = 1, sql_auto_is_null = 0, sql_quote_show_create = 1, max_sort_length = 16384,
        sort_buffer_size = 8388608;
    SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";

const FACTS: &str =
    "SELECT version(), database(), @@max_allowed_packet, @@local_infile, @@sql_mode";

pub struct Mysql {
    pub wire: Wire,
    pub server: Server,
    pub holder: String,
    pub transaction: Option<Transaction>,
    pub enclosure: Enclosure,
    /// Transactions are XA's, in which the server refuses whatever would commit.
    pub is_strict: bool,
    /// In a dry run, what stands under the names of the tables that it has made or dropped.
    pub pretended: BTreeMap<String, Presence>,
    /// The temporary tables that the job's SQL has made, and the variables that it has set.
    pub job_tables: BTreeSet<String>,
    pub job_settings: BTreeSet<String>,
    /// By the table referred to. MariaDB opens every table to list them, so they are read once.
    pub referrers: Option<BTreeMap<String, Vec<Referrer>>>,
}

pub struct Server {
    pub is_mariadb: bool,
    /// The URL's database. Its tables have an empty schema.
    pub database: String,
    pub largest_packet: usize,
    pub takes_local_data: bool,
    /// The settings that Longshore's statements depend on.
    pub settings: String,
}

#[derive(Default)]
pub struct Transaction {
    pub written: Written,
    /// It will not be committed.
    pub is_trial: bool,
    /// The server has ended it, at a deadlock for example.
    pub is_lost: bool,
    /// The lock on setups is a session's, and has to be given back.
    pub excludes_setups: bool,
    /// Definitions that wait for its end.
    pub after_commit: Vec<String>,
    pub after_rollback: Vec<String>,
    /// How many savepoints are set.
    pub depth: usize,
}

/// Whose changes a transaction holds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Written {
    #[default]
    Nothing,
    Own,
    /// Those of the job's SQL, which may commit only with the record that it has run.
    Job,
}

pub fn connect(params: &Params, opening: Opening) -> Result<Mysql> {
    let Opening { holder, control, .. } = opening;
    let mut wire = Wire::connect(params, format!("longshore {holder}"), control)?;
    let facts = wire.ask(FACTS)?.rows.concat();
    let fact = |place: usize| facts.get(place).cloned().unwrap_or(Datum::Null);
    let is_mariadb = check_version(&fact(0).string())?;
    // What `||` means in the job's SQL is left to the server.
    let pipes = if fact(4).string().contains("PIPES_AS_CONCAT") { ",PIPES_AS_CONCAT" } else { "" };
    let server = Server {
        is_mariadb,
        database: fact(1).string(),
        largest_packet: fact(2).number() as usize,
        takes_local_data: fact(3).number() == 1,
        settings: format!(
            "SET NAMES utf8mb4, time_zone = '+00:00', sql_notes = 1, sql_mode = '{MODE}{pipes}'"
        ),
    };
    wire.ask(&format!("{}; {FIRST_SETTINGS}", server.settings))?;
    let (transaction, enclosure, is_strict, pretended) = Default::default();
    let (job_tables, job_settings, referrers) = Default::default();
    Ok(Mysql {
        wire,
        server,
        holder: holder.to_owned(),
        transaction,
        enclosure,
        is_strict,
        pretended,
        job_tables,
        job_settings,
        referrers,
    })
}

/// Returns whether the server is MariaDB.
fn check_version(version: &str) -> Result<bool> {
    let is_mariadb = version.contains("MariaDB");
    let numbers: Vec<u32> = version.split(['.', '-']).map_while(|it| it.parse().ok()).collect();
    if numbers[..] >= if is_mariadb { [10, 6, 0] } else { [8, 0, 23] }[..] {
        return Ok(is_mariadb);
    }
    Err(Fault::job(format!("the server's version, {version:?}, is too old to be loaded"))
        .advise("Use MySQL 8.0.23, MariaDB 10.6 or a later one."))
}

/// The server would roll back too, but not drop a table that the transaction has made.
impl Drop for Mysql {
    fn drop(&mut self) {
        if self.transaction.as_ref().is_some_and(|it| !it.after_rollback.is_empty()) {
            _ = self.rollback();
        }
    }
}
