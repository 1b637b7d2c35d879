/* A library that uses OpenMP, for programs that do not. */
int count_threads(void)
{
    int count = 0;
#pragma omp parallel reduction(+ : count)
    count++;
    return count;
}
