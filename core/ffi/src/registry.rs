//! The registry and its gates.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;

use corogate_core::Heap;

use crate::boundary::{destroy, guard, output, required};
use crate::{Gate, Status};

/// A fixed number of gates. Several executors may share it.
#[derive(Debug)]
pub struct Registry(pub(crate) Arc<corogate_core::Registry<Heap>>);

/// Rings a doorbell. It must return: no exception, no `longjmp`.
pub type Ring = Option<unsafe extern "C" fn(context: *mut c_void)>;

/// Makes a registry with room for `gates` gates.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_registry_create(
    gates: u32,
    registry: Option<&mut MaybeUninit<Box<Registry>>>,
) -> Status {
    let table = || corogate_core::Registry::with_capacity(gates as usize);
    guard(|| output(registry, || Ok(Box::new(Registry(Arc::new(table()?))))))
}

/// Frees a registry and nulls `*registry`. IN_USE while it has a gate or an executor.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_registry_destroy(
    registry: Option<&mut Option<Box<Registry>>>,
) -> Status {
    destroy(registry, |Registry(table)| Arc::strong_count(table) == 1 && table.is_unused())
}

/// Opens a new gate.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_gate_register(
    registry: Option<&Registry>,
    gate: Option<&mut MaybeUninit<Gate>>,
) -> Status {
    guard(|| output(gate, || Ok(required(registry)?.0.register()?.into())))
}

/// Producer: asks the owner to poll. Post first. PUBLISHED, IDLE_WAKE, COALESCED, CLOSED, STALE or
/// INVALID. It never blocks or allocates, and is safe in a signal handler if `ring` is.
///
/// For IDLE_WAKE alone it calls `ring(context)`, and no close is confirmed until that returns.
///
/// # Safety
///
/// `ring(context)` must be sound to call until the gate is quiesced or its close is confirmed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corogate_gate_request(
    registry: Option<&Registry>,
    gate: Gate,
    ring: Ring,
    context: *mut c_void,
) -> Status {
    guard(|| {
        let ring = required(ring)?;
        // SAFETY: the core rings only while the producer is admitted, which holds off the close.
        Ok(required(registry)?.0.request(gate.into(), || unsafe { ring(context) }))
    })
}

/// Producer: a request that also asks the run to end. Results and guarantees are those of
/// corogate_gate_request. The owner learns of it through corogate_executor_is_stopping.
///
/// # Safety
///
/// As for corogate_gate_request.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corogate_gate_stop(
    registry: Option<&Registry>,
    gate: Gate,
    ring: Ring,
    context: *mut c_void,
) -> Status {
    guard(|| {
        let ring = required(ring)?;
        // SAFETY: as in `corogate_gate_request`.
        Ok(required(registry)?.0.stop(gate.into(), || unsafe { ring(context) }))
    })
}

/// Producer: enters an open gate and stays inside, so that no close is confirmed until the unpin.
/// Pins nest. It never blocks or allocates, and is safe in a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_gate_pin(registry: Option<&Registry>, gate: Gate) -> Status {
    guard(|| Ok(required(registry)?.0.pin(gate.into())?))
}

/// Producer: gives up one pin that the caller holds.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_gate_unpin(registry: Option<&Registry>, gate: Gate) -> Status {
    guard(|| Ok(required(registry)?.0.unpin(gate.into())?))
}

/// Tells whether a request is published. It never acknowledges.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_gate_observe(
    registry: Option<&Registry>,
    gate: Gate,
    requested: Option<&mut MaybeUninit<bool>>,
) -> Status {
    guard(|| output(requested, || Ok(required(registry)?.0.observe(gate.into()))))
}

/// Clears the request of an unbound gate, and tells whether there was one.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_gate_acknowledge(
    registry: Option<&Registry>,
    gate: Gate,
    was_requested: Option<&mut MaybeUninit<bool>>,
) -> Status {
    guard(|| output(was_requested, || Ok(required(registry)?.0.acknowledge(gate.into())?)))
}

/// Announces that the owner of an unbound gate is about to sleep. LOST to a request.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_gate_arm_idle(registry: Option<&Registry>, gate: Gate) -> Status {
    guard(|| Ok(required(registry)?.0.arm_idle(gate.into())?))
}

/// The last step before blocking on an unbound gate's doorbell. LOST to a request.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_gate_commit_sleep(registry: Option<&Registry>, gate: Gate) -> Status {
    guard(|| Ok(required(registry)?.0.commit_sleep(gate.into())?))
}

/// Disarms an unbound gate, keeping any request, and tells whether it was armed.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_gate_leave_idle(
    registry: Option<&Registry>,
    gate: Gate,
    was_armed: Option<&mut MaybeUninit<bool>>,
) -> Status {
    guard(|| output(was_armed, || Ok(required(registry)?.0.leave_idle(gate.into())?)))
}

/// Closes an unbound gate. LOST to a request.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_gate_seal(registry: Option<&Registry>, gate: Gate) -> Status {
    guard(|| Ok(required(registry)?.0.seal(gate.into())?))
}

/// Records that every producer has left a sealed, unbound gate. LOST while one is inside.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_gate_quiesce(registry: Option<&Registry>, gate: Gate) -> Status {
    guard(|| Ok(required(registry)?.0.quiesce(gate.into())?))
}

/// Frees the slot of a quiesced gate.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_gate_retire(registry: Option<&Registry>, gate: Gate) -> Status {
    guard(|| Ok(required(registry)?.0.retire(gate.into())?))
}
