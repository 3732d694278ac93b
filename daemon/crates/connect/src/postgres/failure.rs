//! Why one try at logging on failed, and what may be tried next.

use crate::Error;
use std::fmt::Display;

pub(super) struct Failure {
    pub error: Error,
    /// The same host may be tried the other way: with TLS for `sslmode=allow`, without for `prefer`.
    pub may_switch: bool,
    /// The next host may be tried. This is false once a server has refused the logon.
    pub may_move_on: bool,
}

impl Failure {
    pub fn unreachable(why: impl Display) -> Self {
        Self { may_move_on: true, ..Error::new(true, why.to_string()).into() }
    }

    pub fn refused(why: impl Into<String>) -> Self {
        Error::lasting(why).into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, may_switch: false, may_move_on: false }
    }
}
