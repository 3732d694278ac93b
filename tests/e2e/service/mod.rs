//! The service.

mod drops;
