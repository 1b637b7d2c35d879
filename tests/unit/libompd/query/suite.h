#ifndef GOMPD_TESTS_SUITE_H
#define GOMPD_TESTS_SUITE_H

#include <check.h>

/* Gives the program's exit status. */
static inline int run_suite(Suite *suite)
{
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}

#endif
