/* Stands in for those of glibc's private headers from which its tests need only a few names. */
#define SIGCANCEL __SIGRTMIN
#define SIGSETXID (__SIGRTMIN + 1)
#define TCB_ALIGNMENT 16
#define TEST_COMPAT(library, first, last) 0
#define atomic_load_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define atomic_load_relaxed(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define atomic_store_relaxed(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
