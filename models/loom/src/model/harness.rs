//! A search as a part of `cargo test`: its progress, its failure, and the replay of that.

use std::cell::Cell;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;
use std::{fmt, fs};

use corogate_trace::{TextOptions, Trace, write_atomically};

use super::{Builder, environment};
use crate::report::{self, Body, Explained};
use crate::rt::{Failure, Script, Searched, Settings};

const PROGRESS_EVERY: Duration = Duration::from_secs(10);

/// A test, and which of its models this is, from 1.
#[derive(Clone, PartialEq, Eq)]
struct Name {
    test: String,
    model: u32,
}

impl Name {
    fn next() -> Self {
        std::thread_local!(static MODELS: Cell<u32> = const { Cell::new(0) });
        MODELS.set(MODELS.get() + 1);
        let test = std::thread::current().name().unwrap_or("model").to_owned();
        Self { test, model: MODELS.get() }
    }

    /// Writes past the capture of `cargo test`, which hides the output of a test that passes.
    fn say(&self, text: fmt::Arguments<'_>) {
        // With no stderr there is nobody to tell.
        let _ = io::stderr().write_all(format!("corogate-loom: {self}: {text}\n").as_bytes());
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let test = self.test.escape_debug();
        if self.model == 1 {
            write!(f, "{test}")
        } else {
            write!(f, "{test}, model {}", self.model)
        }
    }
}

/// One execution of one model. As text it is `TEST@MODEL@SCRIPT`.
struct Replay {
    name: Name,
    script: Script,
}

impl Replay {
    fn parse(text: &str) -> Option<Self> {
        let (rest, script) = text.trim().rsplit_once('@')?;
        let (test, model) = rest.rsplit_once('@')?;
        let name = Name { test: test.to_owned(), model: model.parse().ok()? };
        Some(Self { name, script: script.parse().ok()? })
    }

    #[track_caller]
    fn from_environment() -> Option<Self> {
        let text = environment::text("LOOM_REPLAY")?;
        let replay = Self::parse(&text);
        assert!(replay.is_some(), "`LOOM_REPLAY` is {text:?}, which no failure has printed");
        replay
    }

    #[track_caller]
    fn from_checkpoint(file: &Path) -> Option<Self> {
        let replay = match fs::read_to_string(file) {
            Ok(text) => Self::parse(&text),
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            Err(error) => panic!("cannot read the checkpoint {}: {error}", file.display()),
        };
        let file = file.display();
        assert!(replay.is_some(), "{file} is not a checkpoint of corogate-loom; delete it");
        replay
    }
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}@{}", self.name.test, self.name.model, self.script)
    }
}

#[track_caller]
pub fn check(builder: &Builder, body: Body) {
    let name = Name::next();
    let run_only = |script| {
        builder.run(Settings { script: Some(script), ..builder.settings() }, &body, |_, _| false)
    };
    if let Some(replay) = Replay::from_environment().filter(|it| it.name.test == name.test) {
        if replay.name != name {
            return name.say(format_args!("not searched, since LOOM_REPLAY is set"));
        }
        let searched = run_only(replay.script);
        if searched.last.failure.is_some() {
            fail(builder, &name, &searched, &body);
        }
        return name.say(format_args!("not exhaustive: only the execution in LOOM_REPLAY ran"));
    }
    if let Some(file) = &builder.checkpoint_file
        && let Some(replay) = Replay::from_checkpoint(file).filter(|it| it.name == name)
    {
        let searched = run_only(replay.script);
        if !matches!(searched.last.failure, None | Some(Failure::Diverged { .. })) {
            fail(builder, &name, &searched, &body);
        }
    }

    let mut next_progress = PROGRESS_EVERY;
    let searched = builder.run(builder.settings(), &body, |searched, elapsed| {
        if elapsed >= next_progress {
            next_progress = elapsed + PROGRESS_EVERY;
            name.say(format_args!("{} executions in {} s", searched.executions, elapsed.as_secs()));
        }
        false
    });
    let Searched { executions, runs, .. } = searched;
    if builder.log {
        name.say(format_args!("{executions} executions in {runs} runs"));
    }
    match searched.limit {
        _ if searched.last.failure.is_some() => fail(builder, &name, &searched, &body),
        Some(limit) if limit.is_bound() => {
            name.say(format_args!("not exhaustive after {executions} executions: {limit}"));
        }
        Some(limit) => name.say(format_args!("cut short after {executions} executions: {limit}")),
        None => {}
    }
}

#[track_caller]
fn fail(builder: &Builder, name: &Name, searched: &Searched, body: &Body) -> ! {
    let Explained { mut trace, message, remarks, may_hang_other_tests } =
        report::explain(&searched.last, body);
    let replay = Replay { name: name.clone(), script: searched.last.path.script() };
    trace.scenario = name.test.clone();

    let options = TextOptions { all_steps: builder.log, width: 100, ..TextOptions::default() };
    let text = trace.to_text(&options).unwrap_or_else(|error| format!("No trace: {error}\n"));
    trace.parameters.other.insert("replay".into(), replay.to_string());
    let mut lines = vec![format!("{message}\n\n{text}")];
    lines.extend(remarks);
    lines.push(format!("Found in execution {}.", searched.executions.max(1)));
    lines.push(save(&trace, name));
    if !matches!(searched.last.failure, Some(Failure::Diverged { .. })) {
        let quoted = replay.to_string().replace('\'', r"'\''");
        lines.push(format!(
            "To run only this execution, as under a debugger: LOOM_REPLAY='{quoted}'"
        ));
        if let Some(file) = &builder.checkpoint_file
            && let Err(error) = write_atomically(file, format!("{replay}\n"))
        {
            lines.push(format!("Cannot write the checkpoint {}: {error}", file.display()));
        }
    }
    let report = lines.join("\n");
    // `cargo test` shows a panic only once all tests have ended.
    if may_hang_other_tests {
        name.say(format_args!("{report}"));
    }
    if searched.last.is_stuck_in_hook {
        eprintln!("{report}");
        std::panic::resume_unwind(Box::new(report));
    }
    panic!("{report}");
}

/// Gives the line that says where the trace is.
fn save(trace: &Trace, name: &Name) -> String {
    let program = std::env::current_exe().unwrap_or_default();
    let program = program.file_stem().unwrap_or_default().to_string_lossy();
    let program = program.rsplit_once('-').map_or(&*program, |(name, _hash)| name);
    let stem = format!("{program}.{}.{}", name.test.replace("::", "."), name.model);
    let stem = stem.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
    let folder = environment::trace_folder();
    let file = folder.join(format!("{stem}.json"));
    let saved =
        fs::create_dir_all(&folder).map_err(|error| format!("{}: {error}", folder.display()));
    match saved.and_then(|()| trace.write(&file).map_err(|error| error.to_string())) {
        Ok(()) => format!("To see the whole trace: corogate trace show {}", file.display()),
        Err(error) => format!("The trace was not saved: {error}"),
    }
}
