/* usage: prog LEDGER. Threads and forked children make calls until they are killed, and note in the
 * shared file LEDGER how many they have begun and how many have returned. */
#include "keep.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct ledger {
    atomic_long begun, acknowledged;
} * ledger;

#define TARGET(name)                                                                               \
    KEEP static long target_##name(long x)                                                         \
    {                                                                                              \
        return x + 1;                                                                              \
    }
TARGET(a)
TARGET(b)
TARGET(c) TARGET(d) TARGET(e) TARGET(f) TARGET(g)
    TARGET(h) static long (*const volatile targets[])(long) = {
        target_a, target_b, target_c, target_d, target_e, target_f, target_g, target_h};

KEEP static long request(long x)
{
    return targets[x % 8](x);
}

KEEP static void *serve(void *count)
{
    for (long n = 0; n < (long)count;) {
        ledger->begun++;
        n = request(n);
        ledger->acknowledged++;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    ledger =
        mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
    for (;;) {
        pthread_t thread;
        pthread_create(&thread, NULL, serve, (void *)3000);
        pid_t child = fork();
        serve((void *)1000);
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
        pthread_join(thread, NULL);
    }
}
