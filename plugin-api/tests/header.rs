//! `include/longshore.h` is made from `src/abi.rs`. `UPDATE_HEADER=1` rewrites it.

use std::{env, fs};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/abi.rs");
const HEADER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include/longshore.h");

/// The interface prescribes these definitions and their guard, so that any two headers that have them
/// can be included together.
const ARROW: &str = "
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

// The Arrow C data interface: https://arrow.apache.org/docs/format/CDataInterface.html

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char *format;
  const char *name;
  const char *metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema **children;
  struct ArrowSchema *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void **buffers;
  struct ArrowArray **children;
  struct ArrowArray *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};

#endif  /* ARROW_C_DATA_INTERFACE */";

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
    let arrow = ["ArrowSchema", "ArrowArray"].map(|name| (name.into(), format!("struct {name}")));
    let config = cbindgen::Config {
        language: cbindgen::Language::C,
        header: Some(format!("/*\n{introduction} */").replace("**", "")),
        autogen_warning: Some("/* Generated from plugin-api/src/abi.rs; edit that. */".into()),
        include_guard: Some("LONGSHORE_H".into()),
        no_includes: true,
        sys_includes: vec!["stddef.h".into(), "stdint.h".into()],
        after_includes: Some(ARROW.into()),
        usize_is_size_t: true,
        documentation_style: cbindgen::DocumentationStyle::C99,
        export: cbindgen::ExportConfig {
            include: vec!["Entry".into()],
            rename: names(&source).into_iter().chain(arrow).collect(),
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
