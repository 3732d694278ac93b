//! Looking at what a job's own SQL has left in the session.

use super::connection::Postgres;
use super::settings::NEEDED;
use crate::{Database, Datum, Session, SessionState, StoredRoutine, TemporaryObject};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;
use std::collections::BTreeMap;

/// The listed settings that SQL has changed, less those of the transaction and of the socket.
const CHANGED: &str = "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'jit'
    AND name !~ '^(tcp_|client_connection_|transaction_)'";

/// A name with a dot that stands in quotes or after SET.
const CUSTOM_NAME: &str =
    r#"(?:'|\mset\s+(?:session\s+)?)("?[[:alpha:]_][\w$]*"?(?:\."?[[:alpha:]_][\w$]*"?)+)"#;

const OF_USERS: &str =
    "pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)";

/// A trigger's function and a child of a permanent table act where nothing names them.
const TEMPORARY: &str = "WITH own AS (SELECT nullif(pg_my_temp_schema(), 0) AS schema)
    SELECT 'temporary ' || CASE relkind WHEN 'v' THEN 'view' WHEN 'S' THEN 'sequence'
            WHEN 'c' THEN 'type' ELSE 'table' END, relname::text,
        (EXISTS (SELECT FROM pg_inherits JOIN pg_class AS parent ON parent.oid = inhparent
            WHERE inhrelid = pg_class.oid AND parent.relpersistence <> 't'))::int
    FROM pg_class, own WHERE relnamespace = own.schema AND relkind NOT IN ('i', 'I')
        AND relname <> 'longshore_pack'
    UNION SELECT 'temporary function', proname::text,
        (EXISTS (SELECT FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
            WHERE tgfoid = pg_proc.oid AND relpersistence <> 't'))::int
    FROM pg_proc, own WHERE pronamespace = own.schema
    UNION SELECT 'temporary type', typname::text, 0
    FROM pg_type, own WHERE typnamespace = own.schema AND typtype IN ('d', 'e', 'r')
    ORDER BY 1, 2";

impl SessionState for Postgres {
    fn settings_beyond(
        &mut self,
        replay: &[&str],
        sql: &str,
    ) -> Result<Vec<(String, Option<String>)>> {
        let mut changed = custom_settings(self, sql)?;
        changed.extend(self.query(CHANGED, &[])?.concat().iter().map(Datum::string));
        let role = "SELECT 'session_authorization' WHERE session_user::text <> $1
            UNION ALL SELECT 'role' WHERE current_setting('role') <> 'none'";
        let login = [self.login.as_str().into()];
        changed.extend(self.query(role, &login)?.concat().iter().map(Datum::string));
        let now = values(self, &changed)?;
        // A routine may have made a setting that this role may not take back. Then all are suspect.
        let Some(replayed) = replayed(self, replay, &changed)? else {
            return Ok(changed.into_iter().map(|name| (name, None)).collect());
        };
        let differs =
            |(name, value): &(String, String)| now.get(name).is_some_and(|it| it != value);
        Ok(replayed.into_iter().filter(differs).map(|(name, value)| (name, Some(value))).collect())
    }

    fn setting(&mut self, name: &str) -> Result<String> {
        Ok(self.value("SELECT coalesce(current_setting($1, true), '')", &[name.into()])?.string())
    }

    fn set_setting(&mut self, name: &str, value: Option<&str>) -> Result<()> {
        let value = value.map_or(Datum::Null, Datum::from);
        self.query("SELECT set_config($1, $2, false)", &[name.into(), value])?;
        self.script(NEEDED)
    }

    fn temporary_objects(&mut self) -> Result<Vec<TemporaryObject>> {
        Ok(self.query(TEMPORARY, &[])?.iter().map(|row| TemporaryObject::from_row(row)).collect())
    }

    /// An extension's routines know nothing of a job's objects.
    fn stored_routines(&mut self) -> Result<Vec<StoredRoutine>> {
        let sql = format!(
            "SELECT proname::text, prosrc, (EXISTS (SELECT FROM pg_depend
                WHERE refclassid = 'pg_proc'::regclass AND refobjid = pg_proc.oid))::int
            FROM pg_proc WHERE {OF_USERS} AND NOT EXISTS (SELECT FROM pg_depend
                WHERE classid = 'pg_proc'::regclass AND objid = pg_proc.oid AND deptype = 'e')"
        );
        let routine = |row: &Vec<Datum>| StoredRoutine {
            name: row[0].string(),
            body: row[1].string(),
            is_attached: row[2].number() != 0,
        };
        Ok(self.query(&sql, &[])?.iter().map(routine).collect())
    }
}

/// The custom settings that this session has, of those that `sql` or some routine spells out.
fn custom_settings(db: &mut Postgres, sql: &str) -> Result<Vec<String>> {
    // A body in the standard's form is stored parsed. 2078 is the fixed id of `set_config`.
    let parsed = match db.version {
        ..140_000 => "",
        _ => {
            "UNION ALL SELECT pg_get_function_sqlbody(oid) FROM pg_proc
            WHERE prosrc = '' AND strpos(prosqlbody::text, ':funcid 2078 ') > 0"
        }
    };
    let named = format!(
        r#"SELECT DISTINCT lower(replace(found[1], '"', '')) FROM (SELECT $1 UNION ALL
            SELECT prosrc FROM pg_proc WHERE {OF_USERS}
                AND prosrc ~* 'set_config|current_setting|\mset\s+(session\s+)?[\w$"]+\.' {parsed}
        ) AS code (body), regexp_matches(body, $2, 'gi') AS found"#
    );
    let named = format!(
        "SELECT name FROM ({named}) AS named (name) WHERE name !~ '^longshore[.]'
        AND name NOT IN (SELECT lower(name) FROM pg_settings)"
    );
    let names = db.query(&named, &[sql.into(), CUSTOM_NAME.into()])?.concat();
    existing(db, &names.iter().map(Datum::string).collect::<Vec<_>>())
}

/// Those of `names` that are settings, and that this role may read.
fn existing(db: &mut dyn Database, names: &[String]) -> Result<Vec<String>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let sql = "SELECT name FROM json_array_elements_text($1::json) AS name
        WHERE current_setting(name, true) IS NOT NULL";
    match db.tentatively(|db| db.query(sql, &[serde_json::json!(names).into()]))? {
        Ok(rows) => Ok(rows.concat().iter().map(Datum::string).collect()),
        Err(_) if names.len() == 1 => Ok(Vec::new()),
        Err(_) => {
            let (first, rest) = names.split_at(names.len() / 2);
            Ok([existing(db, first)?, existing(db, rest)?].concat())
        }
    }
}

/// The values of the role, of the listed settings that it may see, and of the custom ones among `names`.
fn values(db: &mut dyn Database, names: &[String]) -> Result<BTreeMap<String, String>> {
    let sql = "SELECT name, coalesce(current_setting(name, true), '') FROM (
        SELECT name FROM pg_settings WHERE context IN ('user', 'superuser') AND name !~ '^transaction_'
        UNION SELECT unnest('{role,session_authorization}'::text[])
        UNION SELECT name FROM json_array_elements_text($1::json) AS name WHERE strpos(name, '.') > 0
    ) AS wanted";
    let rows = db.query(sql, &[serde_json::json!(names).into()])?;
    Ok(rows.iter().map(|row| (row[0].string(), row[1].string())).collect())
}

/// The [`values`] after the `changed` settings are reset and `replay` is run, or `None` if that is
/// refused. All of it is taken back.
fn replayed(
    db: &mut dyn Database,
    replay: &[&str],
    changed: &[String],
) -> Result<Option<BTreeMap<String, String>>> {
    let mut found = None;
    _ = db.tentatively(|db| {
        // The role is last in the list, and is reset first since it may lack the right to the others.
        let resets: Vec<_> =
            changed.iter().rev().map(|it| format!("RESET {}", quote(it))).collect();
        db.script(&format!("{}; {NEEDED}", resets.join("; ")))?;
        replay.iter().try_for_each(|setting| db.job_script(setting))?;
        found = Some(values(db, changed)?);
        Err::<(), _>(Fault::new(Cause::Database, "the settings were only tried"))
    })?;
    Ok(found)
}
