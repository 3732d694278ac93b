//! Reading through the `odbc` module. Each query has a connection of its own.

use super::reader::{Reader, Sink, Texts};
use longshore_database::TableName;
use longshore_host::{Modules, Placement};
use longshore_job::Flavor;
use longshore_model::control::{Control, POLL};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::packed_rows::Cell;
use longshore_model::source::Fill;
use longshore_plugin_api::Context;
use serde_json::{Value, json};
use std::path::Path;

pub struct Odbc {
    url: String,
    modules: Modules,
    control: Control,
    /// What the driver puts around a name.
    quote: String,
}

impl Odbc {
    pub fn open(url: &str, modules: &Modules, control: &Control) -> Result<Self> {
        let (url, modules, control) = (url.to_owned(), modules.clone(), control.clone());
        let mut odbc = Self { url, modules, control, quote: String::new() };
        let about = odbc.catalog("about", None)?;
        odbc.quote = about.first().map_or("\"", |it| it.text(1).trim()).to_owned();
        Ok(odbc)
    }

    /// A driver is a stranger's code, so it runs in a child process.
    fn read(&self, mut options: Value, sink: &mut Sink) -> Result<()> {
        options["url"] = self.url.as_str().into();
        let (placement, context) =
            (Placement::Isolated { hang: Placement::HANG }, Context::at(Path::new(".")));
        let mut feed =
            self.modules.open("odbc", placement, &options, &context, &self.control)??;
        loop {
            self.control.keep_waiting()?;
            if feed.fill(POLL)? == Fill::End {
                return Ok(());
            }
            let (mut rest, mut cells) = (feed.pending(), Vec::new());
            while !rest.is_empty() {
                cells.clear();
                cells.extend(std::iter::from_fn(|| Cell::take(&mut rest)));
                rest.split_off_first();
                sink(&cells)?;
            }
            feed.consume(feed.pending().len());
        }
    }
}

impl Reader for Odbc {
    fn flavor(&self) -> Option<Flavor> {
        None
    }

    fn quote(&self, name: &str) -> String {
        match &*self.quote {
            "" => name.to_owned(),
            mark => format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2))),
        }
    }

    fn stream(&mut self, sql: &str, sink: &mut Sink) -> Result<()> {
        self.read(json!({ "query": sql, "key": [] }), sink)
    }

    fn stream_encoded(&mut self, _sql: &str, _sink: &mut Sink) -> Result<()> {
        Err(Fault::new(Cause::Source, "an ODBC source gives no encoded rows"))
    }

    fn script(&mut self, _sql: &str) -> Result<()> {
        Err(Fault::new(Cause::Source, "an ODBC source takes only queries"))
    }

    fn outputs(&mut self, _table: &TableName, columns: &[&str]) -> Result<Vec<String>> {
        Ok(columns.iter().map(|name| self.quote(name)).collect())
    }

    fn catalog(&mut self, call: &str, table: Option<&TableName>) -> Result<Vec<Texts>> {
        let (mut options, mut rows) = (json!({ "catalog": call }), Vec::new());
        if let Some(table) = table {
            options["table"] = table.sql().into();
        }
        self.read(options, &mut |row| {
            rows.push(Texts::of(row));
            Ok(())
        })?;
        Ok(rows)
    }
}
