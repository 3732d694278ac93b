//! Moving the target's counters on to where the source's are. None is ever moved back.

use crate::design::Target;
use crate::pairing::Pairing;
use crate::schema::{Identity, Schema};
use longshore_database::{Column, Database, Filled, TableName};
use longshore_job::Flavor;
use longshore_model::fault::Result;
use longshore_model::name::quote;

/// The sequence behind the column `$2` of the table `$1`.
const SEQUENCE: &str = "
    SELECT coalesce(pg_get_serial_sequence($1, $2)::regclass, (
        SELECT refobjid::regclass FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
        JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid AND refclassid = 'pg_class'::regclass
        JOIN pg_sequence ON seqrelid = refobjid WHERE adrelid = $1::regclass AND attname = $2 LIMIT 1
    ))::text";

/// For each counter that may have to move: how a message names it, and the statement.
pub fn all(
    db: &mut dyn Database,
    schema: &Schema,
    pairings: &[Pairing],
    target: &Target,
) -> Result<Vec<(String, String)>> {
    let mut all = Vec::new();
    for pairing in pairings {
        for (slot, (place, _)) in pairing.places.iter().enumerate() {
            let (table, column) = (&pairing.table().name, pairing.column(slot));
            let is_counted = column.filled == Filled::Sequence
                || pairing.table().sequences.iter().any(|it| it.column == pairing.places[slot].1);
            if let Some(identity) = pairing.source.columns[*place].identity.filter(|_| is_counted) {
                let sql = of_column(db, table, column, identity, target)?;
                all.extend(sql.map(|sql| (format!("of {table}.{}", column.name), sql)));
            }
        }
    }
    for (name, Identity { next, step }) in schema.sequences.iter().filter(|_| target.is_alike()) {
        let name =
            TableName { schema: target.schema_for(&name.schema, &schema.home), ..name.clone() };
        let sql = "SELECT 1 FROM pg_sequence WHERE seqrelid = to_regclass($1)";
        if let (Some(next), false) =
            (next, db.query(sql, &[name.sql().as_str().into()])?.is_empty())
        {
            all.push((name.to_string(), postgres(&name.sql(), &next.to_string(), *step)));
        }
    }
    Ok(all)
}

fn of_column(
    db: &mut dyn Database,
    table: &TableName,
    column: &Column,
    Identity { next, step }: Identity,
    target: &Target,
) -> Result<Option<String>> {
    let (name, on, own) = (quote(&column.name), table.sql(), target.flavor.string(&table.name));
    Ok(match (target.flavor, next) {
        (Flavor::Postgres, _) => {
            let sequence =
                db.value(SEQUENCE, &[on.as_str().into(), column.name.as_str().into()])?;
            let last = format!(
                "(SELECT {}({name})::numeric + {step} FROM {on})",
                if step > 0 { "max" } else { "min" }
            );
            let wanted = next.map_or(last.clone(), |next| format!("{last}, {next}"));
            sequence.text().map(|sequence| postgres(sequence, &wanted, step))
        }
        // These follow the values that they are given.
        (_, None) => None,
        (Flavor::Mssql, Some(next)) => {
            let (table, last) = (Flavor::Mssql.string(&on), next.saturating_sub(step));
            let is_behind =
                format!("IDENT_CURRENT({table}) {} {last}", if step > 0 { "<" } else { ">" });
            // A table that has never had a row starts at the value itself, and any other a step later.
            let is_unused = format!(
                "EXISTS (SELECT 1 FROM sys.identity_columns WHERE object_id = OBJECT_ID({table}) AND last_value IS NULL)"
            );
            let reseed = |value| format!("DBCC CHECKIDENT ({table}, RESEED, {value})");
            Some(format!(
                "IF {is_behind} BEGIN IF {is_unused} {} ELSE {} END",
                reseed(next),
                reseed(last)
            ))
        }
        _ if step < 0 => None,
        (Flavor::Mysql, Some(next)) => {
            if !target.is_mariadb {
                db.script("SET SESSION information_schema_stats_expiry = 0")?;
            }
            let sql = "SELECT auto_increment FROM information_schema.tables WHERE table_schema = database() AND table_name = $1";
            let now = db.value(sql, &[table.name.as_str().into()])?.number();
            (i128::from(now) < i128::from(next))
                .then(|| format!("ALTER TABLE {on} AUTO_INCREMENT = {next}"))
        }
        (Flavor::Sqlite, Some(next)) => {
            let sql = "SELECT 1 FROM sqlite_schema WHERE name = $1 AND sql LIKE '%AUTOINCREMENT%'
                AND EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence')";
            let remembers = !db.query(sql, &[table.name.as_str().into()])?.is_empty();
            remembers.then(|| {
                format!(
                    "INSERT INTO sqlite_sequence SELECT {own}, 0 WHERE {own} NOT IN (SELECT name FROM sqlite_sequence); \
                     UPDATE sqlite_sequence SET seq = max(seq, {}) WHERE name = {own}",
                    next.saturating_sub(1)
                )
            })
        }
    })
}

/// Has a sequence give the furthest of `wanted` next, unless it is further. It may then have none left.
fn postgres(sequence: &str, wanted: &str, step: i64) -> String {
    let (sequence, further) =
        (Flavor::Postgres.string(sequence), if step > 0 { "greatest" } else { "least" });
    format!(
        "SELECT setval(seqrelid, least(greatest(next, seqmin), seqmax)::bigint, next NOT BETWEEN seqmin AND seqmax) \
         FROM pg_sequence, (SELECT {further}({wanted}, nextval({sequence})) OFFSET 0) AS own (next) \
         WHERE seqrelid = {sequence}::regclass AND sign(seqincrement) = sign({step})"
    )
}
