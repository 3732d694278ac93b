//! Moving sequences past the values that a load has put into their columns.

use crate::{Column, Database, Datum, Filled, Sequence, Table};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;

/// The sequences that the columns listed in `$2` draw from, in the table `$1`, its parents or its partitions.
const SEQUENCES: &str = r"
    WITH RECURSIVE
    up (id) AS (SELECT regclassin($1::cstring)::oid UNION SELECT inhparent FROM pg_inherits JOIN up ON inhrelid = id),
    down (id) AS (SELECT regclassin($1::cstring)::oid UNION SELECT inhrelid FROM pg_inherits JOIN down ON inhparent = id)
    SELECT DISTINCT attname::text, seqrelid::text
    FROM (TABLE up UNION TABLE down) AS kin JOIN pg_attribute ON attrelid = id
        AND attname = ANY (ARRAY(SELECT json_array_elements_text($2::json)::name))
    CROSS JOIN LATERAL (
        SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'i'
            AND refclassid = 'pg_class'::regclass AND refobjid = id AND refobjsubid = attnum
        UNION SELECT refobjid FROM pg_attrdef
        JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid
            AND refclassid = 'pg_class'::regclass
        WHERE adrelid = id AND adnum = attnum
            AND pg_get_expr(adbin, adrelid) ~ '^\(?nextval\(''.*''::regclass\)(\)::\w+)?$'
        UNION SELECT refobjid FROM pg_depend WHERE classid = 'pg_type'::regclass AND objid = atttypid
            AND refclassid = 'pg_class'::regclass AND NOT atthasdef
    ) AS used (sequence) JOIN pg_sequence ON seqrelid = sequence ORDER BY 1, 2";

/// A sequence may be renamed or altered while a run is open, so only its oid is kept.
const SETTINGS: &str = "
    SELECT seqrelid::regclass::text, seqincrement, seqmin, seqmax,
        (has_sequence_privilege(seqrelid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE'))::int
    FROM pg_sequence JOIN pg_class ON pg_class.oid = seqrelid WHERE seqrelid = $1::oid";

/// `table` is a quoted name or an oid. One that `has_kin` is a partition or has some, and they may have defaults that it lacks.
pub fn find(
    db: &mut dyn Database,
    table: &str,
    columns: &[Column],
    has_kin: bool,
) -> Result<Vec<Sequence>> {
    let may_draw = |it: &&Column| it.is_exact_number() && (it.filled != Filled::Null || has_kin);
    let names: Vec<_> = columns.iter().filter(may_draw).map(|column| &column.name).collect();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let rows = db.query(SEQUENCES, &[table.into(), serde_json::json!(names).into()])?;
    let sequences = rows.iter().filter_map(|row| {
        let column = columns.iter().position(|column| row[0].text() == Some(&column.name))?;
        Some(Sequence { column, id: row[1].string() })
    });
    Ok(sequences.collect())
}

/// A sequence keeps to its own steps, which other servers' sequences may interleave with.
pub fn advance(db: &mut dyn Database, table: &Table, sequence: &Sequence) -> Result<()> {
    let (column, table) = (&table.columns[sequence.column].name, &table.name);
    let Some(row) = db.query(SETTINGS, &[sequence.id.as_str().into()])?.pop() else {
        return Ok(());
    };
    // Under a view, it may be in a schema that the role cannot name.
    let (name, rises) = (format!("{}::regclass", sequence.id), row[1].number() > 0);
    let (sequence, column) = (row[0].string(), quote(column));
    // Only a sequence's own row says where it was restarted.
    let next = match row[4] {
        Datum::Integer(1) => {
            format!(
                "SELECT last_value::numeric + CASE WHEN is_called THEN $1 ELSE 0 END FROM {sequence}"
            )
        }
        _ => format!(
            "SELECT coalesce(pg_sequence_last_value({name})::numeric + $1, nextval({name}))"
        ),
    };
    let sql = format!(
            "SELECT setval({name}, (next + div(far - next, $1) * $1)::bigint)
            FROM ({next}) AS now (next),
                (SELECT {}({column})::numeric FROM {} WHERE {column} BETWEEN $2 AND $3) AS loaded (far)
            WHERE (far - next) * $1 >= 0",
            if rises { "max" } else { "min" },
            table.sql()
        );
    db.query(&sql, &row[1..4]).map(drop).map_err(|fault| match fault.cause {
        Cause::Permission => Fault::new(
            Cause::Permission,
            format!("{}; moving it needs USAGE, UPDATE ON SEQUENCE {sequence}", fault.message),
        ),
        _ => fault,
    })
}
