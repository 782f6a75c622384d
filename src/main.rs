fn main() -> std::process::ExitCode {
    tfflap::main()
}
