//! PostgreSQL's catalog. A partitioned table counts as one table, and a domain as the type under it.

use super::gathered::Gathered;
use super::type_names::TypeName;
use crate::schema::{Column, Custom, Identity, Native, Table, Ty};
use crate::source::{Reader, Texts};
use longshore_model::fault::Result;

/// Each query starts with this.
const OWN: &str = include_str!("postgres/own.sql");

pub fn read(reader: &mut dyn Reader, gathered: &mut Gathered) -> Result<()> {
    let query = |reader: &mut dyn Reader, sql: &str| reader.texts(&format!("{OWN}{sql}"));
    gathered.schema.home = "public".into();
    for row in query(reader, include_str!("postgres/tables.sql"))? {
        let (rows, is_bulky) = (row.number(2).unwrap_or(0), row.flag(3));
        let table = Table { name: row.name(0), rows, is_bulky, ..Table::default() };
        gathered.add_table(Table {
            has_heirs: row.flag(4),
            is_scattered: row.flag(6),
            server: row.number(5).unwrap_or(0),
            ..table
        });
    }
    for row in query(reader, include_str!("postgres/columns.sql"))? {
        if gathered.table(&row).is_some() {
            let column = column(reader, &row)?;
            gathered.add_column(&row, column, row.get(5));
        }
    }
    gathered.add_indexes(&query(reader, include_str!("postgres/indexes.sql"))?);
    gathered.add_links(&query(reader, include_str!("postgres/links.sql"))?);
    gathered.add_others(&query(reader, include_str!("postgres/others.sql"))?);
    for row in query(reader, include_str!("postgres/sequences.sql"))? {
        if gathered.schema.others.iter().any(|(name, _)| *name == row.name(0)) {
            let position = position(reader, row.get(2), row.number(3).unwrap_or(1))?;
            gathered.schema.sequences.push((row.name(0), position));
        }
    }
    Ok(())
}

/// Only a sequence's own row says where it was restarted. `sequence` is `None` if that may not be read.
fn position(reader: &mut dyn Reader, sequence: Option<&str>, step: i64) -> Result<Identity> {
    let Some(sequence) = sequence else { return Ok(Identity { next: None, step }) };
    let state = reader.first(&format!("SELECT last_value, is_called FROM {sequence}"))?;
    let next = state
        .number::<i64>(0)
        .and_then(|last| last.checked_add(if state.flag(1) { step } else { 0 }));
    Ok(Identity { next, step })
}

fn column(reader: &mut dyn Reader, row: &Texts) -> Result<Column> {
    let (declared, name) = (row.text(3), TypeName::of(row.text(3)));
    let custom = row.get(7).map(|_| Custom {
        name: row.name(7),
        labels: row.get(9).and_then(|json| serde_json::from_str(json).ok()),
        is_array: declared.ends_with("[]"),
    });
    let ty = match &*name.words {
        _ if custom.is_some() || declared.ends_with("[]") => None,
        "character" => name.length().map(Ty::Padded),
        "money" => Some(Ty::Decimal(None)),
        "oid" => Some(Ty::Integer(8)),
        _ => name.common(6),
    };
    let step = row.number::<i64>(10).filter(|_| matches!(ty, Some(Ty::Integer(_))));
    let identity = step.map(|step| position(reader, row.get(11), step));
    Ok(Column {
        name: row.text(2).into(),
        ty: ty.unwrap_or(Ty::Text(None)),
        native: Native {
            declared: declared.into(),
            collation: row.get(6).map(Into::into),
            custom,
            ..Native::default()
        },
        not_null: row.flag(4),
        default: None,
        identity: identity.transpose()?,
    })
}
