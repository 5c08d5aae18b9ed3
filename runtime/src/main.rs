//! The `toolcast` command.

fn main() -> std::process::ExitCode {
    toolcast_cli::main()
}
