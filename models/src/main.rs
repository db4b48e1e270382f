//! The `corogate` command.

fn main() -> std::process::ExitCode {
    corogate::command()
}
