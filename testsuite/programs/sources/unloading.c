/* Unloads its library at each SIGUSR1, and puts something else in its place: the library that
   argv[1] names, or else plain memory. It works until its input ends, and then checks that all is
   intact. */
#include "keep.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FILLING = 0x5a };

static void *library;
static char *start, *end, *memory = MAP_FAILED;
static sigset_t requests;

KEEP void step(void) {}

static void *replace(void *successor)
{
    while (sigwaitinfo(&requests, NULL) == SIGUSR1 && library) {
        dlclose(library);
        library = successor ? dlopen(successor, RTLD_NOW) : NULL;
        if (!successor)
            memory = mmap(start, end - start, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        if (memory != MAP_FAILED)
            memset(memory, FILLING, end - start);
        close(creat("replaced", 0600));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    Dl_info info;

    sigaddset(&requests, SIGUSR1);
    sigaddset(&requests, SIGUSR2);
    sigprocmask(SIG_BLOCK, &requests, NULL);
    library = dlopen("./plug.so", RTLD_NOW);
    dladdr(dlsym(library, "plug"), &info);
    start = info.dli_fbase;
    end = ((char *(*)(void))dlsym(library, "end_of_plug"))();
    pthread_create(&thread, NULL, replace, argc > 1 ? argv[1] : NULL);
    dprintf(STDOUT_FILENO, "ready\n%d %p %p\n", getpid(), (void *)start, (void *)end);
    while (!poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1))
        step();
    pthread_kill(thread, SIGUSR2);
    pthread_join(thread, NULL);

    for (char *at = memory; memory != MAP_FAILED && at < end; at++)
        if (*at != FILLING)
            return 1;
    return library && (((int (*)(int))dlsym(library, "plug"))(1) != 2 || dlclose(library));
}
