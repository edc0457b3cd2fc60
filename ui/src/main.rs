fn main() -> std::process::ExitCode {
    nirscope::main()
}
