//! What this host keeps for each job, in the state directory.

pub mod job_lock;
pub mod member_log;
pub mod namesakes;
pub mod recorder;
pub mod state_dir;
pub mod workspace;
