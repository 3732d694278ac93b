//! Why one try at logging on failed, and what may be tried next.

use crate::Error;
use std::fmt::Display;

pub(super) struct Failure {
    pub error: Error,
    /// `allow` may try again with TLS, and `prefer` without.
    pub may_switch: bool,
    /// Otherwise the server has spoken, and no other host is tried.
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
