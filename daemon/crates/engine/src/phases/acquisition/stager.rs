//! Putting rows into the work tables.

use super::sink::Sink;
use crate::attempt::lane::Lane;
use crate::reading::batch::Batch;
use longshore_database::apply::Layout;
use longshore_database::{Database, Extent, Rows, TableName};
use longshore_model::fault::Result;

#[derive(Clone)]
pub struct Stager {
    pub work: Vec<TableName>,
    columns: Vec<String>,
    has_successor: bool,
}

impl Stager {
    pub fn new(lane: &Lane, layout: &Layout) -> Self {
        let tables = &lane.run.detail.tables;
        let work = tables.work_tables().cloned().collect();
        Self { work, columns: layout.work_columns(), has_successor: tables.successor.is_some() }
    }

    pub fn copy(&self, db: &mut dyn Database, rows: &Rows) -> Result<()> {
        self.work.iter().try_for_each(|table| db.copy(table, &self.columns, rows, Extent::Whole))
    }
}

impl Sink for Stager {
    fn take(&mut self, lane: &mut Lane, batch: &mut Batch) -> Result<()> {
        lane.progress.placed += if self.has_successor { batch.placed } else { 0 };
        self.copy(lane.db, &batch.rows)
    }
}
