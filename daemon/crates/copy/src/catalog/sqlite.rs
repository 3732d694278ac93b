//! SQLite's catalog. A column's type is only what its author meant, so `design` looks at the values too.

use super::definition::{parts, unquoted};
use super::gathered::Gathered;
use super::type_names::TypeName;
use crate::schema::{Column, Identity, Native, Role, Table, Ty};
use crate::source::{Reader, Texts};
use longshore_job::{Flavor, words};
use longshore_model::fault::Result;
use longshore_model::name::quote;

const OWN: &str = "WITH own AS (
    SELECT 'main' AS space, s.name, s.sql, list.wr FROM sqlite_schema s
    JOIN pragma_table_list list ON list.schema = 'main' AND list.name = s.name AND list.type = 'table'
    WHERE s.type = 'table' AND s.name NOT GLOB 'sqlite_*' AND instr(s.sql, '/*longshore:') = 0)";

const COLUMNS: &str = "
    SELECT space, own.name, c.name, c.type, c.\"notnull\", c.dflt_value, c.hidden
    FROM own, pragma_table_xinfo(own.name) c ORDER BY own.name, c.cid";

const INDEXES: &str = "
    SELECT space, own.name, '', 'p', c.name, 0, NULL, c.pk, NULL FROM own, pragma_table_info(own.name) c WHERE c.pk > 0
    UNION ALL SELECT space, own.name, i.name, iif(i.\"unique\", 'u', 'i'), iif(i.partial, NULL, c.name), c.desc, NULL, c.seqno, c.coll
    FROM own, pragma_index_list(own.name) i, pragma_index_xinfo(i.name) c WHERE i.origin <> 'pk' AND c.key
    ORDER BY 2, 3, 8";

/// A key has no name, and may name its parent in any letter case.
const LINKS: &str = "
    SELECT space, own.name, k.id, k.\"from\", space,
        coalesce((SELECT name FROM sqlite_schema WHERE name = k.\"table\" COLLATE NOCASE), k.\"table\"),
        k.\"to\", k.on_delete, k.on_update, NULL
    FROM own, pragma_foreign_key_list(own.name) k ORDER BY 2, k.id DESC, k.seq";

const OTHERS: &str = "
    SELECT 'main', tbl_name, type, name FROM sqlite_schema WHERE type = 'trigger' AND name NOT GLOB 'longshore_*'
    UNION ALL SELECT schema, NULL, replace(type, 'virtual', 'virtual table'), name FROM pragma_table_list
    WHERE schema = 'main' AND type IN ('view', 'virtual') ORDER BY 2, 3, 4";

/// Clauses that only a table's own text shows, and what each is called.
const CLAUSES: [(&str, &str); 3] =
    [("check", "check"), ("conflict", "conflict clause"), ("deferred", "deferral")];

pub fn read(reader: &mut dyn Reader, gathered: &mut Gathered) -> Result<()> {
    let query = |reader: &mut dyn Reader, sql: &str| reader.texts(&format!("{OWN} {sql}"));
    gathered.schema.home = "main".into();
    let tables = query(reader, "SELECT * FROM own")?;
    for row in &tables {
        let (mut table, words) = (
            Table { name: row.name(0), is_loose: true, ..Table::default() },
            words(row.text(2), Flavor::Sqlite),
        );
        let clauses = CLAUSES.iter().filter(|(word, _)| words.iter().any(|it| it == word));
        clauses.for_each(|(_, kind)| table.leave_out(kind, ""));
        gathered.add_table(table);
    }
    for row in query(reader, COLUMNS)? {
        if let Some(table) = gathered.table(&row).filter(|_| row.text(6) != "0") {
            table.leave_out("expression", row.text(2));
        }
        gathered.add_column(&row, column(&row), row.get(5));
    }
    for row in &tables {
        let Some(table) = gathered.table(row) else { continue };
        for part in parts(row.text(2), Flavor::Sqlite) {
            let collation = part
                .after(&["collate"])
                .and_then(<[_]>::first)
                .map(|it| unquoted(it).to_uppercase());
            if let Some((at, name)) =
                table.place_of(&part.name()).zip(collation).filter(|it| it.1 != "BINARY")
            {
                table.columns[at].native.collation = Some(name);
            }
        }
    }
    let mut indexes = query(reader, INDEXES)?;
    // An index that compares otherwise than its column does is more than that column.
    for row in &mut indexes {
        let column =
            gathered.table(row).and_then(|table| table.columns.get(table.place_of(row.get(4)?)?));
        let own = column.and_then(|it| it.native.collation.as_deref()).unwrap_or("BINARY");
        if row.get(8).is_some_and(|collation| !collation.eq_ignore_ascii_case(own)) {
            row.0[4] = None;
        }
    }
    gathered.add_indexes(&indexes);
    gathered.add_links(&query(reader, LINKS)?);
    gathered.add_others(&reader.texts(OTHERS)?);
    let has_counters =
        reader.first("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'")?;
    let counters = match has_counters.flag(0) {
        true => reader.texts("SELECT name, seq + 1 FROM sqlite_sequence")?,
        false => Vec::new(),
    };
    for row in &tables {
        let Some(table) = gathered.table(row) else { continue };
        let next = counters.iter().find(|it| it.text(0) == row.text(1)).and_then(|it| it.number(1));
        complete(table, !row.flag(3), next);
        measure(reader, table)?;
    }
    Ok(())
}

/// Finds the row id, and forgets the names that SQLite made up.
fn complete(table: &mut Table, has_row_id: bool, next: Option<i64>) {
    if let ([only], true) = (&table.primary_key()[..], has_row_id) {
        let column = &mut table.columns[*only];
        if column.native.declared.eq_ignore_ascii_case("integer") {
            (column.identity, column.not_null) = (Some(Identity { next, step: 1 }), true);
        }
    }
    let unnamed = |name: &str, role| role != Role::Plain && name.starts_with("sqlite_autoindex_");
    table.indexes.iter_mut().filter(|it| unnamed(&it.name, it.role)).for_each(|it| it.name.clear());
    table.links.iter_mut().for_each(|link| link.name.clear());
}

fn measure(reader: &mut dyn Reader, table: &mut Table) -> Result<()> {
    const SAMPLED: u64 = 100;
    let sizes = table.columns.iter().map(|it| format!("total(octet_length({}))", quote(&it.name)));
    let (sizes, name) = (Vec::from_iter(sizes.take(500)).join(" + "), table.name.sql());
    let rows = reader.first(&format!("SELECT count(*) FROM {name}"))?.number(0).unwrap_or(0);
    let sql = format!("SELECT {sizes} > 1 << 22 FROM (SELECT * FROM {name} LIMIT {SAMPLED})");
    (table.rows, table.is_bulky) = (rows, !sizes.is_empty() && reader.first(&sql)?.flag(0));
    Ok(())
}

fn column(row: &Texts) -> Column {
    let (declared, name) = (row.text(3), TypeName::of(row.text(3)));
    let says = |parts: &[&str]| parts.iter().any(|part| name.words.contains(part));
    let ty = match name.common(6) {
        Some(Ty::Integer(_) | Ty::Unsigned) => Ty::Integer(8),
        Some(Ty::Float32) => Ty::Float64,
        Some(Ty::Bytes(_)) => Ty::Bytes(None),
        Some(ty) => ty,
        None if says(&["int"]) && !says(&["point", "interval"]) => Ty::Integer(8),
        None if says(&["char", "clob", "text"]) => Ty::Text(None),
        None => Ty::Any,
    };
    // Any text at all may stand for a type.
    let bare = declared.split_once('(').map_or(declared, |(before, _)| before);
    let numbers = Vec::from_iter(name.numbers.iter().map(i64::to_string)).join(",");
    let is_plain = bare.chars().all(|c| c.is_ascii_alphanumeric() || " _".contains(c))
        && (bare == declared || declared[bare.len()..].replace(' ', "") == format!("({numbers})"));
    let declared = match declared {
        // Outside a strict table, it would turn text into numbers.
        "ANY" => String::new(),
        _ if is_plain && (name.common(6).is_some() || declared.is_empty()) => declared.into(),
        _ => quote(declared),
    };
    Column {
        name: row.text(2).into(),
        ty,
        native: Native {
            declared,
            has_text_default: row.text(5).contains('\''),
            ..Native::default()
        },
        not_null: row.flag(4),
        ..Column::default()
    }
}
