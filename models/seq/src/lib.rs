//! Call sequences for corogate: the .seq language, its player and its fuzzer.
