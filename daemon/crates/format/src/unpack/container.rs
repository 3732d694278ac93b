//! Telling the files that have to be unpacked by their first bytes.

use crate::delimited::starts_with;
use crate::packed::{Choices, Outlet, Spool, damaged, zip_file};
use crate::parquet::Table;
use crate::workbook::{self, Family};
use crate::{Format, FormatType};
use longshore_model::fault::{Cause, Fault, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Parquet,
    /// Most workbooks are zips too.
    Zip,
    /// An `.xls` workbook, or any other that has a password.
    Compound,
}

impl Container {
    /// The outer `None` asks for more bytes.
    pub fn of(bytes: &[u8], last: bool) -> Option<Option<Self>> {
        let magic: [(&[u8], _); 3] = [
            (b"PK\x03\x04", Self::Zip),
            (b"PK\x05\x06", Self::Zip),
            (b"\xD0\xCF\x11\xE0", Self::Compound),
        ];
        for (magic, container) in magic {
            if starts_with(bytes, magic, last)? {
                return Some(Some(container));
            }
        }
        if !starts_with(bytes, b"PAR1", last)? && !starts_with(bytes, b"PARE", last)? {
            return Some(None);
        }
        // A header may start with those letters too, but has no control codes after them.
        let is_code = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
        let is_parquet = bytes.iter().take(8).any(is_code);
        (is_parquet || last || bytes.len() >= 8).then_some(is_parquet.then_some(Self::Parquet))
    }

    /// Unpacks a workbook or a Parquet file. False for a zip that is neither.
    pub fn unpack_table(
        self,
        spool: Spool,
        name: &str,
        choices: &Choices,
        outlet: &mut Outlet,
    ) -> Result<bool> {
        let family = match self {
            Self::Parquet => {
                let read_at = |offset, buffer: &mut [u8]| {
                    let bytes = spool.bytes(offset, buffer.len());
                    bytes
                        .map(|it| buffer.copy_from_slice(&it))
                        .map_err(|why| damaged("Parquet file", why))
                };
                let table = Table::read(spool.end, read_at, name, choices)?;
                return table.unpack(&spool, 0..table.ends.len(), outlet).map(|()| true);
            }
            Self::Zip => Family::of_zip(&zip_file::open(spool.clone())?),
            Self::Compound => Some(Family::Xls),
        };
        let Some(family) = family else { return Ok(false) };
        workbook::unpack(family, spool, name, &choices.format, outlet).map(|()| true)
    }
}

/// Refuses a file that is not of the type which the job names.
pub fn check_type(format: &Format, found: Option<Container>) -> Result<()> {
    let what = match (format.r#type, found) {
        (FormatType::Parquet, None | Some(Container::Compound)) => "a Parquet file",
        (FormatType::Xlsx, None | Some(Container::Parquet)) => "a workbook",
        _ => return Ok(()),
    };
    Err(Fault::new(Cause::Job, format!("it is not {what}"))
        .advise("Check the file. Without format.type, its format is told from its content."))
}
