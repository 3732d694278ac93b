//! The settings of Longshore's sessions.

use crate::joined;
use longshore_model::fault::{Cause, Result};

/// What Longshore's SQL and its promises rest on. A job's own SQL cannot take them away.
pub const NEEDED: &str = "SELECT set_config('standard_conforming_strings', 'on', false),
    set_config('DateStyle', 'ISO', false), set_config('bytea_output', 'hex', false),
    set_config('client_encoding', 'UTF8', false), set_config('client_min_messages', 'error', false),
    set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)";

/// All but the first make the server end a dead client's session, and so free its job, within a minute.
const HELPFUL: [&str; 6] = [
    "SET jit = off",
    "SET tcp_keepalives_idle = 20",
    "SET tcp_keepalives_interval = 10",
    "SET tcp_keepalives_count = 3",
    "SET tcp_user_timeout = 50000",
    "SET client_connection_check_interval = 250",
];

/// Makes the helpful settings that the server has. An old one lacks the last, and one on Windows refuses it.
pub fn make_helpful(mut run: impl FnMut(&str) -> Result<()>) -> Result<()> {
    if run(&HELPFUL.join("; ")).is_ok() {
        return Ok(());
    }
    HELPFUL.into_iter().try_for_each(|setting| match run(setting) {
        Err(fault) if fault.cause != Cause::Connection => Ok(()),
        made => made,
    })
}

/// The statements that change settings within a transaction, and that put back what the job had made them.
pub fn for_a_while(settings: &[(&str, &str)]) -> (String, String) {
    let change = settings.iter().map(|(name, value)| {
        format!(
            "SELECT set_config('longshore.{name}', current_setting('{name}'), true); \
             SET LOCAL {name} = '{value}'"
        )
    });
    let restore = settings.iter().map(|(name, _)| {
        format!("SELECT set_config('{name}', current_setting('longshore.{name}'), true)")
    });
    (joined(change, "; "), joined(restore, "; "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use longshore_model::fault::Fault;

    #[test]
    fn a_server_that_refuses_one_setting_gets_the_others() {
        let mut made = Vec::new();
        let windows = |sql: &str| {
            if sql.contains("client_connection_check_interval") {
                return Err(Fault::new(Cause::Row, "must be set to 0 on this platform"));
            }
            made.push(sql.to_owned());
            Ok(())
        };

        make_helpful(windows).unwrap();

        assert_eq!(made, HELPFUL[..5]);
    }
}
