//! `odbc-sys` has the linker look for `libodbc`. This gives it an empty one, since `src/manager.rs`
//! defines the functions and loads the real one at run time.

use std::{env, fs, path::Path};

fn main() {
    let folder = env::var("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("libodbc.a"), "!<arch>\n").expect("the folder is writable");
    println!("cargo::rustc-link-search=native={folder}");
    println!("cargo::rerun-if-changed=build.rs");
}
