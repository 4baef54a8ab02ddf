/* usage: prog SCENE... Each function that waits prints its name and how long it took. */
#include <arctally.h>
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keep.h"
#include "spin.h"

enum { PAUSE_US = 400000 };

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER,
                       news_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t ready;
static int ends[2], has_news;
static char bulk[1 << 17];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* It fails if anything cuts the wait short. */
#define WAITER(name, succeeds)                                                                     \
    KEEP static void name(void)                                                                    \
    {                                                                                              \
        double start = now();                                                                      \
        if (!(succeeds))                                                                           \
            abort();                                                                               \
        printf(#name " %f\n", now() - start);                                                      \
    }

static int await_news(void)
{
    pthread_mutex_lock(&news_lock);
    while (!has_news)
        pthread_cond_wait(&news, &news_lock);
    return pthread_mutex_unlock(&news_lock);
}

static pthread_t partner;

WAITER(for_mutex, !pthread_mutex_lock(&ledger_lock) && !pthread_mutex_unlock(&ledger_lock))
WAITER(for_rwlock, !pthread_rwlock_rdlock(&index_lock) && !pthread_rwlock_unlock(&index_lock))
WAITER(for_condition, !await_news())
WAITER(for_read, read(ends[0], bulk, 1) == 1)
WAITER(for_write, write(ends[1], bulk, sizeof bulk) == sizeof bulk)
WAITER(for_join, !pthread_join(partner, NULL))
WAITER(for_sleep, !usleep(PAUSE_US))
WAITER(for_poll, !poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, PAUSE_US / 1000))
WAITER(for_epoll, !epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, PAUSE_US / 1000))
WAITER(for_child, wait(NULL) > 0)

KEEP static void keep_ledger(void)
{
    pthread_mutex_lock(&ledger_lock);
    pthread_barrier_wait(&ready);
    usleep(PAUSE_US); /* with the ledger */
    pthread_mutex_unlock(&ledger_lock);
}

KEEP static void keep_index(void)
{
    pthread_rwlock_wrlock(&index_lock);
    pthread_barrier_wait(&ready);
    usleep(PAUSE_US);
    pthread_rwlock_unlock(&index_lock);
}

KEEP static void *be_partner(void *unused)
{
    static char drained[sizeof bulk];

    keep_ledger();
    keep_index();
    usleep(PAUSE_US);
    pthread_mutex_lock(&news_lock);
    has_news = 1;
    pthread_cond_signal(&news);
    pthread_mutex_unlock(&news_lock);
    usleep(PAUSE_US);
    ssize_t moved = write(ends[1], "", 1);
    usleep(PAUSE_US);
    while (moved > 0 && moved <= (ssize_t)sizeof bulk)
        moved += read(ends[0], drained, sizeof drained);
    usleep(PAUSE_US);
    return unused;
}

static void every_kind(void)
{
    pthread_barrier_init(&ready, NULL, 2);
    pthread_create(&partner, NULL, be_partner, NULL);
    pthread_barrier_wait(&ready);
    for_mutex();
    pthread_barrier_wait(&ready);
    for_rwlock();
    for_condition();
    for_read();
    for_write();
    for_join();
    for_sleep();
    for_poll();
    for_epoll();
    if (fork() == 0)
        _exit(usleep(PAUSE_US));
    for_child();
}

KEEP static void compute_inside(void)
{
    SPIN(2);
}

KEEP static void compute_outside(void)
{
    SPIN(1);
}

KEEP static void update(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
    compute_inside();
    pthread_mutex_unlock(lock);
}

static void *contend(void *lock)
{
    for (int i = 0; i < 150; i++) {
        update(lock);
        compute_outside();
    }
    return NULL;
}

static void busy_holder(void)
{
    pthread_mutex_t *lock = calloc(1, sizeof(pthread_mutex_t));
    pthread_t threads[3];

    printf("%p\n", (void *)lock);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, contend, lock);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    free(lock);
}

KEEP static void *keep_house(void *unused)
{
    while (usleep(50000) == 0)
        ;
    return unused;
}

KEEP static void back_off(void)
{
    usleep(300);
}

static void brief_waits(void)
{
    double waited = 0;

    for (int i = 0; i < 3; i++)
        pthread_create(&partner, NULL, keep_house, NULL);
    for (int i = 0; i < 1500; i++) {
        double start = now();
        back_off();
        waited += now() - start;
        SPIN(0);
    }
    printf("back_off %f\n", waited);
}

static void read_socket(struct sockaddr *address, socklen_t size)
{
    int server = socket(address->sa_family, SOCK_STREAM, 0);
    int client = socket(address->sa_family, SOCK_STREAM, 0);

    if (bind(server, address, size) || listen(server, 1) || getsockname(server, address, &size) ||
        connect(client, address, size) ||
        setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, PAUSE_US},
                   sizeof(struct timeval)) ||
        accept(server, NULL, NULL) < 0 || read(client, bulk, 1) != -1 || errno != EAGAIN)
        abort();
}

static void sockets(void)
{
    struct sockaddr_in loopback = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, ""};

    read_socket((struct sockaddr *)&loopback, sizeof loopback);
    read_socket((struct sockaddr *)&(struct sockaddr_un){AF_UNIX, "door"},
                sizeof(struct sockaddr_un));
    printf("%d\n", ntohs(loopback.sin_port));
}

static void regions(void)
{
    arctally_region_begin("first");
    for_sleep();
    arctally_region_end();
    arctally_off();
    for_epoll();
    arctally_on();
    for_poll();
}

static void orphan(void)
{
    if (fork() == 0) {
        if (fork() == 0)
            for_poll();
        exit(0);
    }
    for_child();
    usleep(2 * PAUSE_US);
}

static void hidden(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    compute_inside();
    for_sleep();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"kinds", every_kind}, {"busy", busy_holder}, {"brief", brief_waits},
                  {"sockets", sockets},  {"regions", regions},  {"orphan", orphan},
                  {"hidden", hidden},    {"sleep", for_sleep}};

    if (pipe(ends) != 0)
        return 1;
    for (int i = 1; i < argc; i++)
        for (size_t scene = 0; scene < sizeof scenes / sizeof *scenes; scene++)
            if (strcmp(argv[i], scenes[scene].name) == 0)
                scenes[scene].play();
    return 0;
}
