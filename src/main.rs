/// A history is millions of small values, which the system's allocator is slow to make and to free.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tfflap::main()
}
