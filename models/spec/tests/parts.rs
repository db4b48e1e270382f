//! Calls in parts. Whole calls are tested through `.seq` files in `corogate-seq`.

use corogate_spec::{
    Config, DriverCall, Outcome, Phase, Post, Refusal, Request, Resumed, Spec, WaitClose,
};

#[test]
fn a_claim_wins_but_no_poll_sees_it_until_it_is_published() -> Result<(), Refusal> {
    let mut spec = Spec::new(Config::default());
    let executor = spec.register()?;
    spec.bind(executor)?;
    let wait = spec.wait_open()?;

    assert_eq!(spec.claim(wait, 7), Post::Posted);
    assert_eq!(spec.post(wait, 8), Post::Duplicate);
    spec.poll()?;
    assert_eq!(spec.wait_close(wait)?, WaitClose::CompletionPending);
    assert!(spec.wait_take(wait).is_err());

    spec.publish(wait);
    spec.poll()?;
    assert_eq!(spec.wait_take(wait)?, Outcome::Completed(7));
    Ok(())
}

#[test]
fn a_claim_holds_the_confirm_and_is_delivered_by_it() -> Result<(), Refusal> {
    let mut spec = Spec::new(Config::default());
    let executor = spec.register()?;
    spec.bind(executor)?;
    let wait = spec.wait_open()?;

    assert_eq!(spec.claim(wait, 7), Post::Posted);
    spec.begin_teardown()?;
    assert!(spec.wait_quiesce(wait).is_err());
    assert!(spec.confirm_close().is_err());

    spec.publish(wait);
    spec.confirm_close()?;
    assert_eq!(spec.wait_take(wait)?, Outcome::Completed(7));
    Ok(())
}

#[test]
fn a_seal_may_fall_between_admission_and_effect() -> Result<(), Refusal> {
    let mut spec = Spec::new(Config::default());
    let executor = spec.register()?;
    assert!(!spec.needs_admission(executor));
    spec.arm_idle(executor)?;
    assert!(spec.needs_admission(executor));

    assert_eq!(spec.admit(executor), Ok(()));
    spec.leave_idle(executor)?;
    spec.seal(executor)?;
    assert_eq!(spec.admit(executor), Err(Request::Closed));
    assert_eq!(spec.request(executor), Request::Closed);
    assert!(spec.quiesce(executor).is_err());

    spec.unpin(executor)?;
    spec.quiesce(executor)
}

#[test]
fn a_request_between_the_steps_of_a_sleep_keeps_the_owner_awake() -> Result<(), Refusal> {
    let mut start = Spec::new(Config::default());
    let executor = start.register()?;
    start.bind(executor)?;
    start.spawn(0x10)?;
    let check = start.next_task()?.expect("a task is ready");
    let resume = start.checked(check, false)?;
    start.resumed(resume, Resumed::Suspend)?;

    let mut heard = Vec::new();
    for steps_before in [0, 2, 4, 7] {
        let mut spec = start.clone();
        let mut steps = spec.begin(DriverCall::PrepareSleep)?;
        (0..steps_before).for_each(|_| spec.step(&mut steps));
        let request = spec.request(executor);
        while !steps.is_done() {
            spec.step(&mut steps);
        }
        heard.push((request, spec.phase()));
    }
    let acknowledged = (Request::Published, Phase::Asleep);
    let stops_the_arm = (Request::Published, Phase::Awake);
    let stops_the_commit = (Request::IdleWake, Phase::Awake);
    let rings = (Request::IdleWake, Phase::Asleep);
    assert_eq!(heard, [acknowledged, stops_the_arm, stops_the_commit, rings]);
    Ok(())
}
