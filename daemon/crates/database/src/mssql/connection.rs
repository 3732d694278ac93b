//! Logging on, and what a connection remembers.

use super::wire;
use crate::rules::Rollbacks;
use crate::{Datum, Opening, Session, TableName};
use longshore_connect::mssql::Params;
use longshore_model::fault::Result;

/// A server's defaults may differ, and a job's SQL may change them. Without ANSI_WARNINGS it would cut
/// text to fit, and with XACT_ABORT one refused row would end the transaction.
pub const SETTINGS: &str = "
    SET ANSI_NULLS ON; SET ANSI_NULL_DFLT_ON ON; SET ANSI_PADDING ON; SET ANSI_WARNINGS ON;
    SET ARITHABORT ON; SET CONCAT_NULL_YIELDS_NULL ON; SET QUOTED_IDENTIFIER ON; SET NOCOUNT ON;
    SET NUMERIC_ROUNDABORT OFF; SET XACT_ABORT OFF; SET IMPLICIT_TRANSACTIONS OFF;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET ROWCOUNT 0; SET TEXTSIZE 2147483647";

pub struct Mssql {
    pub wire: wire::Wire,
    pub rollbacks: Rollbacks,
    pub enclosure: crate::Enclosure,
    /// The targets of the open transaction.
    pub pins: Vec<Pin>,
    /// The statements that bring back the session's first settings, once a job is about to change them.
    pub first_settings: Option<String>,
}

/// A target, and its columns when the transaction began.
pub struct Pin {
    pub table: TableName,
    pub columns: Vec<Vec<Datum>>,
}

pub fn connect(params: &Params, opening: Opening) -> Result<Mssql> {
    let Opening { holder, control, rollbacks, .. } = opening;
    let wire = wire::Wire::connect(params, format!("longshore {holder}"), control)?;
    let mut db = Mssql {
        wire,
        rollbacks,
        enclosure: Default::default(),
        pins: Vec::new(),
        first_settings: None,
    };
    db.script(SETTINGS).map(|()| db)
}
