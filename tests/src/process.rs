//! Starting, signalling and waiting for the binary.

use crate::{DEADLINE, Outcome, holds_within, wait_until};
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::time::Duration;
use std::{env, fs, io};
use tempfile::NamedTempFile;

/// `LONGSHORE_BIN`, else the binary of the profile that the caller was built in.
pub fn binary() -> PathBuf {
    let built = || env::current_exe().unwrap().ancestors().nth(2).unwrap().join("longshore");
    let path = env::var_os("LONGSHORE_BIN").map_or_else(built, PathBuf::from);
    // Cargo runs tests in their crate's folder, but a relative path is typed at the root.
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path);
    assert!(path.exists(), "there is no {}; run `cargo build` first", path.display());
    path
}

/// A command line that has not been started.
#[must_use]
pub struct Invocation {
    command: Command,
    deadline: Duration,
}

/// A running `longshore`. It is killed when it is dropped, or when the thread that started it ends.
pub struct Process {
    child: Child,
    deadline: Duration,
    // Files, since a pipe that nobody reads would block the process.
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Invocation {
    pub(crate) fn new(program: impl AsRef<OsStr>, folder: &Path) -> Self {
        let mut command = Command::new(program);
        // The developer's own PG* variables and password file must never steer a test.
        let kept = ["PATH", "LD_LIBRARY_PATH", "TMPDIR", "RUST_BACKTRACE", "LLVM_PROFILE_FILE"];
        command.env_clear().envs(kept.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.env("HOME", folder).current_dir(folder).stdin(Stdio::null());
        Self { command, deadline: DEADLINE }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn current_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(mut self, input: impl Into<Stdio>) -> Self {
        self.command.stdin(input);
        self
    }

    /// Replaces [`DEADLINE`], for a large load.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Runs until SIGKILL at a crash point, `NAME` or `NAME#VISIT`, which must be reached.
    #[track_caller]
    pub fn crash_at(self, point: &str) -> Outcome {
        let outcome = self.env("LONGSHORE_CRASH_AT", point).finish();
        assert!(outcome.was_killed(), "{point} was not reached (is it a debug build?)\n{outcome}");
        outcome
    }

    /// Runs until SIGSTOP at a crash point, which must be reached. [`Process::wake`] goes on.
    #[track_caller]
    pub fn stop_at(self, point: &str) -> Process {
        let mut process = self.env("LONGSHORE_STOP_AT", point).spawn();
        wait_until(&format!("{point} is reached"), || process.has_ended() || process.is_stopped());
        assert!(!process.has_ended(), "{point} was not reached\n{}", process.wait());
        process
    }

    /// Runs to the end, and lists each crash point passed as `NAME#VISIT`.
    #[track_caller]
    pub fn crash_points(self) -> (Outcome, Vec<String>) {
        let log = NamedTempFile::new().unwrap();
        let outcome = self.env("LONGSHORE_CRASH_LOG", log.path()).finish();
        let log = fs::read_to_string(&log).unwrap();
        let names: Vec<_> = log.lines().collect();
        assert!(!names.is_empty(), "no crash point was passed (is it a debug build?)\n{outcome}");
        let visit = |i: usize| names[..=i].iter().filter(|name| **name == names[i]).count();
        (outcome, (0..names.len()).map(|i| format!("{}#{}", names[i], visit(i))).collect())
    }

    #[track_caller]
    pub fn finish(self) -> Outcome {
        self.spawn().wait()
    }

    pub fn spawn(self) -> Process {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let deadline = self.deadline;
        let mut command = self.into_command();
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Process { child: command.spawn().unwrap(), deadline, stdout, stderr }
    }

    /// For a caller that starts and waits for the process in its own way.
    pub fn into_command(mut self) -> Command {
        // SAFETY: between fork and exec the closure makes one system call and allocates nothing.
        unsafe {
            self.command.pre_exec(|| match libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            });
        }
        self.command
    }
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The writing end of a standard input that was given as `Stdio::piped()`.
    pub fn take_stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().expect("a piped standard input")
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// What it has written to standard error so far.
    pub fn stderr(&self) -> String {
        text_of(&self.stderr)
    }

    /// Does nothing once the process has ended.
    pub fn signal(&mut self, signal: libc::c_int) {
        if !self.has_ended() {
            // SAFETY: `kill` touches no memory, and the id of an unreaped child is not reused.
            assert_eq!(unsafe { libc::kill(self.id().cast_signed(), signal) }, 0);
        }
    }

    /// Lets a stopped process go on.
    pub fn wake(&mut self) {
        self.signal(libc::SIGCONT);
    }

    /// SIGKILL. The outcome tells whether the process had already ended by itself.
    pub fn kill(mut self) -> Outcome {
        self.signal(libc::SIGKILL);
        self.wait()
    }

    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let ended = holds_within(self.deadline, || self.has_ended());
        assert!(ended, "longshore did not end; it wrote:\n{}", self.stderr());
        let status = self.child.wait().unwrap();
        Outcome { status, stdout: text_of(&self.stdout), stderr: self.stderr() }
    }

    /// The most memory that it has had resident so far, in bytes.
    pub fn peak_memory(&self) -> u64 {
        self.kernel_status("VmHWM:").parse::<u64>().unwrap() * 1024
    }

    /// The processes that it has started and not yet waited for.
    pub fn children(&self) -> Vec<u32> {
        let all = fs::read_dir("/proc").unwrap().flatten();
        let all = all.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        all.filter(|id| kernel_status(*id, "PPid:") == Some(self.id().to_string())).collect()
    }

    fn is_stopped(&self) -> bool {
        self.kernel_status("State:") == "T"
    }

    fn kernel_status(&self, key: &str) -> String {
        kernel_status(self.id(), key).expect(key)
    }
}

/// False for a zombie.
pub fn is_alive(process: u32) -> bool {
    kernel_status(process, "State:").is_some_and(|state| state != "Z")
}

fn kernel_status(process: u32, key: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_whitespace().skip_while(|word| *word != key).nth(1).map(str::to_owned)
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn text_of(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}
