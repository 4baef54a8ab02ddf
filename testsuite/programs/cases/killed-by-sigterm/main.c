#include <signal.h>
#include <unistd.h>

__attribute__((noipa)) int serve_one(int x)
{
    return x + 1;
}

int main(void)
{
    int n = 0;
    for (int i = 0; i < 900; i++)
        n = serve_one(n);
    kill(getpid(), SIGTERM);
    sleep(2);
    return 1;
}
