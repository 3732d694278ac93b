//! The source as one attempt sees it: a snapshot, and the tables in it that are to be copied.

use crate::site::Site;
use longshore_copy::catalog;
use longshore_copy::design::{Placement, Target, place};
use longshore_copy::schema::Schema;
use longshore_copy::source::{self, Reader, join_snapshot};
use longshore_database::ledger::CopiedTable;
use longshore_database::{Database, TableName};
use longshore_job::{CopyStep, Flavor};
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_model::text::some_of;
use std::cell::RefCell;

pub struct Origin {
    /// At least one.
    pub readers: Vec<Box<dyn Reader>>,
    pub schema: Schema,
    has_snapshot: bool,
}

impl Origin {
    pub fn open(site: &Site, copy: &CopyStep, lanes: usize, control: &Control) -> Result<Self> {
        let open = || source::open(&copy.from, &site.modules, control);
        let (mut readers, has_snapshot) = join_snapshot(&open, lanes)?;
        let seen = RefCell::new(Vec::new());
        let schema = catalog::read(&mut *readers[0], &|name: &TableName| {
            seen.borrow_mut().push(name.clone());
            copy.wants(&name.schema, &name.name)
        })?;
        let (seen, source) = (seen.into_inner(), copy.from.public());
        // A misspelt glob would leave out a table, or copy one that was meant to stay behind.
        if let Some(glob) = copy.idle_glob(seen.iter().map(|it| (&*it.schema, &*it.name))) {
            let names = Vec::from_iter(seen.iter().map(TableName::to_string));
            return Err(Fault::job(format!(
                "{glob} fits no table of {source}, which has {}",
                some_of(&names)
            ))
            .advise("Correct --tables or --exclude."));
        }
        if schema.tables.is_empty() {
            return Err(Fault::job(format!("{source} has no table to copy")).advise(
                "Check --from, --tables and --exclude, and that its user may read the tables.",
            ));
        }
        Ok(Self { readers, schema, has_snapshot })
    }

    pub fn place(&self, db: &mut dyn Database, target: &Target) -> Result<Vec<Placement>> {
        place(db, &self.schema, target)
    }

    /// Its tables, as a run records them.
    pub fn tables(&self) -> Vec<CopiedTable> {
        self.schema
            .tables
            .iter()
            .map(|it| CopiedTable { name: it.name.clone(), shape: it.shape() })
            .collect()
    }

    /// Says if the tables are not all read as of one moment.
    pub fn warning(&self) -> Option<String> {
        let unsteady = self.schema.tables.iter().filter(|it| it.is_unsteady);
        let unsteady = Vec::from_iter(unsteady.map(|it| it.name.name.clone()));
        let what = match self.schema.flavor {
            Some(Flavor::Mssql) if !self.has_snapshot => {
                "the source does not allow snapshot isolation".into()
            }
            _ if !self.has_snapshot => "ODBC gives no snapshot".into(),
            _ if !unsteady.is_empty() => format!("no snapshot covers {}", some_of(&unsteady)),
            _ => return None,
        };
        Some(format!(
            "warning: {what}, so each table is copied as it is at the time; keep writers away"
        ))
    }
}
