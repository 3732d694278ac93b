//! A shell that runs a throwaway server, and removes it when the tests end.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;

/// Runs each line of its input as a command, and answers with the exit status. The input ends when
/// the test process does, even by SIGKILL, so no server and no folder outlives it.
const SCRIPT: &str = r#"
trap : PIPE
while read -r command; do
    eval "$command" </dev/null >>log 2>&1
    echo $?
done
eval "$STOP" >/dev/null
rm -rf "$FOLDER"
"#;

pub(crate) struct Keeper(Mutex<(Child, BufReader<ChildStdout>)>);

impl Keeper {
    /// `stop` is the command that ends the server. `prepare` may add variables, or change the user.
    pub fn new(folder: &Path, stop: &str, prepare: impl FnOnce(&mut Command)) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", SCRIPT]).current_dir(folder).env_clear();
        shell.env("PATH", "/usr/bin:/bin").env("FOLDER", folder).env("STOP", stop);
        // In a group of its own, it survives the Ctrl-C that ends the tests.
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        prepare(&mut shell);
        let mut shell = shell.spawn().unwrap();
        let answers = BufReader::new(shell.stdout.take().unwrap());
        Self(Mutex::new((shell, answers)))
    }

    /// Whether `command` succeeds. Its output goes to the file `log`.
    pub fn obeys(&self, command: &str) -> bool {
        let (shell, answers) = &mut *self.0.lock().unwrap();
        writeln!(shell.stdin.as_mut().unwrap(), "{command}").unwrap();
        answers.lines().next().is_some_and(|status| status.unwrap() == "0")
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // Waiting closes the shell's input first.
        if let Ok((shell, _)) = self.0.get_mut() {
            _ = shell.wait();
        }
    }
}
