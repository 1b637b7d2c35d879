/* Analyses frames of a simulated liquid: its potential energy, and the distribution of the
   distances between its atoms.  The answers are right, but a second thread hardly helps. Usage:
   liquid [FRAMES] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 14, ATOMS = SIDE * SIDE * SIDE, BINS = 100 };
static const double spacing = 1.1, cutoff = 6.0;

static struct atom {
    double x, y, z;
} atoms[ATOMS];

static void next_frame(void)
{
    for (int i = 0; i < ATOMS; i++) {
        int column = i % SIDE, row = i / SIDE % SIDE, layer = i / (SIDE * SIDE);
        atoms[i] = (struct atom){spacing * column + drand48() / 8, spacing * row + drand48() / 8,
                                 spacing * layer + drand48() / 8};
    }
}

static double distance(int i, int j)
{
    double x = atoms[i].x - atoms[j].x, y = atoms[i].y - atoms[j].y, z = atoms[i].z - atoms[j].z;
    return sqrt(x * x + y * y + z * z);
}

static double energy(void)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < ATOMS; i++) {
        for (int j = 0; j < i; j++) {
            double attraction = exp(1.5 * (spacing - distance(i, j)));
            sum += attraction * (attraction - 2);
        }
    }
    return sum;
}

static void count_distances(long *histogram)
{
#pragma omp parallel for
    for (int i = 0; i < ATOMS; i++) {
        for (int j = 0; j < ATOMS; j++) {
            double r = distance(i, j);
            if (j != i && r < cutoff) {
                int bin = (int)(r / cutoff * BINS);
#pragma omp critical(histogram)
                histogram[bin]++;
            }
        }
    }
}

int main(int argc, char **argv)
{
    int frames = argc > 1 ? atoi(argv[1]) : 20;
    long histogram[BINS] = {0};
    double total = 0;
    for (int frame = 0; frame < frames; frame++) {
        next_frame();
        total += energy();
        count_distances(histogram);
    }
    long pairs = 0;
    for (int bin = 0; bin < BINS; bin++)
        pairs += histogram[bin] / 2;
    printf("energy %.4f an atom, %ld close pairs\n", total / frames / ATOMS, pairs);
    return 0;
}
