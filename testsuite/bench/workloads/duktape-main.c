#include "duktape.h"
#include <stdio.h>
static duk_ret_t pr(duk_context *c)
{
    printf("%s\n", duk_safe_to_string(c, 0));
    return 0;
}
int main(int n, char **v)
{
    static char b[9999];
    FILE *f = fopen(v[1], "r");
    fread(b, 1, 9998, f);
    duk_context *c = duk_create_heap_default();
    duk_push_c_function(c, pr, DUK_VARARGS);
    duk_put_global_string(c, "print");
    duk_eval_string(c, b);
    duk_destroy_heap(c);
}
