#include "control/runtime/normal.h"

#include "base/random.h"

#define FAR_TAIL 6.0
#define LOG_ROOT_TWO_PI 0.9189385332046727

static double above(double z)
{
    return 0.5 * erfc(z * M_SQRT1_2);
}

double normal_hazard(double z)
{
    if (z < -FAR_TAIL)
        return 0;
    return z > FAR_TAIL ? z + 1 / (z + 2 / z) : exp(-0.5 * z * z - LOG_ROOT_TWO_PI) / above(z);
}

double normal_log_above(double z)
{
    if (z < -FAR_TAIL)
        return 0;
    return z > FAR_TAIL ? -0.5 * z * z - LOG_ROOT_TWO_PI - log(normal_hazard(z)) : log(above(z));
}

// Abramowitz and Stegun, formula 26.2.23: good to 0.0005.
double normal_quantile(double share)
{
    if (share == 0.5)
        return 0;
    double t = sqrt(-2 * log(share < 0.5 ? share : 1 - share));
    double z =
        t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
    return share < 0.5 ? -z : z;
}

double normal_quantile_above(double floor, double share)
{
    if (floor < -FAR_TAIL)
        return normal_quantile(share);
    if (floor > FAR_TAIL)
        return floor - log(1 - share) / floor;
    return fmax(floor, -normal_quantile(above(floor) * (1 - share)));
}

double stratified_share(uint64_t key, uint32_t index, uint32_t count)
{
    // Each step is a bijection on the numbers below `count`, which is a power of two.
    uint64_t hash = hash_mix(key), mask = count - 1, stratum = index;
    for (int round = 0; round < 3; round++, hash >>= 20) {
        stratum = (stratum * (hash | 1) + (hash >> 10)) & mask;
        stratum ^= stratum >> (round + 1);
    }
    Random jitter = {hash_mix(key) + index};
    return count == 1 ? 0.5 : ((double)stratum + 0.1 + 0.8 * random_unit(&jitter)) / count;
}
