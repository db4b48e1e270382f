//! What a user's check is about.

use std::path::Path;
use std::sync::Arc;

use corogate_check::Declare;
use corogate_engine::counterexample;
use corogate_engine::model::{Model, Settings};
use corogate_engine::op::Op;
use corogate_engine::verdict::Method;
use corogate_harness::backend::BackendUnderTest;
use corogate_harness::{ScenarioBuilder, Widths};
use corogate_trace::Trace;

/// Two let one ring overlap with the next.
pub(super) const PRODUCERS: usize = 2;

#[derive(Clone)]
pub(super) enum Code {
    Own(Declare),
    Backend { backend: Arc<BackendUnderTest>, producers: usize },
}

#[derive(Clone)]
pub(super) struct Subject {
    pub name: String,
    pub code: Code,
}

impl Subject {
    fn with_producers(&self, producers: usize) -> Self {
        let mut sized = self.clone();
        if let Code::Backend { producers: own, .. } = &mut sized.code {
            *own = producers;
        }
        sized
    }

    /// Two producers make too many executions for loom.
    pub fn sized_for(&self, method: Method) -> Self {
        self.with_producers(if matches!(method, Method::Loom { .. }) { 1 } else { PRODUCERS })
    }

    /// The version that a trace was made from. `Err` says why there is none.
    pub fn of_trace(&self, trace: &Trace) -> Result<Self, String> {
        if trace.scenario != self.name {
            return Err(format!("it is a trace of {:.80?}", trace.scenario));
        }
        match (&self.code, trace.parameters.producers) {
            (Code::Own(_), _) => Ok(self.clone()),
            (_, Some(producers @ 1..=PRODUCERS)) => Ok(self.with_producers(producers)),
            _ => Err(format!("its producers must number from 1 to {PRODUCERS}")),
        }
    }
}

/// Whether the core's gate, inbox or registry makes an operation, and not the backend.
fn is_of_the_protocol(op: &Op) -> bool {
    const PARTS: [&str; 8] =
        ["admission", "gate", "mailbox", "mode", "posted", "registry", "wait", "wake"];
    op.site.split_once('.').is_some_and(|(part, _)| PARTS.contains(&part))
}

impl counterexample::Subject for Subject {
    fn model(&self) -> Arc<Model> {
        Arc::new(match &self.code {
            Code::Own(declare) => corogate_check::build_model(Settings::default(), declare),
            Code::Backend { backend, producers } => {
                Model::build(Widths::DEFAULT.settings(), |builder| {
                    backend.build(&ScenarioBuilder::new(builder, *producers, None));
                })
            }
        })
    }

    fn smaller(&self) -> Vec<Self> {
        match self.code {
            Code::Own(_) => Vec::new(),
            Code::Backend { producers, .. } => {
                (1..producers).map(|fewer| self.with_producers(fewer)).collect()
            }
        }
    }

    fn editable(&self) -> fn(&Op) -> bool {
        match self.code {
            Code::Own(_) => |_| true,
            Code::Backend { .. } => |op| !is_of_the_protocol(op),
        }
    }

    fn label(&self, trace: &mut Trace) {
        trace.scenario = self.name.clone();
        if let Code::Backend { producers, .. } = self.code {
            trace.parameters.producers = Some(producers);
            trace.description =
                "The dispatcher sleeps and closes, while a request and a notify ring the backend."
                    .to_owned();
        }
    }

    /// A test runs where it was compiled. A path is absolute, or starts at the root of its workspace.
    fn source(&self, file: &str) -> Option<String> {
        let here = std::env::current_dir().ok()?;
        here.ancestors()
            .find_map(|folder| std::fs::read_to_string(folder.join(Path::new(file))).ok())
    }
}
