//! A file system in memory that keeps apart what a process sees and what is on the disk.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use longshore_journal::Fs;

#[derive(Clone, Default)]
pub struct Model(Arc<Mutex<Machine>>);

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// This call fails, and later ones work.
    Error(usize),
    /// Neither this call nor any later one happens.
    Kill(usize),
}

/// What a power cut does to changes that were not synced.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    LosesAll,
    /// Names survive, and so does the first half of a file's new bytes; the rest reads as zeros.
    Tears,
}

pub const CUTS: [Cut; 2] = [Cut::LosesAll, Cut::Tears];

#[derive(Clone, Default)]
struct Machine {
    names: BTreeMap<PathBuf, Node>,
    synced_names: BTreeMap<PathBuf, Node>,
    files: Vec<File>,
    calls: Vec<(&'static str, PathBuf)>,
    fault: Option<Fault>,
}

#[derive(Clone, Copy)]
enum Node {
    Dir,
    File(usize),
}

#[derive(Clone, Default)]
struct File {
    cached: Vec<u8>,
    synced: Vec<u8>,
}

impl Model {
    /// Counts calls from zero again.
    pub fn arm(&self, fault: Option<Fault>) {
        let mut machine = self.machine();
        machine.calls.clear();
        machine.fault = fault;
    }

    pub fn calls(&self) -> Vec<(&'static str, PathBuf)> {
        self.machine().calls.clone()
    }

    /// An independent copy with no fault armed, as the next process would find it.
    pub fn restart(&self) -> Self {
        let copy = Self(Arc::new(Mutex::new(self.machine().clone())));
        copy.arm(None);
        copy
    }

    pub fn power_cut(&self, cut: Cut) -> Self {
        let mut machine = self.machine().clone();
        match cut {
            Cut::LosesAll => machine.names = machine.synced_names.clone(),
            Cut::Tears => machine.synced_names = machine.names.clone(),
        }
        let names = machine.names.clone();
        machine.names.retain(|path, _| {
            path.ancestors().all(|dir| dir == Path::new("/") || names.contains_key(dir))
        });
        machine.synced_names = machine.names.clone();
        for File { cached, synced } in &mut machine.files {
            if let Cut::Tears = cut {
                synced.extend(&cached[synced.len()..synced.len().midpoint(cached.len())]);
                synced.resize(cached.len(), 0);
            }
            cached.clone_from(synced);
        }
        Self(Arc::new(Mutex::new(machine))).restart()
    }

    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let machine = self.machine();
        let file = |(path, node): (&PathBuf, &Node)| match *node {
            Node::File(id) => Some((path.clone(), machine.files[id].cached.clone())),
            Node::Dir => None,
        };
        machine.names.iter().filter_map(file).collect()
    }

    /// Changes a file behind the journal's back.
    pub fn edit(&self, path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
        let mut machine = self.machine();
        let Node::File(id) = machine.names[path] else { panic!("{path:?} is a directory") };
        let file = &mut machine.files[id];
        change(&mut file.cached);
        file.synced = file.cached.clone();
    }

    fn machine(&self) -> MutexGuard<'_, Machine> {
        self.0.lock().unwrap()
    }

    fn call<T>(
        &self,
        name: &'static str,
        path: &Path,
        effect: impl FnOnce(&mut Machine) -> io::Result<T>,
    ) -> io::Result<T> {
        self.call_or(name, path, effect, |_| {})
    }

    fn call_or<T>(
        &self,
        name: &'static str,
        path: &Path,
        effect: impl FnOnce(&mut Machine) -> io::Result<T>,
        on_error: impl FnOnce(&mut Machine),
    ) -> io::Result<T> {
        let mut machine = self.machine();
        let call = machine.calls.len();
        machine.calls.push((name, path.to_owned()));
        match machine.fault {
            Some(Fault::Error(at)) if call == at => on_error(&mut machine),
            Some(Fault::Kill(at)) if call >= at => {}
            _ => return effect(&mut machine),
        }
        Err(io::Error::other("injected fault"))
    }
}

impl Machine {
    fn find(&self, path: &Path) -> io::Result<Node> {
        let root = (path == Path::new("/")).then_some(Node::Dir);
        root.or(self.names.get(path).copied()).ok_or(ErrorKind::NotFound.into())
    }

    fn add(&mut self, path: &Path, node: Node) -> io::Result<()> {
        self.find(path.parent().unwrap())?;
        self.names.insert(path.to_owned(), node);
        Ok(())
    }

    fn children(&self, dir: &Path) -> io::Result<Vec<(PathBuf, Node)>> {
        self.find(dir)?;
        Ok(self.names.clone().into_iter().filter(|(path, _)| path.parent() == Some(dir)).collect())
    }
}

impl Fs for Model {
    type File = usize;
    /// Locking is tested on the real disk.
    type Lock = ();

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.call("create_dir", path, |machine| match machine.find(path) {
            Ok(_) => Err(ErrorKind::AlreadyExists.into()),
            Err(_) => machine.add(path, Node::Dir),
        })
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        self.call("sync_dir", dir, |machine| {
            let children = machine.children(dir)?;
            machine.synced_names.retain(|path, _| path.parent() != Some(dir));
            machine.synced_names.extend(children);
            Ok(())
        })
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        let children = self.call("list", dir, |machine| machine.children(dir))?;
        Ok(children.iter().rev().map(|(path, _)| path.file_name().unwrap().into()).collect())
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.call("read", path, |machine| match machine.find(path)? {
            Node::File(id) => Ok(machine.files[id].cached.clone()),
            Node::Dir => Err(ErrorKind::IsADirectory.into()),
        })
    }

    fn create(&self, path: &Path) -> io::Result<usize> {
        self.call("create", path, |machine| {
            if let Ok(Node::File(id)) = machine.find(path) {
                machine.files[id] = File::default();
                return Ok(id);
            }
            let id = machine.files.len();
            machine.files.push(File::default());
            machine.add(path, Node::File(id)).map(|()| id)
        })
    }

    fn append(&self, &mut id: &mut usize, bytes: &[u8]) -> io::Result<()> {
        let write = |machine: &mut Machine, len| machine.files[id].cached.extend(&bytes[..len]);
        let whole = |machine: &mut Machine| {
            write(machine, bytes.len());
            Ok(())
        };
        self.call_or("append", Path::new(""), whole, |machine| write(machine, bytes.len() / 2))
    }

    fn sync(&self, &mut id: &mut usize) -> io::Result<()> {
        let write_back = |machine: &mut Machine| {
            let File { cached, synced } = &mut machine.files[id];
            synced.extend(&cached[synced.len()..]);
            Ok(())
        };
        // As on Linux, the pages can still be read, but no later sync writes them.
        let give_up = |machine: &mut Machine| {
            let File { cached, synced } = &mut machine.files[id];
            synced.resize(cached.len(), 0);
        };
        self.call_or("sync", Path::new(""), write_back, give_up)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.call("rename", from, |machine| {
            let node = machine.names.remove(from).ok_or(ErrorKind::NotFound)?;
            machine.add(to, node)
        })
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.call("remove", path, |machine| {
            machine.names.remove(path).map(drop).ok_or(ErrorKind::NotFound.into())
        })
    }

    fn lock(&self, path: &Path) -> io::Result<Option<()>> {
        self.call("lock", path, |machine| machine.find(path.parent().unwrap()).map(|_| Some(())))
    }

    fn is_locked(&self, path: &Path) -> io::Result<bool> {
        self.call("is_locked", path, |_| Ok(false))
    }
}
