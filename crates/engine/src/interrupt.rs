//! A request to stop a run early, which any thread may make.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use craton_model::provider::Provider;
use parking_lot::Mutex;

#[derive(Default)]
pub struct Interrupt {
    flag: AtomicBool,
    providers: Mutex<Vec<Weak<dyn Provider>>>,
}

impl Interrupt {
    /// Nothing new starts from now on, and providers are asked to end the calls that they are in.
    pub fn trigger(&self) {
        self.flag.store(true, Ordering::SeqCst);
        let running: Vec<_> = self.providers.lock().iter().filter_map(Weak::upgrade).collect();
        running.iter().for_each(|provider| provider.stop());
    }

    pub fn is_set(&self) -> bool {
        self.flag.load(Ordering::SeqCst)
    }

    /// False if it is cut short.
    pub(crate) fn sleep(&self, length: Duration) -> bool {
        let end = Instant::now() + length;
        while let Some(left) = end.checked_duration_since(Instant::now()).filter(|_| !self.is_set()) {
            std::thread::sleep(left.min(Duration::from_millis(50)));
        }
        !self.is_set()
    }

    pub fn flag(&self) -> &AtomicBool {
        &self.flag
    }

    pub(crate) fn watch(&self, provider: &Arc<dyn Provider>) {
        self.providers.lock().push(Arc::downgrade(provider));
        if self.is_set() {
            provider.stop();
        }
    }
}
