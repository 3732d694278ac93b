//! Following a statement into the functions, triggers, rules and defaults that it may set off, to
//! find what would outlast a rollback.
//!
//! Drawing from a sequence does. But a sequence that is altered gets new storage, which a rollback
//! throws away with whatever was drawn from it.

use crate::{Database, Datum, literal};
use longshore_job::{Flavor, commands_of_body, lasting_effect, words};
use longshore_model::fault::Result;
use serde_json::json;
use std::collections::BTreeSet;

/// `$1` is a list of words in lower case, and `$2` the same with those that stand in strings.
const NAMED: &str = "
    WITH said (word) AS (SELECT json_array_elements_text($1::json)),
    mentioned (word) AS (SELECT json_array_elements_text($2::json)),
    named AS (
        SELECT pg_class.oid, relkind FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE lower(relname) IN (TABLE mentioned) AND nspname NOT IN ('pg_catalog', 'information_schema')
        AND (pg_table_is_visible(pg_class.oid) OR lower(nspname) IN (TABLE mentioned))),
    does AS (
        SELECT bool_or(word IN ('insert', 'merge', 'copy', 'default', 'nextval')) AS inserts,
            bool_or(word IN ('update', 'merge')) AS updates,
            bool_or(word IN ('delete', 'merge')) AS deletes,
            bool_or(word = 'truncate') AS truncates, bool_or(word = 'nextval') AS draws
        FROM said)";

/// Each row is more SQL that may run, or else the name of a function that cannot be read.
const REACHED: &str = "
    SELECT CASE WHEN lanname = 'sql' AND prosrc = '' THEN pg_get_functiondef(pg_proc.oid)
        WHEN lanpltrusted THEN prosrc END, proname::text
    FROM pg_proc JOIN pg_language ON pg_language.oid = prolang, does
    WHERE lanname NOT IN ('internal', 'c') AND pronamespace <> 'pg_catalog'::regnamespace
    AND (lower(proname) IN (TABLE said) OR pg_proc.oid IN (
        SELECT tgfoid FROM pg_trigger JOIN named ON named.oid = tgrelid
        WHERE tgenabled <> 'D' AND (tgtype & 4 > 0 AND inserts OR tgtype & 8 > 0 AND deletes
            OR tgtype & 16 > 0 AND updates OR tgtype & 32 > 0 AND truncates)))
    UNION SELECT substring(pg_get_ruledef(pg_rewrite.oid) FROM ' DO .*'), ''
    FROM pg_rewrite JOIN named ON named.oid = ev_class
    UNION SELECT pg_get_expr(adbin, adrelid), ''
    FROM pg_attrdef JOIN named ON named.oid = adrelid, does WHERE inserts
    UNION SELECT 'nextval(' || objid::regclass || ')', ''
    FROM pg_depend JOIN named ON named.oid = refobjid JOIN pg_sequence ON seqrelid = objid, does
    WHERE inserts AND classid = 'pg_class'::regclass AND refclassid = classid
    UNION SELECT conrelid::regclass::text, ''
    FROM pg_constraint JOIN named ON named.oid = confrelid, does
    WHERE deletes AND confdeltype NOT IN ('a', 'r') OR updates AND confupdtype NOT IN ('a', 'r')
    UNION SELECT inhrelid::regclass::text, ''
    FROM pg_inherits JOIN named ON named.oid = inhparent JOIN pg_trigger ON tgrelid = inhrelid";

const SEQUENCES: &str = "
    SELECT seqrelid::regclass::text, seqincrement
    FROM pg_sequence JOIN named ON named.oid = seqrelid, does WHERE draws";

/// See [`crate::JobSql::contain`].
pub fn contain(
    db: &mut dyn Database,
    commands: &[String],
    sequences: bool,
) -> Result<Option<String>> {
    let (mut said, mut mentioned) = (BTreeSet::new(), BTreeSet::new());
    let (mut pending, mut seen) = (commands.to_vec(), BTreeSet::new());
    let mut params: [Datum; 2] = [json!([]).into(), json!([]).into()];
    // A routine that is only named, as in its GRANT, is not run.
    let is_idle = |it: &String| {
        let verbs = ["drop", "grant", "revoke", "comment", "set", "reset"];
        words(it, Flavor::Postgres).first().is_none_or(|verb| verbs.contains(&verb.as_str()))
    };
    pending.retain(|it| !is_idle(it));
    while !pending.is_empty() {
        for command in pending.drain(..) {
            if let Some(effect) = lasting_effect(&command, Flavor::Postgres) {
                return Ok(Some(effect));
            }
            let own = words(&command, Flavor::Postgres);
            mentioned.extend(own.iter().cloned());
            // A sequence is named in a string, and so is a table whose sequence is asked for.
            if own.iter().any(|word| word == "nextval") {
                mentioned.extend(words(&command.replace('\'', " "), Flavor::Postgres));
            }
            said.extend(own);
        }
        params = [json!(said).into(), json!(mentioned).into()];
        for row in db.query(&format!("{NAMED} {REACHED}"), &params)? {
            match row[0].text() {
                None => return Ok(Some(format!("what the function {} may do", row[1].string()))),
                Some(sql) if seen.insert(sql.to_owned()) => {
                    pending.extend(commands_of_body(sql, Flavor::Postgres));
                }
                Some(_) => {}
            }
        }
    }
    if !sequences || !said.contains("nextval") {
        return Ok(None);
    }
    let patience = literal(&db.value("SELECT current_setting('lock_timeout')", &[])?.string());
    for row in db.query(&format!("{NAMED} {SEQUENCES}"), &params)? {
        let (name, step) = (row[0].string(), row[1].shown().unwrap_or_default());
        // Only its owner may, and other sessions queue behind this one while it waits.
        let sql = format!(
            "SET LOCAL lock_timeout = '1s'; ALTER SEQUENCE {name} INCREMENT BY {step}; \
             SET LOCAL lock_timeout = {patience}"
        );
        if db.tentatively(|db| db.script(&sql))?.is_err() {
            return Ok(Some(format!("drawing from the sequence {name}")));
        }
    }
    Ok(None)
}
