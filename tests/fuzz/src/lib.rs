//! Fuzz targets. Each takes any bytes, and panics if Longshore does or contradicts itself.

mod records;
mod script;

pub type Target = fn(&[u8]);

/// Each has a folder of the same name in `seeds/`.
pub const TARGETS: &[(&str, Target)] = &[
    ("delimited", records::delimited),
    ("jsonl", records::jsonl),
    ("fixed", records::fixed),
    ("compressed", records::compressed),
    ("tpt", script::tpt),
];

#[test]
fn every_target_takes_every_start_of_its_seeds() {
    for (name, target) in TARGETS {
        let folder = format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"));
        let seeds: Vec<_> = std::fs::read_dir(folder).unwrap().flatten().collect();
        assert!(!seeds.is_empty());
        for seed in seeds.iter().map(|seed| std::fs::read(seed.path()).unwrap()) {
            (0..=seed.len()).for_each(|len| target(&seed[..len]));
        }
    }
}
