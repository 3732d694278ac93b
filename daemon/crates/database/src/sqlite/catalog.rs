//! Finding a table, and reading its definition.

use super::connection::Sqlite;
use super::types::column_type;
use super::views;
use crate::*;
use longshore_job::{Flavor, tokens, words};
use longshore_model::fault::Result;
use longshore_model::name::{SqlName, quote};

impl Catalog for Sqlite {
    fn find(&mut self, name: &SqlName) -> Result<Option<TableName>> {
        if name.schema.as_ref().is_some_and(|schema| !schema.text.eq_ignore_ascii_case("main")) {
            return Ok(None);
        }
        Ok(self.tables_named(&name.name.text)?.pop())
    }

    fn default_schema(&mut self) -> Result<String> {
        Ok("main".into())
    }

    fn tables_named(&mut self, name: &str) -> Result<Vec<TableName>> {
        let sql = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name = $1 COLLATE NOCASE";
        Ok(self.query(sql, &[name.into()])?.iter().map(|row| in_main(&row[0])).collect())
    }

    fn describe(&mut self, name: &TableName) -> Result<Table> {
        describe(self, name)
    }

    /// A job cannot define functions.
    fn may_read_tables(&mut self, _expressions: &str) -> Result<bool> {
        Ok(false)
    }
}

fn in_main(name: &Datum) -> TableName {
    TableName { schema: "main".into(), name: name.string() }
}

fn describe(db: &mut Sqlite, name: &TableName) -> Result<Table> {
    let mut ask = |sql: &str| db.query(sql, &[name.name.as_str().into()]);
    // Hidden 1 is a virtual table's own column; 2 and 3 are generated.
    let described =
        ask("SELECT name, type, \"notnull\", dflt_value IS NOT NULL, pk, hidden, dflt_value \
         FROM pragma_table_xinfo($1) WHERE hidden <> 1 ORDER BY cid")?;
    let place = |name: &Datum| described.iter().position(|row| row[0] == *name);
    let primary_key: Vec<_> =
        (0..described.len()).filter(|i| described[*i][4].number() > 0).collect();
    let entries = ask(
        "SELECT list.name, list.\"unique\" AND NOT list.partial, list.origin, info.name, list.\"unique\", \
         info.coll FROM pragma_index_list($1) AS list, pragma_index_xinfo(list.name) AS info \
         WHERE info.key ORDER BY list.origin <> 'pk', list.name, info.seqno",
    )?;
    // A primary key with no index of its own is the row id.
    let row_id =
        primary_key.first().filter(|_| entries.iter().all(|row| row[2].text() != Some("pk")));
    let mut uniques: Vec<_> = row_id.map(|column| vec![*column]).into_iter().collect();
    let (mut indexed, mut opaque, mut collations) = (uniques.concat(), false, Vec::new());
    for index in entries.chunk_by(|a, b| a[0] == b[0]) {
        indexed.extend(place(&index[0][3]));
        let columns: Option<Vec<_>> = index.iter().map(|row| place(&row[3])).collect();
        let listed = columns.filter(|_| index[0][1].number() == 1);
        opaque |= listed.is_none() && index[0][4].number() == 1;
        let names = index.iter().map(|row| quote(&row[5].string()));
        collations.extend(listed.clone().map(|columns| Collated {
            collations: columns.iter().copied().zip(names).collect(),
            columns,
        }));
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
        "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE",
    )?;
    let triggers = triggers.iter().filter(|row| !row[0].string().starts_with(MARK));
    let triggers: Vec<_> = triggers.map(|row| words(&row[1].string(), Flavor::Sqlite)).collect();
    let definition =
        ask("SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = $1")?.concat();
    let view = ask("SELECT sql FROM sqlite_schema WHERE type = 'view' AND name = $1")?.concat();
    let names: Vec<_> = described.iter().map(|row| row[0].string()).collect();
    let defaults = described.iter().enumerate().filter_map(|(place, row)| match row_id {
        Some(own) if *own == place => Some((place, "NULL".to_owned())),
        _ => Some((place, default_value(row[6].text()?))),
    });
    let resolves = |how| definition.iter().any(|sql| says(sql, ["conflict", how]));
    let reactive = !triggers.is_empty() || resolves("ignore") || resolves("replace");
    let is_watched = |place: &usize| {
        let name = names[*place].to_lowercase();
        triggers.iter().any(|trigger| watched_by(trigger).contains(&name))
    };
    let table = Table {
        name: name.clone(),
        columns: columns.collect(),
        primary_key: primary_key.clone(),
        row_id: row_id.copied(),
        numbers_rows: row_id.is_none()
            && !definition.iter().any(|sql| says(sql, ["without", "rowid"])),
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
        collations,
        deferred: deferred(db, name, &names, !triggers.is_empty())?,
        defaults: defaults.collect(),
        watched: (0..names.len()).filter(is_watched).collect(),
        reactive,
        skips: resolves("ignore")
            || triggers.iter().any(|it| it.windows(2).any(|it| it == ["raise", "ignore"])),
        opaque,
        resolves_conflicts: !reactive && (resolves("rollback") || resolves("fail")),
        ..Table::default()
    };
    match view.first() {
        Some(definition) => views::complete(db, table, &definition.string()),
        None => Ok(table),
    }
}

fn says(definition: &Datum, phrase: [&str; 2]) -> bool {
    words(&definition.string(), Flavor::Sqlite).windows(2).any(|pair| pair == phrase)
}

/// The columns after a trigger's UPDATE OF.
fn watched_by(trigger: &[String]) -> &[String] {
    let head = trigger.split(|word| word == "on").next().unwrap_or_default();
    head.windows(2).position(|pair| pair == ["update", "of"]).map_or(&[], |at| &head[at + 2..])
}

/// After DEFAULT, a name in any kind of quotes, or in none, is a string.
fn default_value(sql: &str) -> String {
    const KEYWORDS: [&str; 6] =
        ["null", "true", "false", "current_date", "current_time", "current_timestamp"];
    let is_alone = tokens(sql, Flavor::Sqlite).len() == 1;
    let inner = || &sql[1..sql.len() - 1];
    match sql.chars().next().filter(|_| is_alone) {
        Some('"') => literal(&inner().replace("\"\"", "\"")),
        Some('`') => literal(&inner().replace("``", "`")),
        Some('[') => literal(inner()),
        Some(first) if first.is_alphabetic() || first == '_' => {
            let is_value = sql.ends_with('\'') || KEYWORDS.contains(&sql.to_lowercase().as_str());
            if is_value { sql.to_owned() } else { literal(sql) }
        }
        // It may end in a comment.
        _ => format!("{sql}\n"),
    }
}

/// No pragma says which foreign keys are deferred, so all of a table's are taken to be if one is.
fn deferred(
    db: &mut Sqlite,
    table: &TableName,
    columns: &[String],
    has_triggers: bool,
) -> Result<Deferred> {
    let keys = db.query(
        "SELECT child.name, fk.id, child.sql, parent.name, fk.\"from\", \
            coalesce(fk.\"to\", (SELECT name FROM pragma_table_info(parent.name) WHERE pk = fk.seq + 1)) \
         FROM sqlite_schema AS child, pragma_foreign_key_list(child.name) AS fk, sqlite_schema AS parent \
         WHERE child.type = 'table' AND child.sql LIKE '%deferred%' AND parent.type = 'table' \
            AND parent.name = fk.\"table\" COLLATE NOCASE ORDER BY child.name, fk.id, fk.seq",
        &[],
    )?;
    let mut deferred = Deferred::default();
    for key in keys
        .chunk_by(|a, b| a[..2] == b[..2])
        .filter(|key| says(&key[0][2], ["initially", "deferred"]))
    {
        // Each side is where a row has its table's name, and where its column's.
        let link = |own: (usize, usize), other: (usize, usize)| {
            let place = |row: &Vec<Datum>| {
                columns.iter().position(|it| it.eq_ignore_ascii_case(&row[own.1].string()))
            };
            Some(Link {
                columns: key.iter().map(place).collect::<Option<_>>()?,
                other: in_main(&key[0][other.0]),
                other_columns: key.iter().map(|row| row[other.1].string()).collect(),
            })
            .filter(|_| in_main(&key[0][own.0]) == *table)
        };
        let (child, parent) = ((0, 4), (3, 5));
        deferred.parents.extend(link(child, parent));
        deferred.children.extend(link(parent, child));
        deferred.others = has_triggers;
    }
    Ok(deferred)
}
