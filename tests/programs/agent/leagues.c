/* Stops, until a line comes on standard input, in each kind of initial team.  At each stop it
   prints what libgomp's own routines say. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

#pragma omp declare target
static void stop(const char *where)
{
    printf("AT %s %d %d %d\n", where, omp_get_team_num(), omp_get_num_teams(),
           omp_get_thread_limit());
    fflush(stdout);
    getchar();
}
#pragma omp end declare target

int main(void)
{
    printf("READY %d\n", getpid());
    stop("serial");
#pragma omp teams num_teams(2) thread_limit(3)
    {
        stop("team");
#pragma omp parallel num_threads(2)
        {
#pragma omp barrier
#pragma omp master
            stop("parallel");
        }
    }
    printf("devices %d, host %d\n", omp_get_num_devices(), omp_get_initial_device());
    stop("counted");
#pragma omp target if (0)
    stop("target");
#pragma omp target teams num_teams(2) if (0)
    stop("target-team");
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
#pragma omp master
#pragma omp target if (0)
        stop("target-in-parallel");
    }
    stop("end");
    return 0;
}
