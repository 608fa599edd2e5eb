fn main() -> std::process::ExitCode {
    labrig::main()
}
