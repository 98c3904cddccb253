//! Gives this module's large allocations huge pages. First touching memory in 4 kB pages is several
//! times slower than encoding into it, and tables that are probed at random miss the TLB far less.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

const HUGE_PAGE: usize = 2 << 20;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

/// The size of the mapping for an allocation, or `None` if the system allocator serves it. Linux
/// aligns a mapping of whole huge pages by itself.
fn mapped_size(size: usize, align: usize) -> Option<usize> {
    (size >= HUGE_PAGE / 2 && align <= 4096).then(|| size.next_multiple_of(HUGE_PAGE))
}

fn map(size: usize) -> *mut u8 {
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping touches no existing memory, and the advice changes no content.
    unsafe {
        let start = libc::mmap(null_mut(), size, access, kind, -1, 0);
        if start == libc::MAP_FAILED {
            return null_mut();
        }
        libc::madvise(start, size, libc::MADV_HUGEPAGE);
        start.cast()
    }
}

// SAFETY: `mapped_size` decides from the layout alone, so a block is always resized and freed by
// whoever made it. Mappings are page-aligned, zeroed, and at least as large as asked for.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is passed on.
        mapped_size(layout.size(), layout.align())
            .map_or_else(|| unsafe { System.alloc(layout) }, map)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is passed on.
        mapped_size(layout.size(), layout.align())
            .map_or_else(|| unsafe { System.alloc_zeroed(layout) }, map)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `block` was made with this layout, so it is a whole mapping or the system's.
        unsafe {
            match mapped_size(layout.size(), layout.align()) {
                Some(size) => drop(libc::munmap(block.cast(), size)),
                None => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `dealloc`. The caller vouches that `size` makes a valid layout, and the
        // copy stays within both blocks.
        unsafe {
            match (mapped_size(layout.size(), layout.align()), mapped_size(size, layout.align())) {
                (None, None) => System.realloc(block, layout, size),
                (Some(old), Some(new)) => {
                    let moved = libc::mremap(block.cast(), old, new, libc::MREMAP_MAYMOVE);
                    if moved == libc::MAP_FAILED { null_mut() } else { moved.cast() }
                }
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, layout.size().min(size));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}
