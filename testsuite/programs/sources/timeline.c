/* The main thread goes through its phases, while two named threads go through theirs. */
#include <arctally.h>
#include <keep.h>
#include <pthread.h>
#include <spin.h>
#include <unistd.h>

#define PHASE(name)                                                                                \
    KEEP void name(void)                                                                           \
    {                                                                                              \
        SPIN(120);                                                                                 \
    }

PHASE(load)
PHASE(parse)
PHASE(store)
PHASE(left_first)
PHASE(left_second)
PHASE(right_only)
PHASE(rehash)

KEEP void nap(void)
{
    usleep(400000);
    __asm__ volatile("");
}

KEEP void handle(int request)
{
    if (request == 5000)
        rehash();
    __asm__ volatile("");
}

KEEP void *left(void *unused)
{
    pthread_setname_np(pthread_self(), "left");
    left_first();
    left_second();
    left_first();
    return unused;
}

KEEP void *right(void *unused)
{
    pthread_setname_np(pthread_self(), "\"]}\\<b>\t\xff");
    right_only();
    for (int request = 0; request < 10000; request++)
        handle(request);
    return unused;
}

int main(void)
{
    pthread_t threads[2];

    pthread_create(&threads[0], NULL, left, NULL);
    pthread_create(&threads[1], NULL, right, NULL);
    arctally_thread_region_begin("job");
    load();
    arctally_thread_region_begin("step \"2\" {");
    parse();
    arctally_region_end();
    arctally_region_end();
    nap();
    store();
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return 0;
}
