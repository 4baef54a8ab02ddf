#include <time.h>

#define READ_NS_(clock, now)                                                                       \
    (clock_gettime(clock, &(now)), (now).tv_sec * 1000000000L + (now).tv_nsec)

/* Repeat a statement for MS milliseconds of this thread's CPU time. Reading that clock lets the
   scheduler end the thread's turn, so one that read it all the time could miss every tick of the
   kernel. The wall clock tells when it is worth reading. */
#define REPEAT_FOR(ms, ...)                                                                        \
    do {                                                                                           \
        struct timespec now_;                                                                      \
        long left_ = (ms)*1000000L, end_ = READ_NS_(CLOCK_THREAD_CPUTIME_ID, now_) + left_;        \
        do {                                                                                       \
            long until_ = READ_NS_(CLOCK_MONOTONIC, now_) + left_;                                 \
            do {                                                                                   \
                __VA_ARGS__;                                                                       \
            } while (READ_NS_(CLOCK_MONOTONIC, now_) < until_);                                    \
        } while ((left_ = end_ - READ_NS_(CLOCK_THREAD_CPUTIME_ID, now_)) > 0);                    \
    } while (0)

/* Use that time inside the enclosing function. */
#define SPIN(ms) REPEAT_FOR(ms, for (int i_ = 0; i_ < 500000; i_++) __asm__ volatile(""))
