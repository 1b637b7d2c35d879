/* Has libgomp count its devices when a line comes on standard input.  With -DTEAMS it then stays in
   the last of three teams. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static void stay(int devices, int host)
{
    if (omp_get_team_num() != omp_get_num_teams() - 1)
        return;
    printf("AT %d %d %d %d\n", devices, host, omp_get_team_num(), omp_get_num_teams());
    fflush(stdout);
    pause();
}

int main(void)
{
    printf("READY %d\n", getpid());
    fflush(stdout);
    getchar();
    int devices = omp_get_num_devices();
    int host = omp_get_initial_device();
#ifdef TEAMS
#pragma omp teams num_teams(3)
#endif
    stay(devices, host);
    return 0;
}
