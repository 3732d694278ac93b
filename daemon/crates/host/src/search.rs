//! Where modules are looked for.

use super::library::{Module, Origin, file_name, module_name};
use longshore_model::fault::{Fault, Result};
use longshore_plugin_api::abi::Entry;
use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::PathBuf;
use std::sync::LazyLock;

/// The bundled modules. This copy is the last resort, for `cargo install`, which installs no libraries.
const LINKED_IN: &[(&str, Entry)] = &[
    ("file", longshore_file::longshore_module_file),
    ("object", longshore_object::longshore_module_object),
    ("odbc", longshore_odbc::longshore_module_odbc),
    ("pipe", longshore_pipe::longshore_module_pipe),
    ("sql", longshore_sql::longshore_module_sql),
];

/// The executable's own copy of a bundled module, which takes no loading.
pub(super) fn linked_in(name: &str) -> Option<&'static Module> {
    static MODULES: LazyLock<Vec<Module>> = LazyLock::new(|| {
        // SAFETY: `export_module!` made these entry functions.
        let enter = |&(name, entry)| unsafe { Module::enter(name, entry, Origin::LinkedIn) };
        LINKED_IN.iter().flat_map(enter).collect()
    });
    MODULES.iter().find(|module| module.name == name)
}

/// The places to look, in order: these folders, the system loader's path, and the executable itself.
#[derive(Debug, Clone, Default)]
pub(super) struct Search {
    pub dirs: Vec<PathBuf>,
}

impl Search {
    /// The first module of that name. One that is there but unusable is an error: going on to the
    /// next place would run code that the operator meant to replace.
    pub fn find(&self, name: &str) -> Result<Module> {
        if name.is_empty() || !name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') {
            return Err(Fault::job(format!(
                "{name:?} is not a module name, which holds only letters, digits and underscores"
            ))
            .advise("Give the module's name, and its folder with --plugin-dir."));
        }
        for dir in &self.dirs {
            let path = dir.join(file_name(name));
            match path.symlink_metadata() {
                Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {}
                _ => return Module::load(name, &path),
            }
        }
        if let Some(module) = Module::load_from_system(name)? {
            return Ok(module);
        }
        linked_in(name).cloned().ok_or_else(|| self.unknown(name))
    }

    /// The bundled modules and those in the folders. The system loader's path cannot be listed.
    pub fn names(&self) -> BTreeSet<String> {
        let files = self.dirs.iter().flat_map(fs::read_dir).flatten().flatten();
        files
            .filter_map(|file| module_name(file.file_name().to_str()?).map(str::to_owned))
            .chain(LINKED_IN.iter().map(|&(name, _)| name.to_owned()))
            .collect()
    }

    fn unknown(&self, name: &str) -> Fault {
        let dirs: String = self.dirs.iter().map(|dir| format!("{}, ", dir.display())).collect();
        let known = Vec::from_iter(self.names()).join(", ");
        Fault::job(format!(
            "there is no module `{name}`: looked for {} in {dirs}and the system loader's path",
            file_name(name)
        ))
        .advise(format!("Choose one of: {known}. Or give the module's folder with --plugin-dir."))
    }
}
