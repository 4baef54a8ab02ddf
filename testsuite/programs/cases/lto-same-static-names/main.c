int run_left(void), run_right(void);

int main(void)
{
    return run_left() != 0 || run_right() != 0;
}
