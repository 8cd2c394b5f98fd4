/* Lets a pooling allocator tell `wavedbg check` about the blocks that it hands out.
 *
 * Once an allocation has a marked block, kernels may use only its live blocks: an access between
 * them is out of bounds, an access to a freed one is a use after free, and a new one is unwritten.
 * Leave a few bytes between blocks, or an overrun lands in the next and goes unseen.
 *
 * Without wavedbg these functions do nothing. Before glibc 2.34, link with -ldl.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */

#ifndef WAVEDBG_POOL_H
#define WAVEDBG_POOL_H

#include <dlfcn.h>
#include <stddef.h>

enum { WAVEDBG_POOL_ALLOCATED = 1, WAVEDBG_POOL_FREED = 2, WAVEDBG_POOL_FREED_ON_STREAM = 3 };

static inline void wavedbg_pool_tell(int what, const void *block, size_t bytes, void *stream) {
  typedef void (*listener)(int, const void *, size_t, void *);
  static __thread listener tell;
  static __thread int has_looked;
  if (!has_looked) {
    /* A null handle is RTLD_DEFAULT, which has no name without _GNU_SOURCE. */
    *(void **)&tell = dlsym(NULL, "wavedbg_pool_event_v1");
    has_looked = 1;
  }
  if (tell) tell(what, block, bytes, stream);
}

/* The pool hands out `bytes` bytes of one of its own allocations. */
static inline void wavedbg_pool_allocated(const void *block, size_t bytes) {
  wavedbg_pool_tell(WAVEDBG_POOL_ALLOCATED, block, bytes, NULL);
}

/* It takes a block back now, so the host must have waited for all work on it. */
static inline void wavedbg_pool_freed(const void *block) {
  wavedbg_pool_tell(WAVEDBG_POOL_FREED, block, 0, NULL);
}

/* It takes a block back after the work that is now in `stream`, a hipStream_t. */
static inline void wavedbg_pool_freed_on_stream(const void *block, void *stream) {
  wavedbg_pool_tell(WAVEDBG_POOL_FREED_ON_STREAM, block, 0, stream);
}

#endif
