__attribute__((noipa)) static int module_step(int x)
{
    return x + 1;
}

__attribute__((noipa)) int module_run(void)
{
    int n = 0;
    for (int i = 0; i < 8; i++)
        n = module_step(n);
    return n - 8;
}
