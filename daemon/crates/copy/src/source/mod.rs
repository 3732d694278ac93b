//! Connections that read a database for a copy.

mod native;
mod odbc;
mod reader;
mod snapshot;

pub use reader::{Reader, Row, Sink, Texts};
pub use snapshot::join_snapshot;

use longshore_connect::Address;
use longshore_host::Modules;
use longshore_job::CopySource;
use longshore_model::control::Control;
use longshore_model::fault::Result;

pub fn open(from: &CopySource, modules: &Modules, control: &Control) -> Result<Box<dyn Reader>> {
    Ok(match from {
        CopySource::Database(address) => read(address, control)?,
        CopySource::Odbc(url) => Box::new(odbc::Odbc::open(url, modules, control)?),
    })
}

pub fn read(address: &Address, control: &Control) -> Result<Box<dyn Reader>> {
    Ok(Box::new(native::Native::open(address, control)?))
}
