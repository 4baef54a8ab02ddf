/* usage: prog LENGTH
   Each function of_NAME calls NAME 100 times on so many characters, and checks the result. */
#include <keep.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>

static _Alignas(4096) char text[1 << 16], same[1 << 16], other[1 << 16], room[1 << 17];
static _Alignas(4096) wchar_t wide[1 << 15], wide_other[1 << 15], wide_room[1 << 15];
static locale_t locale;
static size_t n;

#define OF(name, check)                                                                            \
    KEEP static void of_##name(void)                                                               \
    {                                                                                              \
        for (int i = 0; i < 100; i++) {                                                            \
            __asm__ volatile("" ::: "memory");                                                     \
            if (!(check))                                                                          \
                abort();                                                                           \
        }                                                                                          \
    }

// NOLINTBEGIN(clang-analyzer-security.insecureAPI.*): they are what is tested
#define EACH_CALL(X)                                                                               \
    X(memcpy, memcpy(room + 2048, text, n) == room + 2048)                                         \
    X(memmove, memmove(room + 8, room, n) == room + 8)                                             \
    X(mempcpy, mempcpy(room + 2048, text, n) == room + 2048 + n)                                   \
    X(memset, memset(room, 1, n) == room)                                                          \
    X(strncpy, strncpy(room, text, n) == room)                                                     \
    X(strlen, strlen(text) == n)                                                                   \
    X(strnlen, strnlen(text, n + 5) == n)                                                          \
    X(strchr, !strchr(text, 'y'))                                                                  \
    X(strchrnul, strchrnul(text, 'y') == text + n)                                                 \
    X(strrchr, !strrchr(text, 'y'))                                                                \
    X(rawmemchr, rawmemchr(text, 0) == text + n)                                                   \
    X(memchr, !memchr(text, 'y', n))                                                               \
    X(memrchr, !memrchr(text, 'y', n))                                                             \
    X(memcmp, memcmp(text, other, sizeof text) < 0)                                                \
    X(strcmp, strcmp(text, other) < 0)                                                             \
    X(strncmp, strncmp(text, same, n) == 0)                                                        \
    X(strcasecmp, strcasecmp(text, other) < 0)                                                     \
    X(strncasecmp, strncasecmp(text, same, n) == 0)                                                \
    X(strcpy, strcpy(room, text) == room)                                                          \
    X(stpcpy, stpcpy(room, text) == room + n)                                                      \
    X(strcat, (room[0] = 0, strcat(room, text)) == room)                                           \
    X(strcasecmp_l, strcasecmp_l(text, other, locale) < 0)                                         \
    X(strncasecmp_l, strncasecmp_l(text, same, n, locale) == 0)                                    \
    X(wcslen, wcslen(wide) == n)                                                                   \
    X(wcsnlen, wcsnlen(wide, n + 5) == n)                                                          \
    X(wcschr, !wcschr(wide, 'y'))                                                                  \
    X(wcsrchr, !wcsrchr(wide, 'y'))                                                                \
    X(wmemchr, !wmemchr(wide, 'y', n))                                                             \
    X(wmemcmp, wmemcmp(wide, wide_other, n) < 0)                                                   \
    X(wcscmp, wcscmp(wide, wide_other) < 0)                                                        \
    X(wcsncmp, wcsncmp(wide, wide_other, n) < 0)                                                   \
    X(wcscpy, wcscpy(wide_room, wide) == wide_room)                                                \
    X(wcsncpy, wcsncpy(wide_room, wide, n) == wide_room)                                           \
    X(wcpcpy, wcpcpy(wide_room, wide) == wide_room + n)                                            \
    X(wcpncpy, wcpncpy(wide_room, wide, n) == wide_room + n)                                       \
    X(wcscat, (wide_room[0] = 0, wcscat(wide_room, wide)) == wide_room)                            \
    X(wcsncat, (wide_room[0] = 0, wcsncat(wide_room, wide, n)) == wide_room)                       \
    X(strspn, strspn(text, "xw") == n)                                                             \
    X(strcspn, strcspn(text, "yz") == n)                                                           \
    X(strpbrk, !strpbrk(text, "yz"))                                                               \
    X(strstr, !strstr(text, "yzy"))                                                                \
    X(memmem, !memmem(text, n, "yzyzy", 5))

EACH_CALL (OF)
    // NOLINTEND(clang-analyzer-security.insecureAPI.*)

    int main(int argc, char **argv)
    {
        n = strtoul(argv[argc - 1], NULL, 10);
        for (size_t i = 0; i < n; i++) {
            text[i] = same[i] = other[i] = 'x';
            wide[i] = wide_other[i] = L'x';
        }
        other[n - 1] = 'z';
        wide_other[n - 1] = L'z';
        locale = newlocale(LC_ALL_MASK, "C", NULL);
#define CALL(name, check) of_##name();
        EACH_CALL (CALL)
    }
