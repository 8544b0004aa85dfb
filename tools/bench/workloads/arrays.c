/* Loops over arrays: a matrix product, a blur, a sieve, a histogram, a dot product and an edit distance. */
#include "common.h"

static void multiply(int n, const double *a, const double *b, double *product) {
    memset(product, 0, n * n * sizeof *product);
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) product[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void blur(int width, int height, const uint8_t *from, uint8_t *to) {
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            const uint8_t *at = from + y * width + x;
            to[y * width + x] = (at[-width] + at[-1] + 4 * at[0] + at[1] + at[width]) / 8;
        }
}

static int count_primes(int limit, uint8_t *composite) {
    memset(composite, 0, limit);
    for (int i = 2; i * i < limit; i++)
        if (!composite[i])
            for (int multiple = i * i; multiple < limit; multiple += i) composite[multiple] = 1;
    int count = 0;
    for (int i = 2; i < limit; i++) count += !composite[i];
    return count;
}

static int median(int count, const uint8_t *values) {
    int histogram[256] = {0}, value = 0;
    for (int i = 0; i < count; i++) histogram[values[i]]++;
    for (int seen = histogram[0]; seen < count / 2; seen += histogram[value]) value++;
    return value;
}

static uint32_t dot(int count, const int16_t *a, const int16_t *b) {
    uint32_t sum = 0;
    for (int i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

static int least(int a, int b) { return a < b ? a : b; }

static int edit_distance(int length, const char *a, const char *b, int *row) {
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 1; i <= length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int best = least(diagonal + (a[i - 1] != b[j - 1]), least(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[length];
}

int main(int argc, char **argv) {
    enum { SIDE = 100, WIDTH = 320, HEIGHT = 240, LIMIT = 300000, SAMPLES = 8000, LAGS = 200, LETTERS = 600 };
    double *a = malloc(SIDE * SIDE * sizeof *a), *b = malloc(SIDE * SIDE * sizeof *b), *c = malloc(SIDE * SIDE * sizeof *c);
    uint8_t *image = malloc(WIDTH * HEIGHT), *blurred = calloc(WIDTH, HEIGHT), *composite = malloc(LIMIT);
    int16_t *sound = malloc((SAMPLES + LAGS) * sizeof *sound);
    int *row = malloc((LETTERS + 1) * sizeof *row);
    char *text = make_text(10 * LETTERS);
    for (int i = 0; i < SIDE * SIDE; i++) a[i] = next_random() % 100 / 8.0;
    for (int i = 0; i < SIDE * SIDE; i++) b[i] = next_random() % 100 / 8.0;
    for (int i = 0; i < WIDTH * HEIGHT; i++) image[i] = next_random();
    for (int i = 0; i < SAMPLES + LAGS; i++) sound[i] = next_random();

    uint32_t sum = 0;
    for (int round = 0, rounds = 2 * size_argument(argc, argv); round < rounds; round++) {
        for (int i = 0; i < 3; i++) {
            a[next_random() % (SIDE * SIDE)] += 1;
            multiply(SIDE, a, b, c);
            sum = sum * 31 + checksum(c + next_random() % SIDE * SIDE, SIDE * sizeof *c);
        }
        for (int i = 0; i < 4; i++) {
            image[next_random() % (WIDTH * HEIGHT)]++;
            blur(WIDTH, HEIGHT, image, blurred);
            sum = sum * 31 + median(WIDTH * HEIGHT, blurred);
        }
        sum = sum * 31 + count_primes(LIMIT - round % 1000, composite);
        sound[next_random() % SAMPLES]++;
        for (int lag = 0; lag < LAGS; lag++) sum = sum * 31 + dot(SAMPLES, sound, sound + lag);
        sum = sum * 31 + edit_distance(LETTERS, text, text + next_random() % (9 * LETTERS), row);
    }
    printf("%08x %08x\n", sum, checksum(blurred, WIDTH * HEIGHT));
}
