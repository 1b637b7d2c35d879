/* Control groups, on trees that are made up: "own" and "process" stand for directories of /proc. */
#include "../tools.h"

#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inspect/limits/cgroups.h"
#include "util/text.h"

static char scratch[] = "/tmp/gompd-limits-XXXXXX";

static void enter_scratch(void)
{
    strcpy(scratch + strlen(scratch) - strlen("XXXXXX"), "XXXXXX");
    ck_assert(mkdtemp(scratch) && chdir(scratch) == 0);
}

static void put(const char *path, const char *text)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        char *directory = text_format("%.*s", (int)(slash - path), path);
        mkdir(directory, S_IRWXU);
        free(directory);
    }
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_scratch(void)
{
    ck_assert(chdir("/") == 0 && nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static struct report_limits read_and_remove(void)
{
    struct report_limits limits;
    cgroups_read("own", "process", &limits);
    remove_scratch();
    return limits;
}

START_TEST(version_2_takes_the_tightest_limit_on_the_way_up)
{
    enter_scratch();
    put("own/mountinfo", "1 0 0:1 / / rw - ext4 /dev/sda rw\n"
                         "2 1 0:2 / the\\040tree rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n");
    put("process/cgroup", "0::/job/step\n");
    put("the tree/job/pids.max", "100\n");
    put("the tree/job/pids.current", "99\n");
    put("the tree/job/step/pids.max", "50\n");
    put("the tree/job/step/pids.current", "20\n");
    put("the tree/job/memory.max", "1048576\n");
    put("the tree/job/memory.current", "4096\n");
    put("the tree/job/step/memory.max", "max\n");
    put("the tree/job/step/memory.events", "oom 5\noom_kill 2\noom_group_kill 0\n");
    put("the tree/job/cpu.max", "20000 100000\n");
    put("the tree/job/cpu.stat",
        "usage_usec 9\nnr_periods 40\nnr_throttled 30\nthrottled_usec 7000\n");
    put("the tree/job/step/cpu.max", "10000 20000\n");
    put("the tree/cpu.max", "max 100000\n");
    struct report_limits limits = read_and_remove();
    ck_assert(limits.cgroup_threads.limit == 100 && limits.cgroup_threads.used == 99);
    ck_assert(limits.cgroup_memory.limit == 1048576 && limits.cgroup_memory.used == 4096);
    ck_assert_int_eq(limits.oom_kills, 2);
    ck_assert(limits.cpu_quota_us == 20000 && limits.cpu_period_us == 100000);
    ck_assert(limits.cpu_periods == 40 && limits.cpu_throttled_periods == 30);
    ck_assert_int_eq(limits.cpu_throttled_ms, 7);
}
END_TEST

START_TEST(version_1_in_a_container_that_mounts_only_its_own_group)
{
    enter_scratch();
    put("own/mountinfo", "2 1 0:2 /docker/ab set rw - cgroup cgroup rw,cpuset\n"
                         "3 1 0:3 /docker/a other rw - cgroup cgroup rw,cpu,cpuacct\n"
                         "4 1 0:3 /docker/ab cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                         "5 1 0:4 /docker/ab memory rw - cgroup cgroup rw,memory\n");
    put("process/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/ab\n1:memory:/docker/ab\n0::/\n");
    put("cpu/cpu.cfs_quota_us", "150000\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    put("cpu/cpu.stat", "nr_periods 4\nnr_throttled 3\nthrottled_time 7000000\n");
    put("memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("memory/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n");
    struct report_limits limits = read_and_remove();
    ck_assert(limits.cpu_quota_us == 150000 && limits.cpu_throttled_ms == 7);
    ck_assert(limits.cgroup_memory.limit == REPORT_NONE && limits.oom_kills == 1);
    ck_assert_int_eq(limits.cgroup_threads.limit, REPORT_NONE);
}
END_TEST

START_TEST(a_group_beside_ours_is_read_through_the_processs_own_mounts)
{
    enter_scratch();
    put("own/mountinfo", "2 1 0:2 / ours rw - cgroup2 cgroup2 rw\n");
    put("ours/pids.max", "1\n");
    put("process/cgroup", "0::/../theirs\n");
    put("process/mountinfo", "2 1 0:2 /../theirs /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
    put("process/root/sys/fs/cgroup/pids.max", "64\n");
    ck_assert_int_eq(read_and_remove().cgroup_threads.limit, 64);
}
END_TEST

START_TEST(what_is_garbled_is_not_known)
{
    enter_scratch();
    put("own/mountinfo", " - cgroup\n2 1 - cgroup2\n2 1 0:2 / tree\\ rw - cgroup2 cgroup2 rw");
    put("process/cgroup", "\n:\n0::/");
    put("tree\\/pids.max", "-1\n");
    put("tree\\/memory.max", "99999999999999999999999\n");
    put("tree\\/cpu.max", "5 0\n");
    struct report_limits limits = read_and_remove();
    ck_assert(limits.cgroup_threads.limit == REPORT_NONE && limits.cpu_quota_us == REPORT_NONE);
    ck_assert(limits.cgroup_memory.limit == REPORT_NONE && limits.oom_kills == REPORT_NONE);
}
END_TEST

START_TEST(a_group_of_either_version_may_be_frozen)
{
    struct arena arena = {0};
    enter_scratch();
    put("own/mountinfo", "2 1 0:2 / freezer rw - cgroup cgroup rw,freezer\n"
                         "3 1 0:3 / unified rw - cgroup2 cgroup2 rw\n");
    put("process/cgroup", "1:freezer:/old\n0::/new\n");
    put("freezer/old/freezer.state", "THAWED\n");
    put("unified/new/cgroup.events", "populated 1\nfrozen 0\n");
    ck_assert_ptr_null(cgroups_frozen(&arena, "own", "process"));
    put("unified/new/cgroup.events", "populated 1\nfrozen 1\n");
    ck_assert_str_eq(cgroups_frozen(&arena, "own", "process"), "unified/new");
    put("freezer/old/freezer.state", "FROZEN\n");
    ck_assert_str_eq(cgroups_frozen(&arena, "own", "process"), "freezer/old");
    remove_scratch();
    arena_release(&arena);
}
END_TEST

RUN_TESTS("limits", a_group_of_either_version_may_be_frozen,
          version_2_takes_the_tightest_limit_on_the_way_up,
          version_1_in_a_container_that_mounts_only_its_own_group,
          a_group_beside_ours_is_read_through_the_processs_own_mounts, what_is_garbled_is_not_known)
