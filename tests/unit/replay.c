/* Runs a fuzzer, linked into this program, once on each file in the directory CORPUS. */
#include <check.h>
#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef CORPUS
#define CORPUS "."
#endif

enum { MAX_INPUT = 1 << 20, TIMEOUT_SECONDS = 120 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static glob_t inputs;

/* A fuzzer aborts when one of its checks fails. */
START_TEST(the_input_is_survived)
{
    static uint8_t data[MAX_INPUT];
    FILE *file = fopen(inputs.gl_pathv[_i], "rb");
    ck_assert_ptr_nonnull(file);
    size_t size = fread(data, 1, sizeof data, file);
    ck_assert(feof(file));
    fclose(file);
    ck_assert_int_eq(LLVMFuzzerTestOneInput(data, size), 0);
}

int main(void)
{
    if (glob(CORPUS "/*", 0, NULL, &inputs) != 0) {
        fputs(CORPUS " has no inputs\n", stderr);
        return EXIT_FAILURE;
    }
    TCase *group = tcase_create("replay");
    tcase_set_timeout(group, TIMEOUT_SECONDS);
    tcase_add_loop_test(group, the_input_is_survived, 0, (int)inputs.gl_pathc);
    Suite *suite = suite_create(CORPUS);
    suite_add_tcase(suite, group);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    globfree(&inputs);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
