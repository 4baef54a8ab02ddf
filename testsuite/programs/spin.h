#include <time.h>

/* Use MS milliseconds of this thread's CPU time inside the enclosing function. */
#define SPIN(ms)                                                                                   \
    do {                                                                                           \
        struct timespec from_, now_;                                                               \
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from_);                                            \
        do {                                                                                       \
            for (int i_ = 0; i_ < 500000; i_++)                                                    \
                __asm__ volatile("");                                                              \
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now_);                                         \
        } while ((now_.tv_sec - from_.tv_sec) * 1000000000L + (now_.tv_nsec - from_.tv_nsec) <     \
                 (ms)*1000000L);                                                                   \
    } while (0)
