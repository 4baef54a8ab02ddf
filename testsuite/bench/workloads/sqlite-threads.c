/* usage: sqlite-threads COUNT. Prints the resident KB once that many threads have used SQLite. */
#include "sqlite3.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The threads may or may not hold their passing memory at once. This makes it a small part. */
#ifdef STEADY_PEAK
#define ROWS "200000"
#else
#define ROWS "20000"
#endif

static pthread_barrier_t all_done;

static void *work(void *unused)
{
    sqlite3 *database = NULL;

    if (sqlite3_open(":memory:", &database) != SQLITE_OK ||
        sqlite3_exec(
            database,
            "create table t(a primary key, b);"
            "with recursive n(i) as (select 1 union all select i + 1 from n where i < " ROWS ")"
            "insert into t select i, hex(i) from n;"
#ifndef STEADY_PEAK
            "select count(*) from t group by b like '3%'"
#endif
            ,
            NULL, NULL, NULL) != SQLITE_OK)
        abort();
    pthread_barrier_wait(&all_done);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    unsigned count = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    char line[128] = "";
    char *resident = line;
    pthread_t thread;

    pthread_barrier_init(&all_done, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        pthread_create(&thread, NULL, work, NULL);
    pthread_barrier_wait(&all_done);
    FILE *status = fopen("/proc/self/statm", "r");
    if (!status || !fgets(line, sizeof line, status))
        return 1;
    strtol(line, &resident, 10);
    printf("%ld\n", strtol(resident, NULL, 10) * sysconf(_SC_PAGESIZE) / 1024);
    return 0;
}
