//! The rows of a table or a query: what they are for, and how wide their CHAR columns are.

use longshore_job::Flavor;

/// A table, a subquery or a WITH that a query reads. Only SQLite needs its columns.
#[derive(Clone, Default)]
pub struct Relation {
    pub called: String,
    /// Each column that it lists, with its [width](super::value::Value::width).
    pub columns: Vec<(String, Option<String>)>,
    /// The tables whose every column it has.
    pub tables: Vec<String>,
}

/// A name without its quotes, in lower case as far as SQLite ignores case.
pub fn folded(name: &str) -> String {
    let unquoted = ["`", "\""].into_iter().find_map(|quote| {
        Some(name.strip_prefix(quote)?.strip_suffix(quote)?.replace(&quote.repeat(2), quote))
    });
    unquoted.as_deref().unwrap_or(name).to_ascii_lowercase()
}

impl Relation {
    /// Gives its columns other names, in order, if any are listed.
    pub fn rename(&mut self, names: &[String]) {
        if self.tables.is_empty() {
            self.columns.iter_mut().zip(names).for_each(|(it, name)| it.0 = folded(name));
        } else if let ([table], []) = (&self.tables[..], &self.columns[..]) {
            let width = |place| Some(declared_width(table, &format!("cid = {place}")));
            let named = names.iter().enumerate().map(|(at, it)| (folded(it), width(at)));
            self.columns = named.collect();
        }
    }
}

/// SQL that gives `n` for a `CHAR(n)`, 0 for another type, and NULL if the table has no such column.
pub fn declared_width(table: &str, column: &str) -> String {
    format!(
        "(SELECT CAST(ltrim(upper(type), 'NCHARTE (') AS integer) FROM pragma_table_xinfo({}) \
         WHERE {column})",
        Flavor::Sqlite.string(table)
    )
}

/// What a query's rows are for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// They are the statement's own.
    Result,
    /// It stands in a FROM or a WITH.
    Table,
    Operand,
    /// It is an operand at a place where a CHAR's padding shows.
    Padded,
}

/// Names in brackets after a space, if there are any.
pub fn listed(names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!(" ({})", names.join(", ")) }
}
