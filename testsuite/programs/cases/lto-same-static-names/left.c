__attribute__((noipa)) static int advance(int x)
{
    return x + 1;
}

__attribute__((noipa)) int run_left(void)
{
    int n = 0;
    for (int i = 0; i < 110; i++)
        n = advance(n);
    return n - 110;
}
