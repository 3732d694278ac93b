//! Where modules are looked for.

use super::calls::Calls;
use super::handle::Handle;
use super::isolate::Isolated;
use super::library::{About, Module, Origin, file_name, module_name};
use super::{Declarations, Feed};
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_plugin_api::Context;
use longshore_plugin_api::abi::Entry;
use std::collections::BTreeSet;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs};

/// The last resort, for `cargo install`, which installs no libraries.
const LINKED_IN: &[(&str, Entry)] = &[
    ("file", longshore_file::longshore_module_file),
    ("pipe", longshore_pipe::longshore_module_pipe),
    ("sql", longshore_sql::longshore_module_sql),
];

pub fn is_bundled(name: &str) -> bool {
    LINKED_IN.iter().any(|(bundled, _)| *bundled == name)
}

/// What a bundled module declares, which takes no loading to learn.
pub fn bundled_declarations(name: &str) -> Option<&'static Declarations> {
    static MODULES: LazyLock<Vec<Module>> = LazyLock::new(|| {
        // SAFETY: `export_module!` made these entry functions.
        let enter = |&(name, entry)| unsafe { Module::enter(name, entry, Origin::LinkedIn) };
        LINKED_IN.iter().flat_map(enter).collect()
    });
    MODULES.iter().find(|module| module.name == name).map(|module| &module.options)
}

/// The process that a module runs in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Placement {
    Here,
    /// A child, which is ended if a call overruns by `hang`.
    Isolated {
        hang: Duration,
    },
}

impl Placement {
    /// Long enough for a module to check a large source in one call.
    pub const HANG: Duration = Duration::from_secs(300);
}

/// The places that modules come from, in order: the given folders, `<prefix>/lib/longshore`, the
/// system loader's path, and the executable itself.
#[derive(Debug, Clone)]
pub struct Modules {
    dirs: Vec<PathBuf>,
}

impl Modules {
    pub fn new(mut dirs: Vec<PathBuf>) -> Self {
        let executable = env::current_exe().ok();
        let prefix = executable.as_deref().and_then(|path| path.parent()?.parent());
        dirs.extend(prefix.map(|prefix| prefix.join("lib/longshore")));
        Self { dirs }
    }

    pub(super) fn exactly(dirs: Vec<PathBuf>) -> Self {
        Self { dirs }
    }

    /// Opens a source. Once `closing` is halted, no wait for it lasts. The outer error is about
    /// the module, and the inner one is what the module says of this source.
    pub fn open(
        &self,
        name: &str,
        placement: Placement,
        options: &serde_json::Value,
        context: &Context,
        closing: &Control,
    ) -> Result<Result<Feed>> {
        let handle: Result<Box<dyn Calls>> = match placement {
            Placement::Here => {
                Handle::open(&self.find(name)?, options, context).map(|it| Box::new(it) as _)
            }
            Placement::Isolated { hang } => {
                let (child, _) = self.isolate(name, hang, closing)?;
                child.open(options, context).map(|it| Box::new(it) as _)
            }
        };
        Ok(handle.map(|handle| Feed::of(handle, closing.clone())))
    }

    /// What a module says of itself. No source is opened.
    pub fn about(&self, name: &str, placement: Placement, closing: &Control) -> Result<About> {
        match placement {
            Placement::Here => self.find(name).map(About::from),
            Placement::Isolated { hang } => self.isolate(name, hang, closing).map(|it| it.1),
        }
    }

    pub(super) fn isolate(
        &self,
        name: &str,
        hang: Duration,
        closing: &Control,
    ) -> Result<(Isolated, About)> {
        Isolated::load(&self.dirs, name, hang, closing.clone())
    }

    /// Like [`Self::list`], but each module is loaded in a child process.
    pub fn describe(&self) -> Vec<(String, Result<About>)> {
        let about = |name: &str| self.isolate(name, Duration::from_secs(10), &Control::default());
        self.names().into_iter().map(|name| (name.clone(), about(&name).map(|it| it.1))).collect()
    }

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
        match LINKED_IN.iter().find(|(bundled, _)| *bundled == name) {
            // SAFETY: `export_module!` made this entry function.
            Some(&(_, entry)) => unsafe { Module::enter(name, entry, Origin::LinkedIn) },
            None => Err(self.unknown(name)),
        }
    }

    /// The bundled modules and those in the folders, by name. The system loader's path cannot be
    /// listed.
    pub fn list(&self) -> Vec<(String, Result<Module>)> {
        self.names().into_iter().map(|name| (name.clone(), self.find(&name))).collect()
    }

    fn names(&self) -> BTreeSet<String> {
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
