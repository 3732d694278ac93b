//! What the summary of a copy says of its tables.

use longshore_model::state::{Compared, CopyReport, Mismatch, TableReport};
use longshore_model::text::{counted, grouped};

/// So many rows that differ are named for each table. `--json` has more.
const NAMED: usize = 10;

/// The tables, as rows of cells.
pub fn tables(report: &CopyReport) -> Vec<Vec<String>> {
    let row = |table: &TableReport| {
        let created = if table.created { "created" } else { "" };
        vec![table.target.clone(), created.into(), table.counts.to_string()]
    };
    report.tables.iter().map(row).collect()
}

/// The lines that follow the tables.
pub fn findings(report: &CopyReport) -> Vec<String> {
    let mut lines = Vec::new();
    for kind in report.left_out.chunk_by(|a, b| a.kind == b.kind) {
        let names = Vec::from_iter(kind.iter().map(|it| &*it.name));
        lines.push(format!("not carried over ({}): {}", kind[0].kind, names.join(", ")));
    }
    lines.extend(report.problems.iter().map(|problem| format!("problem: {problem}")));
    let Some(verified) = &report.verified else { return lines };
    let (equal, others): (Vec<_>, Vec<_>) = verified.iter().partition(|it| it.is_equal);
    let rows = counted(equal.iter().map(|it| it.source_rows).sum(), "row");
    lines.push(format!(
        "equal to the source: {} of {}, with {rows}",
        equal.len(),
        counted(verified.len() as u64, "table")
    ));
    others.into_iter().for_each(|table| differences(table, &mut lines));
    lines
}

fn differences(table: &Compared, lines: &mut Vec<String>) {
    let counts = [(table.changed, "changed"), (table.missing, "missing"), (table.extra, "extra")];
    let counts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, how)| format!("{} {how}", grouped(*count)));
    lines.push(format!(
        "{} differs: {}{} ({} in the source, {} here)",
        table.table,
        if table.is_complete { "" } else { "at least " },
        Vec::from_iter(counts).join(", "),
        counted(table.source_rows, "row"),
        grouped(table.target_rows)
    ));
    for row in table.rows.chunk_by(|a, b| a.how == b.how).flat_map(|kind| kind.iter().take(NAMED)) {
        let how = match row.how {
            Mismatch::Changed => format!("changed in {}", row.columns.join(", ")),
            Mismatch::Missing => "missing".into(),
            Mismatch::Extra => "not in the source".into(),
        };
        lines.push(format!("  {}: {how}", row.key.replace('\n', "\\n")));
    }
}
