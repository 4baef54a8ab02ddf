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

#define EACH_TARGET(macro) macro(a) macro(b) macro(c) macro(d) macro(e) macro(f) macro(g) macro(h)
#define DEFINE(name)                                                                               \
    KEEP static long target_##name(long x)                                                         \
    {                                                                                              \
        return x + 1;                                                                              \
    }
#define LIST(name) target_##name,

EACH_TARGET(DEFINE)

static long (*const volatile targets[])(long) = {EACH_TARGET(LIST)};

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
