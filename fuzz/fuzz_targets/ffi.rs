//! The C interface, called in any order with null pointers, forged handles and bad enums.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    corogate_ffi::misuse::run(input);
});
