/* Answers each byte of its input with the longest time, in microseconds, that a call has taken
   since the last. Its second thread makes such calls all the time. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static atomic_long longest;

__attribute__((noipa)) long microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *keep_calling(void *unused)
{
    for (long before = microseconds(), now = 0;; before = now)
        if ((now = microseconds()) - before > longest)
            longest = now - before;
    return unused;
}

int main(void)
{
    for (int is_first = 1; getchar() != EOF; is_first = 0) {
        if (is_first)
            pthread_create(&(pthread_t){0}, NULL, keep_calling, NULL);
        printf("%ld\n", atomic_exchange(&longest, 0));
        fflush(stdout);
    }
    return 0;
}
