#include "../tools.h"
#include "report/mpi_looks.h"
#include "report/python.h"
#include "util/text.h"

START_TEST(a_file_is_known_by_its_whole_name)
{
    static const struct {
        enum origin origin;
        const char *paths[16];
    } files[] = {
        {ORIGIN_SYSTEM,
         {"/lib/libc.so.6", "libc-2.17.so", "ld-2.28.so", "ld-linux-x86-64.so.2", "ld64.so.2",
          "[vdso]", "linux-vdso.so.1", "ld-musl-x86_64.so.1", "libstdc++.so.6.0.30",
          "libgfortran-040039e1-0352e75f.so.5.0.0", "libgcc_s.so.1"}},
        {ORIGIN_OPENMP,
         {"libgomp.so.1.0.0", "libgomp-a34b3233.so.1", "libgompd-agent.so", "gompd-agent.so",
          "libiomp5.so"}},
        {ORIGIN_MPI,
         {"libmpi.so.40", "libmpi_mpifh.so.40", "libmpich.so.12", "libmpi_usempif08.so.40",
          "libmpi_gnu_123.so.12", "libmpifort.so.12", "mca_pml_ob1.so"}},
        {ORIGIN_PYTHON, {"/usr/bin/python3.11", "python", "python3.13t", "libpython3.9.so.1.0"}},
        {ORIGIN_PROGRAM,
         {"/home/ld-calc", "ld-calc.so", "libc-client.so.2007", "libcurl.so.4", "libm.py",
          "libm.solve", "libmpi_utils.so", "libmpir.so.23", "/lib/libc.so.6/solver",
          "python-solver", "vdso_test", "libcompute.so", "libompfoo.so"}},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        for (const char *const *path = files[i].paths; *path; path++)
            ck_assert_msg(origin_of_module(*path) == files[i].origin, "%s", *path);
    ck_assert_int_eq(origin_of_module(NULL), ORIGIN_PROGRAM);
    char *endless = text_format("python%0100000dx", 1);
    ck_assert_int_eq(origin_of_module(endless), ORIGIN_PROGRAM);
    free(endless);
    ck_assert(module_is_libgomp("libgomp-a34b3233.so.1")
              && !module_is_libgomp("libgomp-plugin-gcn.so.1"));
    ck_assert(module_is_c_library("ld-linux-aarch64.so.1") && !module_is_c_library("libm.so.6"));
}
END_TEST

START_TEST(kinds_have_names_of_their_own)
{
    for (enum wait_kind a = WAIT_UNKNOWN + 1; a < WAIT_KIND_COUNT; a++)
        for (enum wait_kind b = WAIT_UNKNOWN; b < a; b++)
            ck_assert(wait_kind_name(a) && !same_text(wait_kind_name(a), wait_kind_name(b)));
    for (enum finding_kind a = 0; a < FINDING_KIND_COUNT; a++)
        for (enum finding_kind b = 0; b < a; b++)
            ck_assert_str_ne(finding_name(a), finding_name(b));
}
END_TEST

START_TEST(fortran_is_known_by_its_suffix)
{
    ck_assert(file_is_fortran("a.f") && file_is_fortran("dir/A.F90") && file_is_fortran("a.for"));
    ck_assert(!file_is_fortran("a.fish") && !file_is_fortran("a.f90/b.c")
              && !file_is_fortran(NULL));
}
END_TEST

static void add_frame(struct report *report, struct report_thread *thread, const char *function,
                      enum origin origin)
{
    struct report_frame frame = {
        .function = function, .origin = origin, .runtime = origin == ORIGIN_OPENMP};
    LIST_ADD(&report->arena, thread->frames,
             arena_duplicate(&report->arena, &frame, 1, sizeof frame));
}

START_TEST(the_top_frame_is_the_programs_own)
{
    struct report *report = report_new();
    struct report_thread thread = {0};
    add_frame(report, &thread, "poll", ORIGIN_SYSTEM);
    add_frame(report, &thread, "event_loop", ORIGIN_PROGRAM);
    ck_assert_str_eq(frames_top(&thread)->function, "event_loop");
    add_frame(report, &thread, "PMPI_Recv", ORIGIN_MPI);
    add_frame(report, &thread, "pmpi_recv_", ORIGIN_MPI);
    add_frame(report, &thread, "mpi_halo", ORIGIN_PROGRAM);
    ck_assert_str_eq(frames_mpi_call(&thread), "MPI_Recv");
    ck_assert_str_eq(frames_top(&thread)->function, "mpi_halo");
    report_free(report);
}
END_TEST

static void add_name(const struct report_thread *thread, size_t index, void *report)
{
    struct report *to = report;
    to->summary = report_format(to, "%s %s", to->summary, thread->frames.items[index]->function);
}

START_TEST(a_workers_stack_goes_on_into_its_primarys)
{
    struct report *report = report_new();
    struct report_thread primary = {.lwp = 1}, worker = {.lwp = 2};
    add_frame(report, &primary, "body", ORIGIN_PROGRAM);
    add_frame(report, &primary, "GOMP_parallel", ORIGIN_OPENMP);
    add_frame(report, &primary, "main", ORIGIN_PROGRAM);
    add_frame(report, &worker, "work", ORIGIN_PROGRAM);
    add_frame(report, &worker, "gomp_thread_start", ORIGIN_OPENMP);
    LIST_ADD(&report->arena, report->threads, primary);
    LIST_ADD(&report->arena, report->threads, worker);
    LIST_ADD(
        &report->arena, report->regions,
        (struct report_region){.parent = REPORT_NONE, .level = 1, .primary = 1, .start_frame = 2});
    report->summary = "";
    frames_walk(report, report_find_thread(report, 2), add_name, report);
    ck_assert_str_eq(report->summary, " work main");
    ck_assert_ptr_null(report_find_thread(report, 3));
    report_free(report);
}
END_TEST

START_TEST(a_bindings_plumbing_is_known_by_its_own_name)
{
    static const struct {
        const char *function;
        bool serves;
    } cases[] = {{"pybind11::cpp_function::dispatcher(_object*, _object*)", true},
                 {"void pybind11::detail::argument_loader<int, int>::call_impl<void>() &&", true},
                 {"__pyx_FusedFunction_call", true},
                 {"fit(pybind11::detail::function_call&)", false},
                 {"pybind11::detail::accessor<int> fit<pybind11::detail::void_type>()", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct report_frame frame = {.function = cases[i].function, .origin = ORIGIN_PROGRAM};
        ck_assert_msg(frame_serves_python(&frame) == cases[i].serves, "%s", frame.function);
    }
}
END_TEST

START_TEST(a_look_at_queues_that_are_changing_shows_no_standstill)
{
    struct report *first = report_new(), *second = report_new();
    mpi_new(first)->has_channels = mpi_new(second)->has_channels = true;
    second->mpi->was_changing = true;
    ck_assert(!mpi_compare_looks(first, second, 20) && !mpi_compare_looks(second, first, 20));
    ck_assert(first->mpi->unchanged_ms < 0 && second->mpi->unchanged_ms < 0);
    second->mpi->was_changing = false;
    ck_assert(mpi_compare_looks(first, second, 20));
    ck_assert_double_eq(first->mpi->unchanged_ms, 20);
    report_free(first);
    report_free(second);
}
END_TEST

RUN_TESTS("report", a_look_at_queues_that_are_changing_shows_no_standstill,
          a_file_is_known_by_its_whole_name, kinds_have_names_of_their_own,
          fortran_is_known_by_its_suffix, the_top_frame_is_the_programs_own,
          a_workers_stack_goes_on_into_its_primarys, a_bindings_plumbing_is_known_by_its_own_name)
