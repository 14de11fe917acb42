//! Where models run: never on the threads that serve requests, and typing before background work.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, anyhow};
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{Semaphore, oneshot};

use crate::error::{Error, Result};

/// Beyond this many waiting requests, more would only be answered too late.
const QUEUE_LENGTH: usize = 256;

pub struct Threads {
    interactive: ThreadPool,
    queue: Semaphore,
    background: ThreadPool,
}

impl Threads {
    pub fn new() -> anyhow::Result<Self> {
        let pool = |name: &'static str| {
            ThreadPoolBuilder::new()
                .num_threads(crate::cores())
                .thread_name(move |n| format!("{name}-{n}"))
        };
        Ok(Self {
            interactive: pool("help").build()?,
            queue: Semaphore::new(QUEUE_LENGTH),
            background: pool("background").start_handler(|_| yield_to_other_threads()).build()?,
        })
    }

    pub async fn interactive<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let _place = self
            .queue
            .try_acquire()
            .map_err(|_| Error::Unavailable("Help is busy. Your text is still saved.".into()))?;
        Ok(run(&self.interactive, work).await?)
    }

    pub async fn background<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        run(&self.background, work).await
    }
}

/// Work whose caller has gone away by its turn is dropped.
pub async fn run<T: Send + 'static>(
    pool: &ThreadPool,
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (sender, receiver) = oneshot::channel();
    pool.spawn_fifo(move || {
        if !sender.is_closed() {
            let result = catch_unwind(AssertUnwindSafe(work))
                .unwrap_or_else(|_| Err(anyhow!("a model panicked")));
            let _ = sender.send(result);
        }
    });
    receiver.await.context("the model's thread is gone")?
}

/// Only Linux has a nice value for each thread; elsewhere this would slow the whole server.
pub fn yield_to_other_threads() {
    #[cfg(target_os = "linux")]
    // SAFETY: it takes no pointers, and changes only this thread's priority.
    unsafe {
        nix::libc::nice(19);
    }
}
