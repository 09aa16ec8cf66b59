/* Seeded numbers (SplitMix64), so that a simulation repeats. Not for secrets. */
#ifndef LOKA_BASE_RANDOM_H
#define LOKA_BASE_RANDOM_H

#include <stdint.h>

static inline uint64_t loka_random_next(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

/* From 0 up to 1. */
static inline double loka_random_fraction(uint64_t *state)
{
    return (double)(loka_random_next(state) >> 11) * 0x1p-53;
}

#endif
