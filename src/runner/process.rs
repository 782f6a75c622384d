//! Runs one child under a time limit, and leaves neither it nor its own children behind.

use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(10);
/// How long a child has to stop by itself.
const GRACE: Duration = Duration::from_secs(3);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// Whether an interrupt only sets the flag above.
static CATCHING: AtomicBool = AtomicBool::new(false);
/// What a shell gives for a program that Ctrl-C ended.
const INTERRUPTED_STATUS: i32 = 130;

pub enum End {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

/// From now on Ctrl-C and SIGTERM only set a flag, so that there is time to clean up.
pub fn catch_interrupts() -> Result<(), String> {
    static HANDLER: OnceLock<Result<(), String>> = OnceLock::new();
    let handle = || match CATCHING.load(Ordering::Relaxed) {
        true => INTERRUPTED.store(true, Ordering::Relaxed),
        false => std::process::exit(INTERRUPTED_STATUS),
    };
    CATCHING.store(true, Ordering::Relaxed);
    HANDLER
        .get_or_init(|| ctrlc::set_handler(handle).map_err(|error| format!("Ctrl-C cannot be caught: {error}")))
        .clone()
}

/// Lets `work` stop its child and remove its files before an interrupt ends the program.
pub fn deferring_interrupts<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let was_catching = CATCHING.load(Ordering::Relaxed);
    let result = catch_interrupts().and_then(|()| work());
    CATCHING.store(was_catching, Ordering::Relaxed);
    if is_interrupted() && !was_catching {
        std::process::exit(INTERRUPTED_STATUS);
    }
    result
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Ends early on an interrupt.
pub fn pause(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration && !is_interrupted() {
        std::thread::sleep(POLL);
    }
}

pub fn run(command: &mut Command, limit: Duration) -> io::Result<End> {
    if is_interrupted() {
        return Ok(End::Interrupted);
    }
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let (mut child, start) = (command.stdin(Stdio::null()).spawn()?, Instant::now());
    let status = wait(&mut child, || is_interrupted() || start.elapsed() > limit);
    if !matches!(status, Ok(Some(_))) {
        signal(&child, false);
        let asked = Instant::now();
        let _ = wait(&mut child, || asked.elapsed() > GRACE);
    }
    signal(&child, true);
    child.wait()?;
    Ok(status?.map_or(if is_interrupted() { End::Interrupted } else { End::TimedOut }, End::Exited))
}

fn wait(child: &mut Child, gives_up: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    loop {
        match child.try_wait()? {
            None if !gives_up() => std::thread::sleep(POLL),
            status => return Ok(status),
        }
    }
}

/// To the child's whole group, which holds its providers.
#[cfg(unix)]
fn signal(child: &Child, by_force: bool) {
    use rustix::process::{Pid, Signal, kill_process_group};
    let _ = kill_process_group(Pid::from_child(child), if by_force { Signal::KILL } else { Signal::INT });
}

#[cfg(not(unix))]
fn signal(child: &Child, by_force: bool) {
    if by_force {
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &child.id().to_string()]).output();
    }
}
