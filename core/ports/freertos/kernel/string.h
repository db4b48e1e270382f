// There is no C library. The kernel needs only this, which Rust's compiler builtins supply.
#pragma once
#include <stddef.h>

void *memset(void *bytes, int value, size_t length);
