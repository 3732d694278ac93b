//! libFuzzer, on the target that `FUZZ_TARGET` names. `tests/fuzz/run` builds and starts it.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<longshore_fuzz::Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    longshore_fuzz::TARGETS.iter().find(|(known, _)| *known == name).expect("a target's name").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
