use std::process::ExitCode;

// Models allocate many large buffers, which glibc gives back to the kernel each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // candle reads this before each matrix product, and /proc/cpuinfo if it is unset. Its tensors
    // are small here, so one thread each is fastest; our own pool spreads whole jobs over the cores.
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("RAYON_NUM_THREADS", "1") };
    match htec::cli::run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("htec: {error:#}");
            ExitCode::FAILURE
        }
    }
}
