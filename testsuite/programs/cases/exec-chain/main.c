#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) int first_image(int x)
{
    return x + 1;
}
__attribute__((noipa)) int after_failed_exec(int x)
{
    return x + 1;
}
__attribute__((noipa)) int second_image(int x)
{
    return x + 1;
}

int main(int argc, char **argv)
{
    int n = 0, status;

    if (argc > 1) {
        for (int i = 0; i < 700; i++)
            n = second_image(n);
        execl("./plain", "plain", "busy", (char *)0);
        return 3;
    }
    for (int i = 0; i < 500; i++)
        n = first_image(n);

    pid_t pid = vfork();
    if (pid == 0) {
        execl("./plain", "plain", (char *)0);
        _exit(4);
    }
    if (pid < 0 || waitpid(pid, &status, 0) != pid || status != 0)
        return 2;

    execl("./missing", "missing", (char *)0);
    for (int i = 0; i < 60; i++)
        n = after_failed_exec(n);
    execl(argv[0], argv[0], "again", (char *)0);
    return 5;
}
