static volatile int wide_wanted = 1;

__attribute__((noipa)) static int add_narrow(int x)
{
    return x - 1;
}
__attribute__((noipa)) static int add_wide(int x)
{
    return x + 1;
}

/* These two run while the program is being relocated, before thread-local storage exists. */
__attribute__((noipa)) static int wants_wide(void)
{
    return wide_wanted;
}
static int (*pick_add(void))(int)
{
    return wants_wide() ? add_wide : add_narrow;
}

int add(int) __attribute__((ifunc("pick_add")));

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
int twice(int x)
{
    return 2 * x;
}

int main(void)
{
    int n = 0;
    for (int i = 0; i < 640; i++)
        n = add(n);
    return twice(n) != 1280;
}
