/* What the suites of the tools share. */
#ifndef TESTS_UNIT_TOOLS_H
#define TESTS_UNIT_TOOLS_H

#include <string.h>

#include "libompd/query/suite.h"
#include "report/json/read.h"

/* Defines main, which runs the tests that are named. */
#define RUN_TESTS(name, ...)                                                                       \
    int main(void)                                                                                 \
    {                                                                                              \
        const TTest *tests[] = {__VA_ARGS__};                                                      \
        Suite *suite = suite_create(name);                                                         \
        TCase *group = tcase_create(name);                                                         \
        for (size_t i = 0; i < COUNT_OF(tests); i++)                                               \
            tcase_add_test(group, tests[i]);                                                       \
        tcase_set_timeout(group, 60);                                                              \
        suite_add_tcase(suite, group);                                                             \
        return run_suite(suite);                                                                   \
    }

/* Visits each process of a report in tests/unit/diagnose/reports. */
static inline void visit_stored(const char *name, read_visitor_t visit, void *data)
{
    char path[4096];
    struct failure failure = {0};
    snprintf(path, sizeof path, "%s/%s.json", STORED_REPORTS, name);
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    ck_assert_msg(read_reports(file, visit, data, &failure), "%s", failure.message);
    fclose(file);
}

#endif
