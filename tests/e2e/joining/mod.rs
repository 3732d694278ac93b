//! Several loaders share one run: `run --join`.
