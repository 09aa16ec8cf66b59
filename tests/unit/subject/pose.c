#include "subject/pose.h"
#include "base/random.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>
#include <math.h>

enum { SAMPLES = 200000 };

static uint64_t state = 1;

static double within(double bound)
{
    return (2 * loka_random_fraction(&state) - 1) * bound;
}

static double dot(loka_quat_t a, loka_quat_t b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

Test(pose, a_packed_pose_is_good_to_a_millimetre_and_a_fifth_of_a_degree_over_20_km)
{
    double worst_m = 0, worst_degrees = 0;
    for (int i = 0; i < SAMPLES; i++) {
        /* Every other rotation has four parts of about one size, where the error is greatest. */
        double base = i % 2 ? 0 : 50;
        loka_quat_t turn = { base + within(1), base + within(1), within(1) - base,
                             base + within(1) };
        loka_pose_t pose = { { within(1e4), within(1e4), within(1e4) }, loka_quat_normalise(turn) };
        loka_pose_t unpacked;
        uint8_t packed[LOKA_PACKED_POSE_SIZE];
        if (!loka_pose_pack(&pose, packed))
            cr_fatal("sample %d did not fit", i);
        loka_pose_unpack(packed, &unpacked);
        double cosine = fmin(fabs(dot(pose.rotation, unpacked.rotation)), 1);
        worst_degrees = fmax(worst_degrees, 2 * acos(cosine) * 180 / M_PI);
        worst_m =
            fmax(worst_m, loka_vec3_length(loka_vec3_subtract(pose.position, unpacked.position)));
    }
    cr_assert(le(dbl, worst_m, 0.001));
    cr_assert(le(dbl, worst_degrees, 0.2));
}

Test(pose, one_that_is_too_far_or_not_finite_is_not_packed)
{
    const double places[] = { 17000, -17000, INFINITY, NAN };
    uint8_t packed[LOKA_PACKED_POSE_SIZE];
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        cr_assert(
            not(loka_pose_pack(&(loka_pose_t){ { 0, places[i], 0 }, { 0, 0, 0, 1 } }, packed)));
}

Test(pose, any_bytes_unpack_to_a_unit_rotation)
{
    int unsound = 0;
    for (int i = 0; i < SAMPLES; i++) {
        uint64_t bits[2] = { loka_random_next(&state), loka_random_next(&state) };
        loka_pose_t pose;
        loka_pose_unpack((const uint8_t *)bits, &pose);
        unsound += !(fabs(dot(pose.rotation, pose.rotation) - 1) < 1e-9);
    }
    cr_assert(eq(int, unsound, 0));
}
