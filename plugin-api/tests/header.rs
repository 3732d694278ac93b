//! `include/longshore.h` is made from `src/abi.rs`. `UPDATE_HEADER=1` rewrites it.

use std::{env, fs};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/abi.rs");
const HEADER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include/longshore.h");

/// Each public item, with its name in C.
fn names(source: &str) -> Vec<(String, String)> {
    let items = source.lines().filter_map(|line| line.strip_prefix("pub ")?.split_once(' '));
    let named = items.map(|(kind, rest)| {
        let name = rest.split([':', ' ']).next().unwrap();
        let prefix = if kind == "const" { "LONGSHORE_" } else { "Longshore" };
        (name.to_owned(), format!("{prefix}{name}"))
    });
    named.collect()
}

fn generate() -> String {
    let source = fs::read_to_string(SOURCE).unwrap();
    let introduction = source.lines().map_while(|line| line.strip_prefix("//!"));
    let introduction: String = introduction.map(|line| format!(" *{line}\n")).collect();
    let config = cbindgen::Config {
        language: cbindgen::Language::C,
        header: Some(format!("/*\n{introduction} */").replace("**", "")),
        autogen_warning: Some("/* Generated from plugin-api/src/abi.rs; edit that. */".into()),
        include_guard: Some("LONGSHORE_H".into()),
        no_includes: true,
        sys_includes: vec!["stddef.h".into(), "stdint.h".into()],
        usize_is_size_t: true,
        documentation_style: cbindgen::DocumentationStyle::C99,
        export: cbindgen::ExportConfig {
            include: vec!["Entry".into()],
            rename: names(&source).into_iter().collect(),
            ..Default::default()
        },
        ..Default::default()
    };
    let mut header = Vec::new();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(SOURCE).generate();
    bindings.unwrap().write(&mut header);
    let header = String::from_utf8(header).unwrap();
    names(&source)
        .iter()
        .fold(header, |header, (rust, c)| header.replace(&format!("[`{rust}`]"), c))
}

#[test]
fn the_header_is_current() {
    let header = generate();
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(HEADER, &header).unwrap();
    }
    let stale = "run UPDATE_HEADER=1 cargo test -p longshore-plugin-api --test header";
    assert!(fs::read_to_string(HEADER).unwrap() == header, "{stale}");
}
