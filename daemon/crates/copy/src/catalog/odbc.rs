//! What an ODBC driver's catalog calls say. Their columns are in the standard's order, counted here from 0.

use super::gathered::Gathered;
use super::type_names::TypeName;
use crate::schema::{Column, Native, Table, Ty};
use crate::source::{Reader, Texts};
use longshore_database::TableName;
use longshore_model::fault::Result;
use std::collections::BTreeSet;

/// No column is declared longer than this, so a driver that says so means that there is no limit.
const LONGEST: u32 = 65_535;

/// What two drivers do not tell. Each row is a partition, a table with heirs, or an index that is more than
/// its columns: then its schema, its table, and an index's name.
const QUIRKS: [(&str, &str); 2] = [
    (
        "PostgreSQL",
        "SELECT CASE WHEN c.relispartition THEN 'partition' WHEN i.oid IS NULL THEN 'heirs' ELSE 'index' END AS quirk,
            nspname, c.relname, CASE WHEN NOT c.relispartition THEN i.relname END AS own
         FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
         JOIN (SELECT oid, NULL::oid FROM pg_class WHERE relispartition OR (relkind = 'r' AND relhassubclass)
            UNION SELECT indrelid, indexrelid FROM pg_index WHERE indnatts > indnkeyatts OR indpred IS NOT NULL
         ) AS odd (id, index) ON id = c.oid LEFT JOIN pg_class i ON i.oid = index",
    ),
    (
        "SQLite",
        "SELECT 'index' AS quirk, '' AS space, t.name, i.name AS own FROM sqlite_master t, pragma_index_list(t.name) i
         WHERE t.type = 'table' AND i.partial",
    ),
];

pub fn read(reader: &mut dyn Reader, gathered: &mut Gathered) -> Result<()> {
    let about = reader.catalog("about", None)?;
    let is = |name: &str| about.iter().any(|row| row.text(0) == name);
    // These two drivers make up a size for a column that has none.
    let is_loose = is("SQLite") || is("PostgreSQL");
    let tables = reader.catalog("tables", None)?;
    let known = QUIRKS.iter().find(|(name, _)| is(name));
    let quirks = known.map(|(_, sql)| reader.texts(sql)).transpose()?.unwrap_or_default();
    let has = |quirk: &str, table: &TableName, name: &str| {
        quirks.iter().any(|it| it.text(0) == quirk && it.name(1) == *table && it.text(3) == name)
    };
    for row in &tables {
        match row.text(3) {
            _ if row.text(4).starts_with("longshore:") || is_own(row.text(2)) => {}
            _ if has("partition", &row.name(1), "") => {}
            "TABLE" => gathered.add_table(Table {
                name: row.name(1),
                is_loose,
                has_heirs: has("heirs", &row.name(1), ""),
                ..Table::default()
            }),
            "VIEW" => {
                gathered.add_others(&[texts([Some(row.text(1)), None, Some("view"), row.get(2)])]);
            }
            _ => {}
        }
    }
    let names: Vec<_> = gathered.tables().map(|table| table.name.clone()).collect();
    let schemas: BTreeSet<_> = names.iter().map(|name| &name.schema).collect();
    gathered.schema.home = match Vec::from_iter(schemas)[..] {
        [only] => only.clone(),
        _ => "public".into(),
    };
    for name in &names {
        let (schema, table) = (Some(&*name.schema), Some(&*name.name));
        // The name is taken as a pattern, which may fit other tables too.
        for row in reader.catalog("columns", Some(name))?.iter().filter(|it| it.get(2) == table) {
            gathered.add_column(&texts([schema, table]), column(row, is("SQLite")), row.get(12));
        }
        let mut primary = reader.catalog("primary_keys", Some(name))?;
        primary.sort_by_key(|row| row.number::<u32>(4));
        let part = |row: &Texts| texts([schema, table, Some(""), Some("p"), row.get(3)]);
        gathered.add_indexes(&Vec::from_iter(primary.iter().map(part)));

        let mut indexes = reader.catalog("indexes", Some(name))?;
        indexes.retain(|row| row.get(5).is_some());
        indexes.sort_by_key(|row| (row.text(5).to_owned(), row.number::<u32>(7)));
        let part = |row: &Texts| {
            let role = if row.flag(3) { "i" } else { "u" };
            let column =
                row.get(8).filter(|_| row.text(12).is_empty() && !has("index", name, row.text(5)));
            let descends = (row.text(9) == "D").then_some("1");
            texts([schema, table, row.get(5), Some(role), column, descends])
        };
        gathered.add_indexes(&Vec::from_iter(indexes.iter().map(part)));
        gathered.add_links(&links(reader.catalog("foreign_keys", Some(name))?, [schema, table]));
    }
    for table in gathered.tables() {
        let primary = table.primary_key();
        let mut seen = false;
        table.indexes.retain(|it| it.places() != primary || !std::mem::replace(&mut seen, true));
        table
            .indexes
            .iter_mut()
            .filter(|it| it.name.starts_with("sqlite_"))
            .for_each(|it| it.name.clear());
        table.links.iter_mut().filter(|it| it.name.starts_with('#')).for_each(|it| it.name.clear());
    }
    Ok(())
}

/// Not every driver shows the comment that marks them.
fn is_own(table: &str) -> bool {
    let purpose = table.strip_prefix("longshore_").unwrap_or_default();
    ["loads", "deliveries", "targets", "states"].contains(&purpose) || table == "sqlite_sequence"
}

fn texts<const N: usize>(values: [Option<&str>; N]) -> Texts {
    Texts(values.iter().map(|value| value.map(str::to_owned)).collect())
}

/// A key with no name gets a number, which its first column starts.
fn links(rows: Vec<Texts>, [schema, table]: [Option<&str>; 2]) -> Vec<Texts> {
    let action = |code: &str| match code {
        "0" => Some("CASCADE"),
        "1" => Some("RESTRICT"),
        "2" => Some("SET NULL"),
        "4" => Some("SET DEFAULT"),
        _ => None,
    };
    let mut number = 0;
    let link = |row: &Texts| {
        number += u32::from(row.text(8) == "1");
        let unnamed = format!("#{number}");
        let name = row.get(11).filter(|name| !name.is_empty()).unwrap_or(&unnamed);
        let (on_update, on_delete) = (action(row.text(9)), action(row.text(10)));
        let parent = [Some(row.text(1)), row.get(2), row.get(3)];
        let [a, b, c] = parent;
        texts([schema, table, Some(name), row.get(7), a, b, c, on_delete, on_update])
    };
    let mut links: Vec<_> = rows.iter().map(link).collect();
    links.sort_by(|a, b| a.get(2).cmp(&b.get(2)));
    links
}

/// With `is_sqlite`, any integer has 64 bits.
fn column(row: &Texts, is_sqlite: bool) -> Column {
    let (size, digits) = (row.number::<u32>(6), row.number::<u8>(8));
    let length = size.filter(|size| (1..LONGEST).contains(size));
    let named = TypeName::of(row.text(5)).common(6);
    let ty = match (row.number(4).unwrap_or(0), named) {
        // Drivers give these as text or as a float, or leave out the zone.
        (_, Some(ty @ (Ty::Boolean | Ty::Uuid | Ty::Json | Ty::Instant(_) | Ty::Text(None)))) => ty,
        (2 | 3, _) | (_, Some(Ty::Decimal(_))) => {
            let declared = length.zip(digits.map(i32::from));
            Ty::Decimal(declared.filter(|(all, scale)| scale.cast_unsigned() <= *all))
        }
        (-6 | 5 | 4, _) if is_sqlite => Ty::Integer(8),
        (-6 | 5 | 4 | -5, Some(ty)) if TypeName::of(row.text(5)).is_unsigned => ty,
        (-7, _) => Ty::Boolean,
        (-6 | 5, _) => Ty::Integer(2),
        (4, _) => Ty::Integer(4),
        (-5, _) => Ty::Integer(8),
        (7, _) => Ty::Float32,
        (6 | 8, _) => Ty::Float64,
        (9 | 91, _) => Ty::Date,
        (10 | 92, _) => Ty::Time(6),
        (11 | 93, _) => Ty::Timestamp(6),
        (-11, _) => Ty::Uuid,
        (-4..=-2, _) => Ty::Bytes(None),
        (1 | 12 | -8 | -9, Some(Ty::Text(_))) => Ty::Text(length),
        _ => Ty::Text(None),
    };
    Column {
        name: row.text(3).into(),
        ty,
        native: Native { declared: format!("{ty:?}"), ..Native::default() },
        not_null: row.text(10) == "0",
        ..Column::default()
    }
}
