//! A crate's modules, and which of them uses which.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use syn::visit::Visit;
use syn::{Item, UseTree, Visibility};

/// The names from the crate's root down to a module or an item.
pub type Name = Vec<String>;

#[derive(Default)]
struct Module {
    defined: BTreeSet<String>,
    imported: BTreeMap<String, Name>,
    globs: Vec<Name>,
    /// The paths in its code and its private imports, as they are written.
    mentions: Vec<Name>,
}

pub struct Crate(BTreeMap<Name, Module>);

impl Crate {
    /// `root` is a `lib.rs` or a `main.rs`. Test code is left out.
    pub fn read(root: &Path) -> Self {
        let mut all = Self(BTreeMap::new());
        all.add_file(root, root.parent().unwrap(), Name::new());
        all
    }

    /// Each module, another that defines something which it names, and that thing.
    pub fn uses(&self) -> impl Iterator<Item = (&Name, Name, String)> {
        self.0.iter().flat_map(move |(name, module)| {
            module.mentions.iter().filter_map(move |path| {
                let mut found =
                    self.resolve(name, path, 0).filter(|it| !self.0.contains_key(it))?;
                let item = found.pop()?;
                (found != *name).then_some((name, found, item))
            })
        })
    }

    fn add_file(&mut self, file: &Path, folder: &Path, name: Name) {
        let syntax = syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap();
        let mut module = Module::default();
        for item in syntax.items.iter().filter(|item| !is_test(item)) {
            module.defined.extend(defined_by(item));
            match item {
                Item::Mod(child) if child.content.is_none() => {
                    let inner = folder.join(child.ident.to_string());
                    let files = [inner.with_extension("rs"), inner.join("mod.rs")];
                    let file = files.iter().find(|file| file.exists()).unwrap();
                    self.add_file(
                        file,
                        &inner,
                        [name.clone(), vec![child.ident.to_string()]].concat(),
                    );
                }
                item => module.visit_item(item),
            }
        }
        self.0.insert(name, module);
    }

    /// Where what `path` means in the module `from` is defined. `None` if that is in another crate.
    fn resolve(&self, from: &Name, path: &[String], depth: usize) -> Option<Name> {
        let mut place = from.clone();
        for segment in path {
            let Some(module) = self.0.get(&place) else { break };
            match segment.as_str() {
                _ if depth > 8 => return None,
                "crate" => place.clear(),
                "super" => _ = place.pop(),
                "self" => {}
                _ if module.defined.contains(segment) => place.push(segment.clone()),
                _ => {
                    let within = |glob: &Name| [&glob[..], std::slice::from_ref(segment)].concat();
                    let by_glob = module.globs.iter().filter(|it| it[0] != *segment).map(within);
                    let mut ways = module.imported.get(segment).cloned().into_iter().chain(by_glob);
                    place = ways.find_map(|way| self.resolve(&place, &way, depth + 1))?;
                }
            }
        }
        Some(place)
    }
}

impl Module {
    fn import(&mut self, tree: &UseTree, mut path: Name, is_private: bool) {
        let (last, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(&step.tree, path, is_private);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|it| self.import(it, path.clone(), is_private));
            }
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(name) => (&name.ident, Some(name.rename.to_string())),
        };
        path.extend((last != "self").then(|| last.to_string()));
        // A macro's arguments are not parsed, so an import stands for its uses there.
        self.mentions.extend(is_private.then(|| path.clone()));
        self.imported.insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&item.tree, Name::new(), matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }
}

fn defined_by(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Fn(it) => &it.sig.ident,
        Item::Mod(it) => &it.ident,
        Item::Static(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        _ => return None,
    };
    Some(name.to_string())
}

fn is_test(item: &Item) -> bool {
    let is_gate = |it: &syn::Attribute| {
        it.path().is_ident("cfg") && it.parse_args::<syn::Ident>().is_ok_and(|word| word == "test")
    };
    matches!(item, Item::Mod(module) if module.attrs.iter().any(is_gate))
}
