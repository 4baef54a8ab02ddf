#include <setjmp.h>

static jmp_buf recover;

__attribute__((noipa)) int parse_token(int i)
{
    if (i % 4 == 0)
        longjmp(recover, 1);
    return 1;
}

__attribute__((noipa)) int parse_clause(int i)
{
    return parse_token(i) + 1;
}
__attribute__((noipa)) int parse_line(int i)
{
    return parse_clause(i) + 1;
}
__attribute__((noipa)) int report_error(void)
{
    return 1;
}

__attribute__((noipa)) int try_line(int i)
{
    if (setjmp(recover))
        return report_error() + 1;
    return parse_line(i) - 3;
}

int main(void)
{
    int n = 0;
    for (int i = 0; i < 400000; i++)
        n += try_line(i);
    return n != 200000;
}
