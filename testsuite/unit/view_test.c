#include "made_profile.h"
#include "tool/export/export.h"
#include "tool/view/json_fields.h"
#include "tool/view/report.h"
#include "unit.h"

static char output[4096];

static struct destination in_memory(size_t width)
{
    return (struct destination){fmemopen(output, sizeof output, "w"), width, false};
}

static const struct model *small_model(void)
{
    struct profile *profile = start_profile(0);

    add_calls(profile, 0, 0, 'm', 1);
    add_calls(profile, 0, 'm', 'w', 1000);
    add_stack(profile, 0, "m", 5);
    add_stack(profile, 0, "mw", 495);
    return finish_profile(profile);
}

static const char *report_text(void (*write)(const struct destination *, const struct report *),
                               size_t width)
{
    const struct model *model = small_model();
    const struct function *rows[] = {function_named(model, 'w'), function_named(model, 'm')};
    struct destination destination = in_memory(width);

    write(&destination, &(struct report){.model = model, .rows = rows, .row_count = 2});
    fclose(destination.stream);
    return output;
}

static void test_the_table(void)
{
    CU_ASSERT_PTR_NOT_NULL(
        strstr(report_text(write_report_table, SIZE_MAX),
               "self%  self s  total%  total s  calls  per call  module  function\n"
               " 99.0   0.495    99.0    0.495   1000    495 us  prog    w\n"
               " ~1.0  ~0.005   100.0    0.500      1    500 ms  prog    m\n"
               "~ rests on fewer than 10 samples"));
}

static void test_a_narrow_table_keeps_calls_and_names(void)
{
    CU_ASSERT_PTR_NOT_NULL(
        strstr(report_text(write_report_table, 24), "self%  calls  function\n 99.0   1000  w\n"));
}

static void test_csv(void)
{
    CU_ASSERT_STRING_EQUAL(report_text(write_report_csv, SIZE_MAX),
                           "name,module,calls,self_seconds,total_seconds,file,line\n"
                           "w,prog,1000,0.495,0.495,a.c,0\n"
                           "m,prog,1,0.005,0.5,a.c,0\n");
}

static void test_json_tells_uncounted_from_zero(void)
{
    struct figures figures = figures_of_samples(SELF_TIME, (struct amount){1500000000, 3});
    struct json json = {.out = in_memory(SIZE_MAX).stream};

    write_json_figures(&json, &figures, &figures);
    figures = figures_of_calls(0);
    write_json_figure(&json, "none", &figures, CALL_COUNT);
    fclose(json.out);
    CU_ASSERT_STRING_EQUAL(output,
                           "\"calls\": null, \"self_seconds\": 1.5, \"total_seconds\": 1.5, "
                           "\"self_samples\": 3, \"total_samples\": 3, \"none\": 0");
}

static void test_json_places_commas_and_lines(void)
{
    struct json json = {.out = in_memory(SIZE_MAX).stream};

    json_object(&json, NULL);
    json_rows(&json, "empty", "\n  ");
    json_end(&json);
    json_line(&json, "\n ");
    json_rows(&json, "rows", "\n  ");
    json_text(&json, NULL, NULL);
    json_object(&json, NULL);
    json_bool(&json, "spaced", true);
    json.is_tight = true;
    json_text(&json, "tight", "\"");
    json_end(&json);
    json_line(&json, "\n ");
    json_end(&json);
    json_end(&json);
    fclose(json.out);
    CU_ASSERT_STRING_EQUAL(output, "{\"empty\": [],\n"
                                   " \"rows\": [\n"
                                   "  null,\n"
                                   "  {\"spaced\": true,\"tight\":\"\\\"\"}\n"
                                   " ]}\n");
}

static void test_folded_stacks(void)
{
    FILE *out = in_memory(SIZE_MAX).stream;

    export_folded(out, &(struct export_request){.model = small_model(), .figure = SELF_TIME});
    fclose(out);
    CU_ASSERT_STRING_EQUAL(output, "m 5000000\nm;w 495000000\n");
}

static const CU_TestInfo tests[] = {
    TEST(test_the_table),     TEST(test_a_narrow_table_keeps_calls_and_names),
    TEST(test_csv),           TEST(test_json_tells_uncounted_from_zero),
    TEST(test_folded_stacks), TEST(test_json_places_commas_and_lines),
    CU_TEST_INFO_NULL,
};

SUITE("views", tests)
