//! Who runs beside whom, and each target.

use corogate_bench::hosts::{AsyncExecutor, Corogate, Embassy, Tokio};
use corogate_bench::{actions, polled, sleeping};

const ACTIONS: &str = "actions";
const FUTURES: &str = "futures";
const TOKIO: &str = "tokio";
const EMBASSY: &str = "embassy";
const SMOL: &str = "async-executor";
const FUTEX: &str = "bare futex";

/// One round of one executor. It returns nanoseconds for each operation.
pub type Contender = (&'static str, Box<dyn Fn() -> f64>);

/// Ours, theirs, and the most that ours ÷ theirs may be.
pub type Target = (&'static str, &'static str, f64);

/// Contenders that take turns, round after round.
pub struct Scenario {
    /// What a filter on the command line matches.
    pub name: String,
    pub measure: String,
    pub contenders: Vec<Contender>,
    pub targets: Vec<Target>,
}

macro_rules! contenders {
    ($($name:expr => $round:expr),* $(,)?) => {
        vec![$(($name, Box::new(move || $round) as Box<dyn Fn() -> f64>)),*]
    };
}

/// Our action interface, then one workload of `polled` on every host.
macro_rules! everyone {
    ($workload:ident $arguments:tt) => {
        contenders![
            ACTIONS => actions::$workload $arguments,
            FUTURES => polled::$workload::<Corogate> $arguments,
            TOKIO => polled::$workload::<Tokio> $arguments,
            EMBASSY => polled::$workload::<Embassy> $arguments,
            SMOL => polled::$workload::<AsyncExecutor> $arguments,
        ]
    };
}

fn scenario(name: &str, measure: &str, contenders: Vec<Contender>, targets: &[Target]) -> Scenario {
    Scenario { name: name.into(), measure: measure.into(), contenders, targets: targets.into() }
}

fn both(theirs: &'static str, limit: f64) -> [Target; 2] {
    [(ACTIONS, theirs, limit), (FUTURES, theirs, limit)]
}

fn relay(parked: usize, limit: f64) -> Scenario {
    let measure = format!("park, post, resume; relay of {parked}");
    let contenders = everyone!(relay(parked, 100_000));
    scenario(&format!("relay-{parked}"), &measure, contenders, &both(TOKIO, limit))
}

fn burst(parked: usize, limit: f64) -> Scenario {
    let measure = format!("park, post, resume; burst of {parked}");
    let contenders = everyone!(burst(parked, 200_000));
    scenario(&format!("burst-{parked}"), &measure, contenders, &both(TOKIO, limit))
}

pub fn all() -> Vec<Scenario> {
    const MANY: u64 = 200_000;
    let outside = contenders![
        FUTURES => polled::coalesce_from_outside::<Corogate>(MANY),
        TOKIO => polled::coalesce_from_outside::<Tokio>(MANY),
        SMOL => polled::coalesce_from_outside::<AsyncExecutor>(MANY),
    ];
    let crowded = contenders![
        ACTIONS => actions::yields(100_000, MANY),
        "actions, 1 parked" => actions::yields(1, MANY),
        FUTURES => polled::yields::<Corogate>(100_000, MANY),
        "futures, 1 parked" => polled::yields::<Corogate>(1, MANY),
    ];
    let asleep = contenders![
        ACTIONS => sleeping::actions(2000),
        FUTURES => sleeping::polled::<Corogate>(2000),
        FUTEX => sleeping::bare_futex(2000),
        TOKIO => sleeping::polled::<Tokio>(2000),
        SMOL => sleeping::polled::<AsyncExecutor>(2000),
    ];
    let yield_targets = [(ACTIONS, EMBASSY, 0.5), (FUTURES, TOKIO, 0.7)];
    let crowded_targets =
        [(ACTIONS, "actions, 1 parked", 1.1), (FUTURES, "futures, 1 parked", 1.1)];
    vec![
        scenario(
            "coalesce",
            "a request that coalesces",
            everyone!(coalesce(MANY)),
            &both(TOKIO, 1.0),
        ),
        scenario("outside", "the same from another thread", outside, &[(FUTURES, TOKIO, 1.0)]),
        scenario("yield", "yield; one task", everyone!(yields(1, MANY)), &yield_targets),
        scenario(
            "rotation",
            "yield; 8 tasks in turn",
            everyone!(rotation(8, MANY)),
            &yield_targets,
        ),
        relay(1, 0.9),
        relay(10_000, 0.9),
        relay(100_000, 0.5),
        burst(100, 0.9),
        burst(10_000, 0.9),
        burst(100_000, 0.5),
        scenario("crowded", "yield; 100000 parked", crowded, &crowded_targets),
        scenario("asleep", "wake a sleeping owner, same core", asleep, &both(FUTEX, 1.05)),
        scenario("life", "create, run one task, close", everyone!(life(2000)), &both(TOKIO, 0.2)),
    ]
}
