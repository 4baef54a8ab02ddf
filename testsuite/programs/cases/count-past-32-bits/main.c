__attribute__((noipa)) unsigned long long tick(unsigned long long x)
{
    return x + 1;
}

int main(void)
{
    const unsigned long long goal = (1ULL << 32) + 1000;
    unsigned long long n = 0;

    while (n < goal)
        n = tick(n);
    return n != goal;
}
