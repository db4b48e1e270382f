//! What every call does at the boundary: check its pointers and stop a panic.

use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::Status;

/// Runs the body of a call. Unless it panics, this neither allocates nor locks.
pub(crate) fn guard<T: Into<Status>>(body: impl FnOnce() -> Result<T, Status>) -> Status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(result)) => result.into(),
        Ok(Err(refusal)) => refusal,
        Err(_) => Status::Internal,
    }
}

pub(crate) fn required<T>(pointer: Option<T>) -> Result<T, Status> {
    pointer.ok_or(Status::NullPointer)
}

/// Stores what `make` gives. The pointer is checked first, so that a null changes nothing.
pub(crate) fn output<T>(
    out: Option<&mut MaybeUninit<T>>,
    make: impl FnOnce() -> Result<T, Status>,
) -> Result<(), Status> {
    required(out)?.write(make()?);
    Ok(())
}

/// Frees an unused object and nulls the caller's pointer, so that a repeat is only a refusal.
pub(crate) fn destroy<T>(
    object: Option<&mut Option<Box<T>>>,
    is_unused: impl FnOnce(&T) -> bool,
) -> Status {
    guard(|| {
        let object = required(object)?;
        if !is_unused(required(object.as_deref())?) {
            return Err(Status::InUse);
        }
        *object = None;
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard::<()>(|| panic!("planted")), Status::Internal);
    }
}
