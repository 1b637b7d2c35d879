/* Prints one JSON object a line.  Whatever GCC 7's libgomp lacks is looked up at run time. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "record.h"

#include <dlfcn.h>
#include <link.h>
#include <omp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { MAX_PLACES = 4096, MAX_FORMAT = 4096 };

static int still_to_park;
static int last_id;

static void open_record(const char *kind)
{
    flockfile(stdout);
    printf("{\"record\": \"%s\", \"lwp\": %ld, \"pthread\": %ju", kind, syscall(SYS_gettid),
           (uintmax_t)pthread_self());
}

static void close_record(void)
{
    puts("}");
    fflush(stdout);
    funlockfile(stdout);
}

static void put(const char *key, intmax_t value)
{
    printf(", \"%s\": %jd", key, value);
}

static void put_if_exported(const char *key, const char *function)
{
    int (*get)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, function);
    if (get)
        put(key, get());
}

static void put_numbers(const int *numbers, int count)
{
    putchar('[');
    for (int i = 0; i < count; i++)
        printf(i ? ", %d" : "%d", numbers[i]);
    putchar(']');
}

static void put_partition(void)
{
    static int places[MAX_PLACES]; /* under the stream's lock */
    static int cpus[MAX_PLACES];
    omp_get_partition_place_nums(places);
    printf(", \"partition\": [");
    for (int i = 0; i < omp_get_partition_num_places(); i++) {
        omp_get_place_proc_ids(places[i], cpus);
        fputs(i ? ", " : "", stdout);
        put_numbers(cpus, omp_get_place_num_procs(places[i]));
    }
    putchar(']');
}

static void put_task_icvs(void)
{
    omp_sched_t kind;
    int chunk;
    omp_get_schedule(&kind, &chunk);
    put("schedule", (uint32_t)kind);
    put("chunk", chunk);
    put("level", omp_get_level());
    put("active_level", omp_get_active_level());
    put("team_size", omp_get_num_threads());
    put("thread_num", omp_get_thread_num());
    put("max_threads", omp_get_max_threads());
    put("dynamic", omp_get_dynamic());
    put("nested", omp_get_nested());
    put("max_active_levels", omp_get_max_active_levels());
    put("thread_limit", omp_get_thread_limit());
    put("bind", omp_get_proc_bind());
    put("default_device", omp_get_default_device());
    put("final", omp_in_final());
    uintptr_t (*allocator)(void) =
        (uintptr_t(*)(void))dlsym(RTLD_DEFAULT, "omp_get_default_allocator");
    if (allocator)
        put("allocator", (intmax_t)allocator());
    put_partition();
}

static int record_task(const char *kind, int parent)
{
    open_record(kind);
    int id = ++last_id;
    put("id", id);
    put("parent", parent);
    put_task_icvs();
    close_record();
    return id;
}

static int record_module(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    (void)data;
    open_record("module");
    printf(", \"path\": \"%s\", \"base\": %ju", module->dlpi_name, (uintmax_t)module->dlpi_addr);
    close_record();
    return 0;
}

static void record_process(void)
{
    open_record("process");
    put("cancellation", omp_get_cancellation());
    put("max_task_priority", omp_get_max_task_priority());
    put("num_procs", omp_get_num_procs());
    put("max_active_levels", omp_get_max_active_levels());
    put_if_exported("max_teams", "omp_get_max_teams");
    put_if_exported("teams_thread_limit", "omp_get_teams_thread_limit");
    size_t (*get_format)(char *, size_t) =
        (size_t(*)(char *, size_t))dlsym(RTLD_DEFAULT, "omp_get_affinity_format");
    if (get_format) {
        char format[MAX_FORMAT];
        get_format(format, sizeof format);
        printf(", \"affinity_format\": \"%s\"", format);
    }
    close_record();
}

void oracle_begin(int threads)
{
    still_to_park = threads;
    record_task("start", 0);
}

int oracle_initial(void)
{
    return record_task("initial", 0);
}

int oracle_implicit(int parent)
{
    return record_task("implicit", parent);
}

int oracle_explicit(int parent)
{
    return record_task("explicit", parent);
}

void oracle_idle(void)
{
    open_record("idle");
    close_record();
}

void oracle_park(int task)
{
    open_record("parked");
    put("task", task);
    close_record();
    if (__atomic_sub_fetch(&still_to_park, 1, __ATOMIC_SEQ_CST) == 0) {
        dl_iterate_phdr(record_module, NULL);
        record_process();
        printf("READY %d\n", (int)getpid());
        fflush(stdout);
    }
    for (;;)
        pause();
}

int oracle_main(int argc, char **argv, const struct oracle_scene *scenes)
{
    for (; argc > 1 && scenes->name; scenes++) {
        if (strcmp(scenes->name, argv[1]) == 0) {
            oracle_begin(scenes->threads);
            scenes->play();
        }
    }
    fprintf(stderr, "usage: %s SCENE\n", argv[0]);
    return EXIT_FAILURE;
}
