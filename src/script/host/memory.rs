//! The limit on a script's memory, so that a runaway one ends as an error and the clean-up runs.
//!
//! Rhai's own limits measure a whole value after each operation, which makes filling an array quadratic.

use std::alloc::{GlobalAlloc, Layout, System};
use std::any::TypeId;
use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicIsize, Ordering};

use rhai::{Array, Blob, Dynamic, Engine, ImmutableString, NativeCallContext};

use crate::base::error::{Error, Result};

const TASK_BYTES: isize = 512 << 20;
/// Many tasks may each stay within their limit. Past this sum, all but the small ones are ended.
const PROCESS_BYTES: isize = 8 * TASK_BYTES;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static HELD: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    /// This drifts where one thread frees what another took, so it counts only as far as [`HELD`] bears it out.
    static TAKEN_HERE: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

fn count(bytes: isize) {
    HELD.fetch_add(bytes, Ordering::Relaxed);
    TAKEN_HERE.set(TAKEN_HERE.get() + bytes);
}

// SAFETY: each call goes to the system's allocator as it came, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Whether this thread's script may go on, and take `more` bytes.
pub fn has_room_for(more: isize) -> Result<()> {
    let [held, here] =
        [HELD.load(Ordering::Relaxed), TAKEN_HERE.get()].map(|bytes| bytes.saturating_add(more));
    let limit = match () {
        () if held.min(here) > TASK_BYTES => format!("{} MiB for a task", TASK_BYTES >> 20),
        () if held > PROCESS_BYTES && here > TASK_BYTES / 64 => {
            format!("{} GiB for a run", PROCESS_BYTES >> 30)
        }
        () => return Ok(()),
    };
    Err(Error::script(format!("the script's data have outgrown the memory limit of {limit}")))
}

/// These can take any amount in one step, so they are asked first.
pub fn guard_large_steps(engine: &mut Engine) {
    static PLAIN: LazyLock<Engine> = LazyLock::new(Engine::new);
    let [text, letter, number] = [TypeId::of::<ImmutableString>(), TypeId::of::<char>(), TypeId::of::<i64>()];
    let [array, blob, any] = [TypeId::of::<Array>(), TypeId::of::<Blob>(), TypeId::of::<Dynamic>()];
    let mut guard = |name: &'static str, types: &[TypeId], bytes: fn(&[&mut Dynamic]) -> isize| {
        engine.register_raw_fn(name, types, move |context, arguments| {
            has_room_for(bytes(arguments))?;
            let state = context.global_runtime_state();
            let plain = NativeCallContext::from((&*PLAIN, name, None, state, context.call_position()));
            plain.call_native_fn_raw(name, true, arguments)
        });
    };
    fn size(value: &Dynamic) -> isize {
        value.as_int().map_or_else(|_| value.to_string().len() as isize, |size| size as isize)
    }
    for types in [[text, number, letter], [text, number, text], [blob, number, number]] {
        guard("pad", &types, |arguments| size(arguments[1]));
    }
    guard("pad", &[array, number, any], |arguments| {
        size(arguments[1]).saturating_mul(size_of::<Dynamic>() as isize)
    });
    for types in [&[number][..], &[number, number]] {
        guard("blob", types, |arguments| size(arguments[0]));
    }
    for old in [text, letter] {
        guard("replace", &[text, old, text], |arguments| {
            let count = arguments[0].to_string().matches(&arguments[1].to_string()).count();
            size(arguments[2]).saturating_mul(count as isize)
        });
    }
}
