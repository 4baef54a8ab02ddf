__attribute__((noipa)) static int advance(int x)
{
    return x + 2;
}

__attribute__((noipa)) int run_right(void)
{
    int n = 0;
    for (int i = 0; i < 220; i++)
        n = advance(n);
    return n - 440;
}
