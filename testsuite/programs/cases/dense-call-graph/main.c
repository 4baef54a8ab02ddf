#define FOUR(m, p) m(p##0) m(p##1) m(p##2) m(p##3)
#define SIXTEEN(m, p) FOUR(m, p##0) FOUR(m, p##1) FOUR(m, p##2) FOUR(m, p##3)
#define SIXTY_FOUR(m, p) SIXTEEN(m, p##0) SIXTEEN(m, p##1) SIXTEEN(m, p##2) SIXTEEN(m, p##3)
#define ALL(m, p) SIXTY_FOUR(m, p##0) SIXTY_FOUR(m, p##1) SIXTY_FOUR(m, p##2) SIXTY_FOUR(m, p##3)
#define ENTRY(name) name,

#define HANDLER(name)                                                                              \
    __attribute__((noipa)) int name(int x)                                                         \
    {                                                                                              \
        return x + 1;                                                                              \
    }
ALL(HANDLER, handler_)
static int (*const handlers[256])(int) = {ALL(ENTRY, handler_)};

#define SENDER(name)                                                                               \
    __attribute__((noipa)) int name(int x)                                                         \
    {                                                                                              \
        for (int i = 0; i < 256; i++)                                                              \
            x = handlers[i](x);                                                                    \
        return x;                                                                                  \
    }
ALL(SENDER, sender_)
static int (*const senders[256])(int) = {ALL(ENTRY, sender_)};

int main(void)
{
    int n = 0;
    for (int pass = 0; pass < 3; pass++)
        for (int i = 0; i < 256; i++)
            n = senders[i](n);
    return n != 3 * 256 * 256;
}
