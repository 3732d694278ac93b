//! Naming the grants that a job lacks, before it reads a record. The server's own error names only the
//! object, and comes only once a statement needs it.

use super::connection::Postgres;
use crate::ledger::own::OwnTables;
use crate::rules::{Assignment, BoundRule, Layout, assigned};
use crate::{Filled, Session, Table, joined, literal};
use longshore_job::Plan;
use longshore_model::fault::{Cause, Fault, Result};

/// Fails with all the statements that would grant what is missing.
pub fn check(db: &mut Postgres, layout: &Layout, plan: &Plan) -> Result<()> {
    let targets: Vec<_> = layout.targets.iter().map(|table| table.name.clone()).collect();
    let own = OwnTables::name(db, plan, &targets)?;
    let tables = own.work_tables().chain(own.error_tables()).chain([&own.log]);
    let mut queries: Vec<_> = tables.flat_map(|table| of_schema(&table.schema)).collect();
    for rule in &layout.rules {
        queries.extend(of_rule(&layout.targets[rule.target], rule));
    }
    queries.extend(layout.targets.iter().filter(|_| plan.guard).map(of_guard));
    queries.sort();
    queries.dedup();
    let sql = format!(
        "SELECT quote_ident(current_user), need FROM ({}) AS missing (need) ORDER BY need",
        queries.join(" UNION ")
    );
    let rows = db.query(&sql, &[])?;
    let Some(role) = rows.first().map(|row| row[0].string()) else { return Ok(()) };
    let needs = || rows.iter().map(|row| row[1].string());
    let why = format!("permission denied: the role {role} lacks {}", joined(needs(), ", "));
    let grants = joined(needs().map(|need| format!("GRANT {need} TO {role};")), " ");
    Err(Fault::new(Cause::Permission, why)
        .advise(format!("Have the owner run: {grants} Then run the job again.")))
}

// Each query below gives a grant, as it stands between GRANT and TO, if the role lacks it.

fn of_schema(schema: &str) -> [String; 2] {
    ["USAGE", "CREATE"].map(|right| {
        format!(
            "SELECT '{right} ON SCHEMA ' || quote_ident(nspname) FROM pg_namespace
            WHERE nspname = {} AND NOT has_schema_privilege(oid, '{right}')",
            literal(schema)
        )
    })
}

fn of_rule(table: &Table, rule: &BoundRule) -> Vec<String> {
    let name = format!("{}::regclass", literal(&table.name.sql()));
    let lacks =
        |right: &str, has: String| format!("SELECT '{right} ON ' || {name} WHERE NOT ({has})");
    let on_columns = |(right, columns): (&str, &Vec<Assignment>)| {
        let each = columns.iter().map(|it| {
            format!(
                "has_column_privilege({name}, {}, '{right}')",
                literal(&table.columns[it.column].name)
            )
        });
        (!columns.is_empty()).then(|| lacks(right, joined(each, " AND ")))
    };
    let reading = lacks("SELECT", format!("has_any_column_privilege({name}, 'SELECT')"));
    let closing = rule.periods.iter().map(|periods| ("UPDATE", &periods.closing));
    let columns = [("SELECT", &rule.key), ("INSERT", &rule.values), ("UPDATE", &rule.set)];
    let deleting =
        rule.deletes().then(|| lacks("DELETE", format!("has_table_privilege({name}, 'DELETE')")));
    let drawn = (0..table.columns.len()).filter(|place| {
        rule.mode.inserts()
            && table.columns[*place].filled == Filled::Sequence
            && assigned(&rule.values, *place).is_none()
    });
    let drawing = drawn.filter_map(|place| of_sequence(table, place));
    columns
        .into_iter()
        .chain(closing)
        .filter_map(on_columns)
        .chain([reading])
        .chain(deleting)
        .chain(drawing)
        .collect()
}

/// An identity column draws with no grant. A partition may have a sequence of its own, which is not drawn from.
fn of_sequence(table: &Table, column: usize) -> Option<String> {
    let ids = joined(table.sequences.iter().filter(|it| it.column == column).map(|it| &it.id), ",");
    (!ids.is_empty()).then(|| {
        format!(
            "SELECT 'USAGE ON SEQUENCE ' || min(id)::regclass FROM unnest('{{{ids}}}'::oid[]) AS id
            HAVING NOT bool_or(has_sequence_privilege(id, 'USAGE, UPDATE') OR EXISTS (
                SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = id AND deptype = 'i'))"
        )
    })
}

fn of_guard(table: &Table) -> String {
    let name = format!("{}::regclass", literal(&table.name.sql()));
    format!(
        "SELECT 'TRIGGER ON ' || id FROM (SELECT {name} UNION SELECT relid FROM pg_partition_tree({name})) AS tree (id)
        WHERE NOT has_table_privilege(id, 'TRIGGER')"
    )
}
