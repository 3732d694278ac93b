//! A `SelectStmt`, in the SQL of the database that is read.
//!
//! The statement is parsed in full, and only what is known to mean the same there is written out.
//! The types of columns are not known here. Where the meaning turns on one, the SQL either asks the
//! database for it, or fails there for a type that would give another result.

mod arithmetic;
mod conversion;
mod expression;
mod from;
mod function;
mod padding;
mod relation;
mod select;
mod value;

use crate::apply::Select;
use crate::client_type::DateForm;
use crate::cursor::Cursor;
use crate::lexer::{Kind, Text};
use crate::mistake::{MOST_BYTES, Mistake, Parsed, Place};
use crate::tables::{Tables, identifier};
use longshore_job::Flavor;
use longshore_model::name::quote;
pub use relation::Relation;
use relation::Role;
use std::collections::{BTreeSet, HashSet};

/// How deep expressions and queries may nest, with brackets or without.
const DEEPEST: usize = 40;

pub struct Query {
    pub sql: String,
    /// The table, if the statement is `SELECT *` of one and nothing more.
    pub table: Option<String>,
    pub result: Relation,
}

pub struct Translator<'a> {
    tables: &'a mut Tables,
    form: DateForm,
    /// The result goes to a file, where the spaces at the end of a CHAR show.
    pads: bool,
    /// The queries that a WITH has named. Their names have no schema.
    named: Vec<Relation>,
    /// What the FROM clauses around this place have listed, the innermost last.
    scope: Vec<Relation>,
    /// The columns of the query that was read last.
    yielded: Relation,
    /// Every [`value::Value::width`] so far.
    widths: BTreeSet<String>,
    /// The columns of subqueries that have a FORMAT or are a CHAR, by name in lower case. The query
    /// around them knows nothing of that, so it may not make text of them.
    reshaped: HashSet<String>,
    depth: usize,
    /// The bytes of all that has been written, each part counted again in every part around it.
    spent: usize,
}

impl<'a> Translator<'a> {
    pub fn new(tables: &'a mut Tables, form: DateForm, pads: bool) -> Self {
        let (named, scope, yielded, widths, reshaped) = Default::default();
        Self { tables, form, pads, named, scope, yielded, widths, reshaped, depth: 0, spent: 0 }
    }

    pub fn statement(&mut self, text: &Text) -> Parsed<Query> {
        let tokens = text.statements()?;
        let mut statements = Cursor::new(&tokens, text.at()).split(";");
        statements.iter_mut().try_for_each(pass_over_locks)?;
        statements.retain(|it| !it.is_done());
        let cursor = match statements[..] {
            [only] => only,
            [] => return Err(Mistake::new(text.at(), "SelectStmt has no SELECT")),
            [_, second, ..] => {
                let why =
                    "a SelectStmt of several statements is not supported; join them with UNION ALL";
                return Err(Mistake::new(second.at(), why));
            }
        };
        let sql = self.query(cursor, Role::Result)?;
        let mut rest = cursor;
        let is_whole = rest.eat_any(&["SELECT * FROM", "SEL * FROM"])
            && matches!(rest.kind(), Some(Kind::Word(_) | Kind::Name(_)));
        let table = if is_whole { Some(self.table(&mut rest)?) } else { None };
        Ok(Query { sql, table: table.filter(|_| rest.is_done()), result: self.yielded.clone() })
    }

    /// What the script's own SELECT and WHERE make of a query, whose columns have these `names`.
    pub fn around(
        &mut self,
        (query, result): (&str, &Relation),
        names: &[&str],
        select: &Select,
    ) -> Parsed<String> {
        let at = select.producer.name.at();
        self.require_dialect(at, "a column list or a WHERE after APPLY")?;
        let names: Vec<_> = names.iter().map(|it| self.quoted(it)).collect();
        self.scope.push(result.clone());
        self.scope[0].rename(&names);
        let mut items = Vec::new();
        for mut column in select.columns.iter().copied() {
            items.push(self.item(&mut column)?);
            column.finish(", or FROM")?;
        }
        let list =
            if items.is_empty() { "*".into() } else { self.outputs(&items, &[], Role::Result) };
        let filter = select.filter.map(|it| self.whole(it)).transpose()?;
        let filter = filter.map(|it| format!(" WHERE {}", it.sql)).unwrap_or_default();
        let names = relation::listed(&names);
        Ok(format!("WITH produced{names} AS ({query}) SELECT {list} FROM produced{filter}"))
    }

    fn is_sqlite(&self) -> bool {
        self.tables.flavor == Flavor::Sqlite
    }

    /// Refuses `what` in a database for which only standard SQL is written.
    fn require_dialect(&self, at: Place, what: &str) -> Parsed<()> {
        if matches!(self.tables.flavor, Flavor::Postgres | Flavor::Sqlite) {
            return Ok(());
        }
        Err(refusal(at, &format!("{what}, when the source is MySQL or SQL Server,")))
    }

    /// A column's name or an alias.
    fn name(&self, cursor: &mut Cursor, what: &str) -> Parsed<String> {
        let sql = identifier(cursor, what)?;
        let inner = sql.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
        Ok(inner.map(|it| self.quoted(&it.replace("\"\"", "\""))).unwrap_or(sql))
    }

    /// In double quotes, MySQL reads a string, and so does SQLite if it has no such column.
    fn quoted(&self, name: &str) -> String {
        match self.tables.flavor {
            Flavor::Sqlite | Flavor::Mysql => format!("`{}`", name.replace('`', "``")),
            Flavor::Postgres | Flavor::Mssql => quote(name),
        }
    }

    fn deeper<T>(&mut self, at: Place, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == DEEPEST {
            return Err(Mistake::new(at, format!("this query nests more than {DEEPEST} deep")));
        }
        self.depth += 1;
        let read = read(self);
        self.depth -= 1;
        read
    }

    /// Counts what has been written. Some translations repeat their operand, which may nest.
    fn spend(&mut self, sql: &str, at: Place) -> Parsed<()> {
        self.spent += sql.len();
        if self.spent > 4 * MOST_BYTES {
            return Err(Mistake::new(at, "this query grows too large to translate"));
        }
        Ok(())
    }
}

/// Takes each `LOCKING … FOR ACCESS`. A source is read in one snapshot, and takes no such lock.
fn pass_over_locks(cursor: &mut Cursor) -> Parsed<()> {
    while cursor.eat_any(&["LOCKING", "LOCK"]) {
        cursor.until(&["FOR", "IN", "ACCESS"]);
        cursor.eat_any(&["FOR", "IN"]);
        if !cursor.eat_any(&["ACCESS", "READ", "SHARE", "LOAD COMMITTED"]) {
            let why = "a source is read with no lock that keeps others out; ask for ACCESS or READ";
            return Err(Mistake::new(cursor.at(), why));
        }
        while cursor.eat_any(&["MODE", "NOWAIT"]) {}
    }
    Ok(())
}

fn refusal(at: Place, what: &str) -> Mistake {
    let way = "put the query in a view, in the source's own SQL, and select from that";
    Mistake::new(at, format!("{what} is not supported in SelectStmt; {way}"))
}

#[cfg(test)]
mod tests;
