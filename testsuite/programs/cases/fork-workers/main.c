#include "spin.h"
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) int load_setting(int x)
{
    return x + 1;
}
__attribute__((noipa)) int answer(int x)
{
    return x + 1;
}
__attribute__((noipa)) void parent_job(void)
{
    SPIN(200);
}
__attribute__((noipa)) void child_job(void)
{
    SPIN(200);
}

__attribute__((noipa)) int serve(int requests)
{
    int n = 0;
    for (int i = 0; i < requests; i++)
        n = answer(n);
    child_job();
    return n != requests;
}

int main(void)
{
    int n = 0, status;

    for (int i = 0; i < 50; i++)
        n = load_setting(n);
    parent_job();
    for (int i = 1; i <= 3; i++) {
        pid_t pid = fork();
        if (pid == 0)
            exit(serve(1000 * i));
        if (pid < 0 || waitpid(pid, &status, 0) != pid || status != 0)
            return 2;
    }
    return n != 50;
}
