#include "scenes.h"

#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *self;

static void reap(pid_t child)
{
    int status = 1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void *thread_work(void *count)
{
    work((long)count);
    return NULL;
}

static void run_threads(int count, long calls)
{
    pthread_t threads[64];
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, thread_work, (void *)calls) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void racing_forks(long count)
{
    work(count);
    pid_t first = fork();
    pid_t second = fork();
    work(count);
    if (second)
        reap(second);
    if (first && second)
        reap(first);
}

static void many_forks(long count)
{
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            work(1);
            _exit(0);
        }
        reap(child);
    }
}

static pthread_barrier_t all_have_worked;

static void *work_and_wait(void *unused)
{
    work(1);
    pthread_barrier_wait(&all_have_worked);
    return unused;
}

/* A child's threads make the store grow, so later children start without its new part mapped. */
static void forks_after_growth(long threads)
{
    pid_t child = fork();
    if (child == 0) {
        pthread_t thread = 0;
        pthread_barrier_init(&all_have_worked, NULL, threads + 1);
        for (long i = 0; i < threads; i++)
            CHECK(pthread_create(&thread, NULL, work_and_wait, NULL) == 0);
        pthread_barrier_wait(&all_have_worked);
        _exit(0);
    }
    reap(child);
    many_forks(50);
}

static void spawn(long count)
{
    char *arguments[] = {self, "work", "100", NULL};
    pid_t child = 0;

    CHECK(mkdir("elsewhere", 0777) == 0 && chdir("elsewhere") == 0);
    for (long i = 0; i < count; i++) {
        CHECK(posix_spawn(&child, self, NULL, NULL, arguments, environ) == 0);
        reap(child);
    }
    work(1);
}

static void with_vfork(long count)
{
    pid_t child = vfork();
    if (child == 0) {
        work(count); // NOLINT(clang-analyzer-unix.Vfork)
        _exit(0);
    }
    reap(child);
    work(count);
}

/* Keeps standard output, so that the test can see it end. */
static void as_daemon(long count)
{
    work(count);
    CHECK(daemon(0, 1) == 0);
    close_range(2, ~0U, 0);
    usleep(200000);
    work(count);
}

static void jailed(long count)
{
    work(count);
    CHECK(mkdir("jail", 0755) == 0 && chroot("jail") == 0 && chdir("/") == 0);
    CHECK(setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0);
    run_threads(50, count);
    many_forks(500);
}

static void in_pid_namespace(long count)
{
    if (unshare(CLONE_NEWPID) != 0)
        exit(77);
    pid_t child = fork();
    if (child == 0) {
        many_forks(100);
        for (int i = 0; i < 10; i++)
            run_threads(8, count / 80);
        _exit(0);
    }
    work(count);
    reap(child);
}

static void die(long how)
{
    work(500);
    if (how == SIGSEGV)
        *(volatile int *)how = 0;
    if (how == SIGABRT)
        abort();
    if (how == 0)
        quick_exit(3);
    raise((int)how);
}

static void wait_for_input(long count)
{
    work(count);
    CHECK(puts("ready") >= 0 && fflush(stdout) == 0);
    getchar();
    work(count);
}

int main(int argc, char **argv)
{
    self = realpath(argv[0], NULL);
    SCENE(work);
    SCENE(racing_forks);
    SCENE(many_forks);
    SCENE(forks_after_growth);
    SCENE(spawn);
    SCENE(with_vfork);
    SCENE(as_daemon);
    SCENE(jailed);
    SCENE(in_pid_namespace);
    SCENE(die);
    SCENE(wait_for_input);
    return 0;
}
