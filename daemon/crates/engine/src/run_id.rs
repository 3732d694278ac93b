//! A run's id: the time at which it began, and a random number.

use longshore_model::state::RunId;

/// How a run's id starts.
const ID_TIME: &str = "%Y%m%d-%H%M%S";

pub fn time_of(id: &RunId) -> Option<jiff::Timestamp> {
    let (time, _) = jiff::fmt::strtime::BrokenDownTime::parse_prefix(ID_TIME, &id.0).ok()?;
    jiff::tz::TimeZone::UTC.to_timestamp(time.to_datetime().ok()?).ok()
}

pub fn new_run_id() -> RunId {
    let time = jiff::Timestamp::now().strftime(ID_TIME);
    RunId(format!("{time}-{:06x}", fastrand::u32(..1 << 24)))
}
