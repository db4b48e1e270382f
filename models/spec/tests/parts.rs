//! A producer's call in parts. Whole calls are tested through `.seq` files in `corogate-seq`.

use corogate_spec::{Config, Outcome, Post, Refusal, Request, Spec, WaitClose};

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
