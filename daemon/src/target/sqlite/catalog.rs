//! Reading a table's definition.

use super::Sqlite;
use crate::fault::Result;
use crate::format::Kind;
use crate::target::*;

pub fn in_main(name: &Datum) -> TableName {
    TableName { schema: "main".into(), name: name.string() }
}

pub fn describe(db: &mut Sqlite, name: &TableName) -> Result<Table> {
    let mut ask = |sql: &str| db.query(sql, &[name.name.as_str().into()]);
    // Hidden 1 is a virtual table's own column; 2 and 3 are generated.
    let described = ask("SELECT name, type, \"notnull\", dflt_value IS NOT NULL, pk, hidden \
         FROM pragma_table_xinfo($1) WHERE hidden <> 1 ORDER BY cid")?;
    let place = |name: &Datum| described.iter().position(|row| row[0] == *name);
    let primary_key: Vec<_> =
        (0..described.len()).filter(|i| described[*i][4].number() > 0).collect();
    let entries = ask(
        "SELECT list.name, list.\"unique\" AND NOT list.partial, list.origin, info.name, list.\"unique\" \
         FROM pragma_index_list($1) AS list, pragma_index_info(list.name) AS info \
         ORDER BY list.name, info.seqno",
    )?;
    // A primary key with no index of its own is the row id.
    let row_id =
        primary_key.first().filter(|_| entries.iter().all(|row| row[2].text() != Some("pk")));
    let mut uniques: Vec<_> = row_id.map(|column| vec![*column]).into_iter().collect();
    let (mut indexed, mut opaque) = (uniques.concat(), false);
    for index in entries.chunk_by(|a, b| a[0] == b[0]) {
        indexed.extend(place(&index[0][3]));
        let columns: Option<Vec<_>> = index.iter().map(|row| place(&row[3])).collect();
        let listed = columns.filter(|_| index[0][1].number() == 1);
        opaque |= listed.is_none() && index[0][4].number() == 1;
        uniques.extend(listed);
    }
    let columns = described.iter().enumerate().map(|(place, row)| Column {
        name: row[0].string(),
        declared: row[1].string(),
        ty: column_type(&row[1].string()),
        not_null: row[2].number() == 1 || primary_key.contains(&place),
        filled: match (row[5].number(), row[3].number()) {
            (2.., _) => Filled::Generated,
            _ if row_id == Some(&place) => Filled::Sequence,
            (_, 1) => Filled::Default,
            _ => Filled::Null,
        },
    });
    let parents = ask(
        "SELECT DISTINCT parent.name FROM pragma_foreign_key_list($1) AS fk, sqlite_schema AS parent \
         WHERE parent.type = 'table' AND parent.name = fk.\"table\" COLLATE NOCASE",
    )?;
    let referrers = ask("SELECT child.name, fk.on_delete NOT IN ('NO ACTION', 'RESTRICT'), \
         fk.on_update NOT IN ('NO ACTION', 'RESTRICT') \
         FROM sqlite_schema AS child, pragma_foreign_key_list(child.name) AS fk \
         WHERE child.type = 'table' AND fk.\"table\" = $1 COLLATE NOCASE")?;
    let triggers = ask(
        "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE",
    )?;
    let definition =
        ask("SELECT lower(sql) FROM sqlite_schema WHERE type = 'table' AND name = $1")?;
    let says_conflict =
        |sql: &str| sql.split(|c: char| !c.is_alphanumeric() && c != '_').any(|w| w == "conflict");
    Ok(Table {
        name: name.clone(),
        columns: columns.collect(),
        primary_key,
        uniques,
        indexed,
        // No pragma lists them.
        checks: Vec::new(),
        foreign_keys: (parents.iter())
            .map(|row| ForeignKey {
                columns: Vec::new(),
                parent: in_main(&row[0]),
                parent_columns: Vec::new(),
            })
            .collect(),
        referrers: (referrers.iter())
            .map(|row| Referrer {
                table: in_main(&row[0]),
                follows_deletes: row[1].number() == 1,
                follows_updates: row[2].number() == 1,
            })
            .collect(),
        reactive: triggers.iter().any(|row| !row[0].string().starts_with(MARK)),
        opaque,
        merges: false,
        resolves_conflicts: definition.iter().any(|row| says_conflict(&row[0].string())),
    })
}

/// A declared type that Longshore does not know goes by SQLite's rules of affinity.
fn column_type(declared: &str) -> Type {
    let upper = declared.to_ascii_uppercase();
    let says = |words: &[&str]| words.iter().any(|word| upper.contains(word));
    let keeps_text = !says(&["INT"])
        && (says(&["CHAR", "CLOB", "TEXT", "BLOB"]) || ["", "ANY"].contains(&&*upper));
    let kind = Kind::declared(declared).unwrap_or(match () {
        () if says(&["INT"]) && !says(&["POINT", "INTERVAL"]) => {
            Kind::Integer { min: i64::MIN, max: i64::MAX }
        }
        () if says(&["BLOB"]) => Kind::Bytes,
        () if !keeps_text && says(&["REAL", "FLOA", "DOUB"]) => Kind::Float64,
        () => Kind::Text { max_chars: None },
    });
    let numeric_affinity = !keeps_text && matches!(kind, Kind::Text { .. } | Kind::Json);
    Type { numeric_affinity, ..super::dialect::SqliteDialect.type_of(kind) }
}
