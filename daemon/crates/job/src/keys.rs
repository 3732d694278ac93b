//! The keys that stand above a file's first table, in a job and in the service's configuration.

/// A load's keys that hold one value, and never a secret.
pub(crate) const LOAD_KEYS: [&str; 8] = [
    "operator",
    "commit",
    "route",
    "connections",
    "error_limit",
    "max_deleted",
    "pause_after_acquisition",
    "guard",
];

/// The tables of a load or an export.
pub(crate) const LOAD_TABLES: [&str; 6] =
    ["source", "format", "apply", "tables", "stream", "output"];

/// The keys of `[output]` that no module gets, beside those that `[source]` has too.
pub(crate) const OUTPUT_KEYS: [&str; 4] = ["rows_per_file", "replace", "manifest", "compression"];

/// The configuration's keys that are not tables. None holds a secret. They are listed here because
/// [`JobText`](crate::JobText) shows the mistakes in that file too.
pub const CONFIG_KEYS: [&str; 10] = [
    "watch",
    "join",
    "roots",
    "max_jobs",
    "plugin_dirs",
    "retention_days",
    "scan_seconds",
    "settle_seconds",
    "http",
    "show_errors",
];
