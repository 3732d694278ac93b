//! Statements that are not a load's DML, without what only Teradata has.

use crate::cursor::Cursor;
use crate::lexer::{Kind, Token};
use crate::mistake::{Mistake, Parsed, Place};
use crate::mssql;
use crate::tables::{Column, Tables, identifier};
use crate::types::{Class, SqlType};
use longshore_job::Flavor;

/// These statements are dropped: a step is one transaction, and a job resumes its own load.
const IDLE: [&str; 9] = [
    "RELEASE MLOAD",
    "COLLECT",
    "SET QUERY_BAND",
    "BT",
    "ET",
    "BEGIN TRANSACTION",
    "END TRANSACTION",
    "COMMIT",
    "SET SESSION DATEFORM",
];
pub struct Ddl<'a> {
    pub tables: &'a mut Tables,
    pub warnings: &'a mut Vec<(Place, String)>,
}

impl Ddl<'_> {
    /// The statements that stand for one of Teradata's.
    pub fn translate(&mut self, mut cursor: Cursor) -> Parsed<Vec<String>> {
        while skip_locking(&mut cursor) {}
        let (at, mut ahead) = (cursor.at(), cursor);
        if ahead.eat_any(&["DROP TABLE", "ALTER TABLE", "RENAME TABLE"]) {
            let table = self.tables.take(&mut ahead)?;
            self.tables.define(&table, None);
        }
        if cursor.is_done() {
            return Ok(Vec::new());
        }
        if cursor.eat_any(&["DATABASE", "SET SESSION DATABASE"]) {
            self.tables.default = Some(identifier(&mut cursor, "a database's name")?);
            return Ok(Vec::new());
        }
        if cursor.eat_any(&IDLE) {
            return Ok(Vec::new());
        }
        if cursor.eat("CREATE SET TABLE") {
            self.warnings
                .push((at, "a SET table becomes an ordinary one, which takes equal rows".into()));
            return self.create_table(cursor);
        }
        if cursor.eat_any(&["CREATE MULTISET TABLE", "CREATE TABLE", "CT"]) {
            return self.create_table(cursor);
        }
        let sql = if cursor.eat("RENAME TABLE") {
            let old = self.tables.take(&mut cursor)?;
            cursor.eat_any(&["TO", "AS"]);
            let new = self.tables.take(&mut cursor)?;
            let new = new.rsplit('.').next().unwrap_or_default();
            if self.is_mssql() {
                let [old, new] = [&*old, new.trim_matches('"')].map(|it| Flavor::Mssql.string(it));
                return Ok(vec![format!("EXEC sp_rename {old}, {new}, 'OBJECT'")]);
            }
            format!("ALTER TABLE {old} RENAME TO {new}")
        } else if cursor.eat_any(&["DELETE FROM", "DELETE", "DEL FROM", "DEL"]) {
            let table = self.tables.take(&mut cursor)?;
            cursor.eat("ALL");
            format!("DELETE FROM {table} {}", self.plain(cursor)?)
        } else if cursor.eat_any(&["INSERT INTO", "INSERT", "INS INTO", "INS"]) {
            let table = self.tables.take(&mut cursor)?;
            let values = if cursor.rest.len() == 1 { " VALUES" } else { "" };
            let tokens = with_today(cursor.rest);
            format!("INSERT INTO {table}{values} {}", self.plain(Cursor::new(&tokens, at))?)
        } else if cursor.eat("REPLACE VIEW") {
            let (view, query) = (self.tables.take(&mut cursor)?, self.plain(cursor)?);
            match self.tables.flavor {
                Flavor::Sqlite => format!("DROP VIEW IF EXISTS {view}; CREATE VIEW {view} {query}"),
                Flavor::Mssql => format!("CREATE OR ALTER VIEW {view} {query}"),
                _ => format!("CREATE OR REPLACE VIEW {view} {query}"),
            }
        } else {
            if let [first, .., last] = cursor.rest
                && first.is_any(&["UPDATE", "UPD"])
                && last.is("ALL")
            {
                cursor.rest = &cursor.rest[..cursor.rest.len() - 1];
            }
            self.plain(cursor)?
        };
        Ok(vec![sql.trim_end().to_owned()])
    }

    pub fn is_mssql(&self) -> bool {
        self.tables.flavor == Flavor::Mssql
    }

    fn create_table(&mut self, mut cursor: Cursor) -> Parsed<Vec<String>> {
        let table = self.tables.take(&mut cursor)?;
        // FALLBACK, JOURNAL and the like, of which some have a value in brackets.
        while cursor.eat(",") {
            while !cursor.is_done() && !cursor.sees(&[",", "AS"]) && { cursor }
                .try_group()
                .is_none()
            {
                cursor.take();
            }
        }
        if cursor.eat("AS") {
            return self.create_table_as(&table, cursor);
        }
        let mut columns = Vec::new();
        let mut elements = cursor
            .group()?
            .split(",")
            .into_iter()
            .map(|it| self.element(it, &mut columns))
            .collect::<Parsed<Vec<_>>>()?;
        self.tables.define(&table, Some(columns));
        let mut indexes = Vec::new();
        while !cursor.is_done() {
            let is_unique = cursor.eat("UNIQUE");
            if cursor.eat("PARTITION BY") {
                cursor.until(&["INDEX", "UNIQUE"]);
            } else if cursor.eat_any(&["PRIMARY INDEX", "INDEX"]) {
                _ = identifier(&mut cursor, "");
                let columns = self.plain(cursor.group()?)?;
                let name =
                    table.rsplit('.').next().unwrap_or_default().replace('"', "").to_lowercase();
                let name = longshore_model::name::quote(&format!(
                    "{}_index{}",
                    longshore_model::text::cut(&name, 50),
                    indexes.len() + 1
                ));
                // SQL Server has no IF NOT EXISTS here, and needs none: each table has its own
                // names for indexes.
                let unless = if self.is_mssql() { "" } else { " IF NOT EXISTS" };
                match is_unique {
                    true => elements.push(format!("UNIQUE ({columns})")),
                    false => {
                        indexes.push(format!("CREATE INDEX{unless} {name} ON {table} ({columns})"))
                    }
                }
            } else if !cursor.eat_any(&["NO PRIMARY INDEX", ","]) {
                return Err(cursor.expected("an index, or the end of the statement"));
            }
        }
        Ok([format!("CREATE TABLE {table} ({})", elements.join(", "))]
            .into_iter()
            .chain(indexes)
            .collect())
    }

    fn create_table_as(&mut self, table: &str, mut cursor: Cursor) -> Parsed<Vec<String>> {
        let Some(query) = cursor.try_group() else { return self.copy_table(table, cursor) };
        let query = self.plain(query)?;
        let filter = if cursor.eat("WITH NO DATA") {
            " WHERE 1 = 0"
        } else {
            cursor.expect("WITH DATA").map(|()| "")?
        };
        if cursor.eat("PRIMARY INDEX") {
            cursor.group()?;
        }
        cursor.eat("NO PRIMARY INDEX");
        cursor.finish("the end of the statement")?;
        let head = match self.is_mssql() {
            true => format!("SELECT * INTO {table}"),
            false => format!("CREATE TABLE {table} AS SELECT *"),
        };
        Ok(vec![format!("{head} FROM ({query}) AS made{filter}")])
    }

    /// A copy of a table's definition has its keys and defaults, but not its foreign keys.
    fn copy_table(&mut self, table: &str, mut cursor: Cursor) -> Parsed<Vec<String>> {
        let (at, model) = (cursor.at(), self.tables.take(&mut cursor)?);
        let mut sql = vec![match self.tables.flavor {
            Flavor::Postgres => format!("CREATE TABLE {table} (LIKE {model} INCLUDING ALL)"),
            Flavor::Mysql => format!("CREATE TABLE {table} LIKE {model}"),
            Flavor::Sqlite | Flavor::Mssql => {
                let why = "this database cannot copy a table's definition with its keys and \
                           defaults; list the columns instead";
                return Err(Mistake::new(at, why));
            }
        }];
        if !cursor.eat("WITH NO DATA") {
            cursor.expect("WITH DATA")?;
            sql.push(format!("INSERT INTO {table} SELECT * FROM {model}"));
        }
        cursor.eat_any(&["AND STATISTICS", "AND STATS", "AND NO STATISTICS", "AND NO STATS"]);
        self.tables.define(table, self.tables.columns(&model).map(<[_]>::to_vec));
        cursor.finish("the end of the statement").map(|()| sql)
    }

    /// A column, which is added to `columns`, or a constraint of the table.
    fn element(&mut self, mut cursor: Cursor, columns: &mut Vec<Column>) -> Parsed<String> {
        if cursor.sees(&["CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN"]) {
            return self.plain(cursor);
        }
        let written = { cursor }.name("a column's name")?;
        let (name, ty) =
            (identifier(&mut cursor, "a column's name")?, SqlType::parse(&mut cursor)?);
        let (mut kept, mut format) = (Vec::<Token>::new(), None);
        while let Some(token) = cursor.rest.first() {
            if cursor.eat("FORMAT") {
                format = Some(cursor.text()?);
            } else if cursor.eat_any(&["CHARACTER SET", "TITLE", "NAMED"]) {
                cursor.take();
            } else if cursor.eat("COMPRESS") {
                cursor.eat_any(&["NULL", "DATE", "-"]);
                if matches!(cursor.kind(), Some(Kind::Group(_) | Kind::Text(_) | Kind::Number(_))) {
                    cursor.take();
                }
            } else if cursor.sees(&["GENERATED"]) {
                return Err(Mistake::unsupported(token.at, "an identity column"));
            } else if !cursor.eat_any(&["NOT CASESPECIFIC", "NOT CS", "CASESPECIFIC", "CS"]) {
                kept.extend(cursor.take().cloned());
            }
        }
        columns.push(Column { name: written, ty: ty.clone(), format });
        // A column stays a CHAR, so that a query can tell that it has padding. MySQL's is short.
        let sql = match (ty.class, ty.length.unwrap_or(1)) {
            (Class::Fixed, length @ 256..) if self.tables.flavor == Flavor::Mysql => {
                format!("varchar({length})")
            }
            (Class::Fixed, length) => format!("char({length})"),
            _ => ty.sql,
        };
        let sql = if self.is_mssql() { mssql::column_type(&sql) } else { sql };
        Ok(format!("{name} {sql} {}", self.plain(Cursor::new(&kept, cursor.at()))?)
            .trim_end()
            .to_owned())
    }
}

/// The rest of an INSERT, with `CURRENT_DATE` for each of its values that is Teradata's bare `DATE`.
fn with_today(rest: &[Token]) -> Vec<Token> {
    let mut tokens = rest.to_vec();
    if let Some((Token { kind: Kind::Group(values), .. }, before)) = tokens.split_last_mut()
        && before.last().is_none_or(|it| it.is("VALUES"))
    {
        for value in values.split_mut(|it| it.is(",")) {
            if let [only] = value
                && only.is("DATE")
            {
                only.kind = Kind::Word("CURRENT_DATE".into());
            }
        }
    }
    tokens
}

/// Passes over a LOCKING, if one comes next. The target takes the locks that it needs.
pub fn skip_locking(cursor: &mut Cursor) -> bool {
    let mut rest = *cursor;
    if !rest.eat_any(&["LOCKING", "LOCK"]) {
        return false;
    }
    rest.until(&["ACCESS", "READ", "SHARE", "WRITE", "EXCLUSIVE"]);
    if rest.take().is_none() {
        return false;
    }
    while rest.eat_any(&["MODE", "NOWAIT"]) {}
    *cursor = rest;
    true
}
