/* The stamps are scheduled like jobs: of those that have started, the one that ends first runs. So
   a sample interrupts the long wait that it falls in. */
#include "spans.h"

#include "tool/util/memory.h"
#include "tool/util/numbers.h"

struct job {
    uint64_t start_ns, end_ns;
    uint64_t left_ns;
    const struct stamp *stamp;
};

/* A binary heap, with the job that ends first on top. */
struct queue {
    struct job *jobs;
    size_t count;
};

static void enqueue(struct queue *queue, struct job job)
{
    size_t at = queue->count++;

    for (; at && job.end_ns < queue->jobs[(at - 1) / 2].end_ns; at = (at - 1) / 2)
        queue->jobs[at] = queue->jobs[(at - 1) / 2];
    queue->jobs[at] = job;
}

static void drop_first(struct queue *queue)
{
    struct job last = queue->jobs[--queue->count];
    size_t at = 0;

    for (size_t child = 1; child < queue->count; at = child, child = 2 * at + 1) {
        child +=
            child + 1 < queue->count && queue->jobs[child + 1].end_ns < queue->jobs[child].end_ns;
        if (last.end_ns <= queue->jobs[child].end_ns)
            break;
        queue->jobs[at] = queue->jobs[child];
    }
    queue->jobs[at] = last;
}

static uint64_t sample_length(const struct stamp *stamp)
{
    return stamp->nanoseconds / max_of(stamp->samples, 1);
}

/* An observer accounts for all of a thread's time, but learns of a wait for a CPU only some rounds
   after it. Such time has no samples, and takes up a gap of this length beside it. */
enum { LONGEST_LAG_NS = 16000000 };

/* A gap of under half a sample is only jitter, and would cut every function on the stack in two. */
static void add_span(struct table *spans, const struct stamp *stamp, uint64_t start, uint64_t end)
{
    struct stamp_span *last = spans->count ? table_at(spans, spans->count - 1) : NULL;
    uint64_t gap = last ? start - last->end_ns : UINT64_MAX, nanoseconds = end - start;

    if (last && (gap <= min_of(sample_length(last->stamp), sample_length(stamp)) / 2 ||
                 (gap <= LONGEST_LAG_NS && !last->stamp->samples)))
        last->end_ns = start;
    else if (gap <= LONGEST_LAG_NS && !stamp->samples)
        start -= gap;
    if (last && last->stamp == stamp && last->end_ns == start) {
        last->end_ns = end;
        last->nanoseconds += nanoseconds;
    } else {
        add_record(spans, &(struct stamp_span){start, end, nanoseconds, stamp});
    }
}

static struct table jobs_by_start(struct zone *zone, const struct table *stamps,
                                  uint64_t run_start_ns)
{
    struct table jobs = LIST(zone, struct job);

    EACH (const struct stamp, stamp, stamps) {
        struct job job = {excess_over(stamp_start(stamp), run_start_ns),
                          excess_over(stamp->end_ns, run_start_ns),
                          min_of(stamp->nanoseconds, stamp->length_ns), stamp};
        add_record(&jobs, &job);
    }
    table_sort(&jobs);
    return jobs;
}

struct table lay_out_stamps(struct zone *zone, const struct table *stamps, uint64_t run_start_ns)
{
    struct zone scratch = {0};
    struct table spans = LIST(zone, struct stamp_span),
                 jobs = jobs_by_start(&scratch, stamps, run_start_ns);
    const struct job *all = jobs.records;
    struct queue queue = {allocate_in(&scratch, jobs.count, sizeof(struct job)), 0};
    uint64_t now = 0;

    for (size_t next = 0; next < jobs.count || queue.count;) {
        if (!queue.count)
            now = max_of(now, all[next].start_ns);
        while (next < jobs.count && all[next].start_ns <= now)
            enqueue(&queue, all[next++]);

        struct job *job = queue.jobs;
        uint64_t overrun = job->stamp->samples ? sample_length(job->stamp) : LONGEST_LAG_NS;
        uint64_t finish = min_of(now + job->left_ns, job->end_ns + overrun);
        uint64_t until = next < jobs.count ? min_of(finish, all[next].start_ns) : finish;
        if (until > now) {
            add_span(&spans, job->stamp, now, until);
            job->left_ns -= until - now;
            now = until;
        }
        if (until == finish)
            drop_first(&queue);
    }
    zone_release(&scratch);
    return spans;
}
