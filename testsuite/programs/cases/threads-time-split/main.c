#include "spin.h"
#include <pthread.h>

__attribute__((noipa)) void long_job(void)
{
    SPIN(600);
}
__attribute__((noipa)) void medium_job(void)
{
    SPIN(300);
}
__attribute__((noipa)) void short_job(void)
{
    SPIN(100);
}

static void *run_long(void *arg)
{
    long_job();
    return arg;
}
static void *run_medium(void *arg)
{
    medium_job();
    return arg;
}

int main(void)
{
    pthread_t a, b;
    if (pthread_create(&a, 0, run_long, 0) || pthread_create(&b, 0, run_medium, 0))
        return 2;
    short_job();
    pthread_join(a, 0);
    pthread_join(b, 0);
    return 0;
}
