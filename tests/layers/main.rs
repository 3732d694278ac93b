//! Cargo keeps crates from using each other in a circle. This does the same for the modules of one
//! crate: for single files, and for folders taken as wholes.
//!
//! It goes by the names in the source. Declaring a module or re-exporting from it is no use of it.

mod modules;

use modules::{Crate, Name};
use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

/// For each module: the modules that it uses, each with an example.
type Graph = BTreeMap<Name, BTreeMap<Name, String>>;

#[test]
fn no_modules_use_each_other_in_a_circle() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let crates = ["daemon", "daemon/crates/*", "journal", "plugin-api", "plugins/*"];
    let roots =
        crates.iter().flat_map(|it| ["lib", "main"].map(|root| format!("{it}/src/{root}.rs")));
    let roots: Vec<_> = roots
        .flat_map(|it| glob::glob(top.join(it).to_str().unwrap()).unwrap().flatten())
        .collect();
    assert!(roots.len() > crates.len(), "the crates were not found: {roots:?}");

    let mut found = String::new();
    for root in &roots {
        let name = root.strip_prefix(top).unwrap().display();
        found.extend(circles(root).iter().map(|circle| format!("\n{name}: {circle}")));
    }

    assert!(found.is_empty(), "{found}");
}

#[test]
fn a_circle_is_found_through_re_exports_globs_and_folders() {
    let found = |files: &[(&str, &str)]| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("b")).unwrap();
        files
            .iter()
            .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        circles(&folder.path().join("lib.rs"))
    };
    let root = ("lib.rs", "mod a; mod b; pub use a::A; pub use b::B;");
    let a = ("a.rs", "use crate::B; pub struct A(B);");

    assert_eq!(found(&[root, a, ("b.rs", "pub struct B;")]), [""; 0]);
    assert_eq!(
        found(&[root, a, ("b.rs", "use super::*; pub struct B(Box<A>);")]),
        ["a uses B of b, which uses A of a"]
    );
    let folder = ("b.rs", "mod x; mod y; pub use x::B;");
    assert_eq!(
        found(&[root, a, folder, ("b/x.rs", "pub struct B;"), ("b/y.rs", "fn f(_: crate::A) {}")]),
        ["a uses B of b, which uses A of a"]
    );
}

fn circles(root: &Path) -> Vec<String> {
    let (mut files, mut folders) = (Graph::new(), Graph::new());
    for (user, used, item) in Crate::read(root).uses() {
        let shared = user.iter().zip(&used).take_while(|(a, b)| a == b).count();
        if let (Some(user), Some(used)) = (user.get(..=shared), used.get(..=shared)) {
            folders.entry(user.to_vec()).or_default().entry(used.to_vec()).or_insert(item.clone());
        }
        files.entry(user.clone()).or_default().entry(used).or_insert(item);
    }
    let graphs = [&files, &folders];
    let all = graphs.iter().flat_map(|graph| graph.keys().filter_map(|it| circle_from(graph, it)));
    let mut all: Vec<_> = all.collect();
    all.sort();
    all.dedup();
    all
}

/// The shortest circle through `start`, unless a module that sorts before it is needed for that.
fn circle_from(graph: &Graph, start: &Name) -> Option<String> {
    let shown = |name: &Name| if name.is_empty() { "the root".to_owned() } else { name.join("::") };
    let (mut queue, mut seen) = (VecDeque::from([(start, shown(start))]), vec![start]);
    while let Some((module, way)) = queue.pop_front() {
        for (next, item) in graph.get(module).into_iter().flatten() {
            let way = format!("{way} uses {item} of {}", shown(next));
            if next == start {
                return Some(way);
            }
            if next > start && !seen.contains(&next) {
                seen.push(next);
                queue.push_back((next, way + ", which"));
            }
        }
    }
    None
}
