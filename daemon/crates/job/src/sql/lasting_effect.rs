//! What SQL can do that a rollback does not take back.

use super::{Flavor, calls, words};

/// PostgreSQL's functions, and those of its bundled extensions, by the starts of their names.
const POSTGRES: [&str; 22] = [
    "setval",
    "dblink",
    "lo_export",
    "pg_file_",
    "pg_cancel_backend",
    "pg_terminate_backend",
    "pg_reload_conf",
    "pg_rotate_logfile",
    "pg_promote",
    "pg_switch_wal",
    "pg_wal_replay_",
    "pg_create_",
    "pg_copy_",
    "pg_drop_replication_slot",
    "pg_replication_slot_advance",
    "pg_replication_origin_advance",
    "pg_logical_slot_get_",
    "pg_logical_emit_message",
    "pg_stat_reset",
    "pg_stat_statements_reset",
    "heap_force_",
    "pg_truncate_visibility_map",
];

const MSSQL: [&str; 14] = [
    "next value for",
    "sp_sequence_get_range",
    "alter sequence",
    "dbcc",
    "kill",
    "shutdown",
    "backup",
    "restore",
    "reconfigure",
    "xp_cmdshell",
    "sp_start_job",
    "sp_oacreate",
    "openquery",
    "openrowset",
];

const MYSQL: [&str; 7] =
    ["setval", "nextval", "next value for", "into outfile", "into dumpfile", "kill", "shutdown"];

/// The name of the first thing in `command` that a rollback would not undo. `command` is one that
/// [`commands`](super::commands()) gave. SQLite has no such thing that a job may use.
pub fn lasting_effect(command: &str, flavor: Flavor) -> Option<String> {
    let words = words(command, flavor);
    let has = |phrase: &str| {
        let phrase: Vec<_> = phrase.split(' ').collect();
        words.windows(phrase.len()).any(|run| run == phrase)
    };
    match flavor {
        Flavor::Sqlite => None,
        Flavor::Mysql => MYSQL.iter().find(|phrase| has(phrase)).map(|it| it.to_uppercase()),
        Flavor::Mssql if has("default next value for") => None,
        Flavor::Mssql => MSSQL.iter().find(|phrase| has(phrase)).map(|it| it.to_uppercase()),
        Flavor::Postgres => {
            let starts_with =
                |verbs: &[&str]| words.first().is_some_and(|it| verbs.contains(&&**it));
            let copies = starts_with(&["copy"])
                || ["begin copy", "then copy", "else copy", "loop copy"].into_iter().any(has);
            if copies && (has("to") || has("program")) {
                return Some("COPY with a file or a program".into());
            }
            // These name a function without calling it, unless they fill a table.
            let only_names =
                starts_with(&["create", "alter", "drop", "grant", "revoke", "comment"])
                    && !((has("table") || has("materialized")) && has("select"));
            let lasts = |name: &String| POSTGRES.iter().any(|start| name.starts_with(start));
            calls(command, flavor).into_iter().find(lasts).filter(|_| !only_names)
        }
    }
}
