//! What a copy needs of a connection that reads.

use crate::schema::Table;
use longshore_database::TableName;
use longshore_job::Flavor;
use longshore_model::fault::Result;
use longshore_model::packed_rows::Cell;

pub type Row<'a> = [Cell<'a>];
pub type Sink<'a> = dyn FnMut(&Row) -> Result<()> + 'a;

/// It is in a transaction that is never committed. After a fault it is only dropped.
pub trait Reader: Send {
    /// `None` for ODBC.
    fn flavor(&self) -> Option<Flavor>;

    fn quote(&self, name: &str) -> String;

    /// Gives `sink` each row as it arrives.
    fn stream(&mut self, sql: &str, sink: &mut Sink) -> Result<()>;

    /// The same for PostgreSQL alone, with one value in each row: its fields, as binary COPY has them.
    fn stream_encoded(&mut self, sql: &str, sink: &mut Sink) -> Result<()>;

    /// Runs statements that give no rows.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// For each of a table's `columns`, SQL that gives its value exactly.
    fn outputs(&mut self, table: &TableName, columns: &[&str]) -> Result<Vec<String>>;

    /// The result of one of ODBC's catalog calls.
    fn catalog(&mut self, _call: &str, _table: Option<&TableName>) -> Result<Vec<Texts>> {
        Ok(Vec::new())
    }
}

/// A row of a catalog.
#[derive(Clone)]
pub struct Texts(pub Vec<Option<String>>);

impl dyn Reader + '_ {
    pub fn texts(&mut self, sql: &str) -> Result<Vec<Texts>> {
        let mut rows = Vec::new();
        self.stream(sql, &mut |row| {
            rows.push(Texts::of(row));
            Ok(())
        })?;
        Ok(rows)
    }

    /// The first row of a query, or one of NULLs.
    pub fn first(&mut self, sql: &str) -> Result<Texts> {
        Ok(self.texts(sql)?.into_iter().next().unwrap_or(Texts(Vec::new())))
    }

    pub fn path(&self, table: &TableName) -> String {
        let names = [&table.schema, &table.name].into_iter().filter(|it| !it.is_empty());
        Vec::from_iter(names.map(|name| self.quote(name))).join(".")
    }

    /// What follows FROM, for a table's own rows.
    pub fn relation(&self, table: &Table) -> String {
        format!("{}{}", if table.has_heirs { "ONLY " } else { "" }, self.path(&table.name))
    }

    /// A query for the columns at these places.
    pub fn select(&mut self, table: &Table, places: &[usize]) -> Result<String> {
        let names: Vec<_> = places.iter().map(|at| &*table.columns[*at].name).collect();
        let outputs = self.outputs(&table.name, &names)?;
        Ok(format!("SELECT {} FROM {}", outputs.join(", "), self.relation(table)))
    }
}

impl Texts {
    pub fn of(row: &Row) -> Self {
        let text = |cell: &Cell| match *cell {
            Cell::NULL => None,
            Cell::Text(bytes) | Cell::Typed(longshore_plugin_api::Field::Bytes(bytes)) => {
                Some(String::from_utf8_lossy(bytes).into_owned())
            }
            Cell::Typed(field) => Some(field.to_string()),
        };
        Self(row.iter().map(text).collect())
    }

    pub fn get(&self, place: usize) -> Option<&str> {
        self.0.get(place)?.as_deref()
    }

    /// Empty for NULL.
    pub fn text(&self, place: usize) -> &str {
        self.get(place).unwrap_or_default()
    }

    pub fn flag(&self, place: usize) -> bool {
        matches!(self.text(place), "1" | "true")
    }

    pub fn number<T: std::str::FromStr>(&self, place: usize) -> Option<T> {
        self.get(place)?.trim().parse().ok()
    }

    /// The schema at `place`, and the name after it.
    pub fn name(&self, place: usize) -> TableName {
        TableName { schema: self.text(place).into(), name: self.text(place + 1).into() }
    }
}
