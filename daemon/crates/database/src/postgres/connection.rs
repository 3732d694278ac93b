//! Logging on, and what a connection remembers.

use super::citus_state::{Citus, IS_INSTALLED};
use super::lock_watch::{self, LockWatch};
use super::look_up::LookUps;
use super::{settings, wire};
use crate::rules::Rollbacks;
use crate::{Datum, Opening, Session, TableName};
use longshore_connect::postgres::Params;
use longshore_model::fault::Result;
use longshore_model::text::cut;
use std::collections::BTreeSet;

pub struct Postgres {
    pub wire: wire::Wire,
    pub rollbacks: Rollbacks,
    /// As `server_version_num` gives it.
    pub version: u64,
    /// The role that it logged on as.
    pub login: String,
    /// The name of the job that this connection holds.
    pub job: String,
    pub defers: bool,
    pub enclosure: crate::Enclosure,
    /// The open transaction has made its constraints immediate, so it has no checks outstanding.
    pub checks_at_once: bool,
    /// What stands in for a temporary table until the commit, for a role that may make none.
    pub stand_in: Option<TableName>,
    /// The custom settings that the job's plain statements have made. The server cannot list them.
    pub custom_settings: BTreeSet<String>,
    pub look_ups: LookUps,
    /// The job's names ignore letter case.
    pub any_case: bool,
    /// Set if the database has the Citus extension.
    pub citus: Option<Citus>,
}

impl Postgres {
    /// To be called after the job's own SQL, which may have changed settings or installed an extension.
    pub fn restore_needs(&mut self) -> Result<()> {
        self.look_ups.forget_answers();
        let answer = self.query(&format!("{}, {}", settings::NEEDED, IS_INSTALLED), &[])?;
        self.note_citus(answer.concat().last().is_some_and(|it| it.number() == 1))
    }

    /// For a query of the catalog that a load makes many times.
    pub fn look_up(&mut self, sql: &str) -> Result<Vec<Vec<Datum>>> {
        self.look_ups.ask(&mut self.wire, sql)
    }
}

pub fn connect(params: &Params, opening: Opening) -> Result<Postgres> {
    let Opening { holder, control, rollbacks, .. } = opening;
    let application = cut(params.get("application_name").unwrap_or("longshore"), 30);
    let wire = wire::Wire::connect(params, &format!("{application} {holder}"), control)?;
    let mut db = Postgres {
        wire,
        rollbacks,
        version: 0,
        login: String::new(),
        job: String::new(),
        defers: false,
        enclosure: Default::default(),
        checks_at_once: false,
        stand_in: None,
        custom_settings: BTreeSet::new(),
        look_ups: LookUps::default(),
        any_case: params.any_case,
        citus: None,
    };
    db.script(settings::NEEDED)?;
    settings::make_helpful(|sql| db.script(sql))?;
    let sql = format!(
        "SELECT current_setting('server_version_num')::bigint, pg_backend_pid(), session_user::text, {}",
        IS_INSTALLED
    );
    let answer = db.query(&sql, &[])?.concat();
    (db.version, db.login) = (answer[0].number(), answer[2].string());
    let (params, pid) = (params.clone(), answer[1].number());
    db.wire.locks = Some(LockWatch { params, pid, holders: lock_watch::HOLDERS });
    db.note_citus(answer[3].number() == 1)?;
    Ok(db)
}
