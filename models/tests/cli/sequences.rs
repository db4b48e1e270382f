//! `run`, `fuzz` and `shrink` reach the sequence tools, which have tests of their own.

use crate::shell::Shell;

#[test]
fn run_tells_a_pass_from_a_mismatch_and_a_typo() {
    let shell = Shell::new();
    shell.write("good.seq", "register -> e1\nrequest e1\n");
    shell.write("wrong.seq", "register -> e1\nrequest e1 -> coalesced\n");
    shell.write("typo.seq", "register -> e1\nreqest e1\n");
    shell.run("run good.seq", 0).says("request e1 -> published");
    shell.run("run good.seq wrong.seq", 1).says("wrong.seq:2");
    shell.run("run typo.seq", 2).complains("typo.seq:2:1").complains("request");
    shell.run("trace replay wrong.seq", 2).complains("corogate run wrong.seq");
}

#[test]
fn shrink_saves_a_shorter_file_that_still_fails() {
    let shell = Shell::new();
    shell
        .write("long.seq", "register -> e1\nregister -> e2\nrequest e2\nrequest e1 -> coalesced\n");
    shell.run("shrink long.seq --out small", 1).says("shrunk to 2 calls");
    shell.run("run small/long-shrunk.seq", 1);
}

#[test]
fn fuzz_keeps_to_its_limits() {
    let shell = Shell::new();
    shell.run("fuzz --seed 5 --runs 100", 0).says("seed 5").says("100 runs");
    shell.run("fuzz --runs 1000000000000 --max-time 0.1", 3).says("incomplete");
    assert_eq!(shell.files("."), [""; 0]);
}
