//! The statements that read a source and check its key.

use longshore_plugin_api::{Error, Result};
use longshore_query::{Binding, Column, Dialect, Statement, Subject, Value};

/// How much of a repeated key a message shows.
const SHOWN: usize = 200;

/// A key, and the SQL that stands for each of its values.
pub struct Anchor {
    values: Vec<Value<'static>>,
    marks: Vec<String>,
}

pub struct Select {
    dialect: Dialect,
    subject: Subject,
    pub columns: Vec<Column>,
    /// Indexes into `columns`.
    pub key: Vec<usize>,
}

impl Select {
    pub fn new(
        dialect: Dialect,
        subject: &Subject,
        columns: Vec<Column>,
        key: &[String],
    ) -> Result<Self> {
        let names: Vec<_> = columns.iter().map(|column| &*column.name).collect();
        if let Some(i) =
            (0..names.len()).find(|&i| names[i].is_empty() || names[..i].contains(&names[i]))
        {
            let why = format!("column {} has no name of its own; give it one with AS", i + 1);
            return Err(Error::invalid_options(why));
        }
        let find = |wanted: &String| {
            let alike =
                || names.iter().position(|name| name.to_lowercase() == wanted.to_lowercase());
            names.iter().position(|name| name == wanted).or_else(alike).ok_or_else(|| {
                let names = names.join(", ");
                Error::invalid_options(format!("`key` names {wanted}, but the columns are {names}"))
            })
        };
        let key = key.iter().map(find).collect::<Result<Vec<_>>>()?;
        if let Some(i) = (0..key.len()).find(|&i| key[..i].contains(&key[i])) {
            return Err(Error::invalid_options(format!("`key` names {} twice", names[key[i]])));
        }
        Ok(Self { dialect, subject: subject.clone(), columns, key })
    }

    /// Changes with the names of the columns, their order, and the key.
    pub fn shape(&self) -> u64 {
        let names: Vec<_> = self.columns.iter().map(|column| &*column.name).collect();
        crc_fast::crc64_nvme(format!("{}\0\0{}", names.join("\0"), self.key_names()).as_bytes())
    }

    /// `None` if a column is of a type whose values cannot be given back.
    pub fn anchor(&self, values: &[Value<'static>]) -> Option<Anchor> {
        let marks = self.key.iter().zip(values).enumerate().map(|(i, (&column, value))| {
            let (mark, text) = (self.dialect.mark(i + 1), value.to_string());
            match self.columns[column].binding {
                Binding::Plain => Some(mark),
                Binding::Cast(sql) => Some(sql.replace("{}", &mark)),
                Binding::Decimal => {
                    let scale = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
                    Some(format!("CAST({mark} AS decimal(38, {scale}))"))
                }
                Binding::Never => None,
            }
        });
        Some(Anchor { marks: marks.collect::<Option<_>>()?, values: values.to_vec() })
    }

    /// Every row, or those after `anchor`.
    pub fn rows(&self, anchor: Option<&Anchor>) -> Statement {
        let as_it_is = self.key.is_empty() && self.columns.iter().all(|c| c.exact.is_none());
        if let (Subject::Query(query), Dialect::Mssql, true) =
            (&self.subject, self.dialect, as_it_is)
        {
            // SQL Server takes neither WITH nor ORDER BY inside parentheses.
            return Statement { sql: query.clone(), ..Statement::default() };
        }
        let mut statement = self.after(anchor);
        statement.sql = format!("SELECT {} {}", self.list(0..self.columns.len()), statement.sql);
        if !self.key.is_empty() {
            statement.sql += &format!(" ORDER BY {}", self.key_columns().join(", "));
        }
        statement
    }

    /// Yields the key of each row that the database finds at `anchor`.
    pub fn keys_at(&self, anchor: &Anchor) -> Statement {
        let (shown, from) =
            (self.list(self.key.iter().copied()), self.dialect.relation(&self.subject));
        let condition = anchor.level_for(&self.key_columns());
        let sql = format!("SELECT {shown} FROM {from} WHERE {condition}1 = 1");
        Statement { sql, parameters: anchor.values.clone() }
    }

    /// Yields a key that two rows have, of those after `anchor`.
    pub fn repeated_key(&self, anchor: Option<&Anchor>) -> Option<Statement> {
        let Statement { sql, parameters } = self.after(anchor);
        let (shown, key) = (self.list(self.key.iter().copied()), self.key_columns().join(", "));
        let sql = self.dialect.first(&format!("{shown} {sql} GROUP BY {key} HAVING count(*) > 1"));
        (!self.key.is_empty()).then_some(Statement { sql, parameters })
    }

    /// Statements that yield a row if a key holds NULL.
    ///
    /// With `anchor` they look only for the rows that a comparison with it would hide, which an
    /// index on the key finds at once. Any others show as they are read.
    pub fn null_keys(&self, anchor: Option<&Anchor>) -> Vec<Statement> {
        let key = self.key_columns();
        let statement = |condition: String, parameters: &[Value<'static>]| {
            let from = self.dialect.relation(&self.subject);
            let sql = self.dialect.first(&format!("1 AS found FROM {from} WHERE {condition}"));
            Statement { sql, parameters: parameters.to_vec() }
        };
        let null = |i: usize| format!("{} IS NULL", key[i]);
        match anchor {
            _ if key.is_empty() => Vec::new(),
            None => vec![statement(Vec::from_iter((0..key.len()).map(null)).join(" OR "), &[])],
            Some(anchor) => (0..key.len())
                .map(|i| statement(anchor.level_for(&key[..i]) + &null(i), &anchor.values[..i]))
                .collect(),
        }
    }

    pub fn holds_null(&self) -> Error {
        Error::invalid_options(format!(
            "the key ({}) holds NULL; choose another `key`, or leave those rows out with a query",
            self.key_names()
        ))
    }

    pub fn repeats(&self, values: &[String]) -> Error {
        Error::invalid_options(format!(
            "the key ({}) is not unique: several rows have ({:.SHOWN$}), as the database compares \
             them; add a column to `key` that tells them apart",
            self.key_names(),
            values.join(", ")
        ))
    }

    /// The FROM clause, and with `anchor` a WHERE clause for the keys after it.
    fn after(&self, anchor: Option<&Anchor>) -> Statement {
        let from = format!("FROM {}", self.dialect.relation(&self.subject));
        let Some(anchor) = anchor else { return Statement { sql: from, ..Statement::default() } };
        let (key, marks) = (self.key_columns(), &anchor.marks);
        let condition = match self.dialect {
            // It has no row values, but seeks an index for each of these ranges.
            Dialect::Mssql => Vec::from_iter(
                (0..key.len())
                    .map(|i| format!("({}{} > {})", anchor.level_for(&key[..i]), key[i], marks[i])),
            )
            .join(" OR "),
            _ => format!("({}) > ({})", key.join(", "), marks.join(", ")),
        };
        Statement { sql: format!("{from} WHERE {condition}"), parameters: anchor.values.clone() }
    }

    /// The outputs get names of their own, so that none can stand in for a column in ORDER BY.
    fn list(&self, columns: impl Iterator<Item = usize>) -> String {
        let outputs = columns.map(|i| {
            let exact = self.columns[i].exact.unwrap_or("{}");
            format!("{} AS longshore_{i}", exact.replace("{}", &self.qualified(i)))
        });
        outputs.collect::<Vec<_>>().join(", ")
    }

    fn qualified(&self, column: usize) -> String {
        format!("q.{}", self.dialect.quote(&self.columns[column].name))
    }

    fn key_columns(&self) -> Vec<String> {
        self.key.iter().map(|&i| self.qualified(i)).collect()
    }

    fn key_names(&self) -> String {
        Vec::from_iter(self.key.iter().map(|&i| &*self.columns[i].name)).join(", ")
    }
}

impl Anchor {
    /// Says that the key's first `columns` equal this one's, with `AND` after each.
    fn level_for(&self, columns: &[String]) -> String {
        columns.iter().zip(&self.marks).map(|(key, mark)| format!("{key} = {mark} AND ")).collect()
    }
}
