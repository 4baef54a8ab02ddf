long state_pong(long left);

/* Ten million steps fit on the stack only as jumps. */
__attribute__((noipa)) long state_ping(long left)
{
    return left ? state_pong(left - 1) : 0;
}
__attribute__((noipa)) long state_pong(long left)
{
    return left ? state_ping(left - 1) : 1;
}

__attribute__((noipa)) int real_work(int x)
{
    return x + 1;
}
__attribute__((noipa)) int thin_wrapper(int x)
{
    return real_work(x);
}

int main(void)
{
    int n = 0;
    for (int i = 0; i < 300; i++)
        n = thin_wrapper(n);
    return state_ping(9999999) != 1 || n != 300;
}
