//! The `corogate` command.

fn main() {
    corogate::scratch();
}
