#include "subject/pose.h"

enum {
    AXIS_BITS = 25,
    AXIS_ZERO = 1 << (AXIS_BITS - 1),
    TURN_BITS = 11,
    TURN_ZERO = (1 << (TURN_BITS - 1)) - 1,
    LARGEST_AT = 3 * AXIS_BITS,
    TURNS_AT = LARGEST_AT + 2,
};

static const double steps_per_metre = 1000;
/* No part of a unit quaternion but the largest exceeds 1 / sqrt(2). */
static const double steps_per_unit = TURN_ZERO * 1.4142135623730951;

typedef unsigned __int128 bits_t;

static uint32_t nearest(double positive)
{
    return (uint32_t)(int32_t)(2 * positive + 1) / 2;
}

bool loka_pose_pack(const loka_pose_t *pose, uint8_t out[LOKA_PACKED_POSE_SIZE])
{
    const double axes[3] = { pose->position.x, pose->position.y, pose->position.z };
    bits_t bits = 0;
    for (int i = 0; i < 3; i++) {
        double steps = axes[i] * steps_per_metre;
        if (!(__builtin_fabs(steps) < AXIS_ZERO - 1))
            return false;
        bits |= (bits_t)nearest(steps + AXIS_ZERO) << (i * AXIS_BITS);
    }

    loka_quat_t unit = loka_quat_normalise(pose->rotation);
    const double parts[4] = { unit.x, unit.y, unit.z, unit.w };
    int largest = 3;
    for (int i = 0; i < 3; i++)
        if (__builtin_fabs(parts[i]) > __builtin_fabs(parts[largest]))
            largest = i;
    double scale = parts[largest] < 0 ? -steps_per_unit : steps_per_unit;
    bits |= (bits_t)largest << LARGEST_AT;
    for (int i = 0; i < 3; i++)
        bits |= (bits_t)nearest(parts[i + (i >= largest)] * scale + TURN_ZERO)
                << (TURNS_AT + i * TURN_BITS);

    __builtin_memcpy(out, &bits, LOKA_PACKED_POSE_SIZE);
    return true;
}

static int32_t field(bits_t bits, int at, int width)
{
    return (int32_t)((uint32_t)(bits >> at) & ((1U << width) - 1));
}

void loka_pose_unpack(const uint8_t packed[LOKA_PACKED_POSE_SIZE], loka_pose_t *out)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "poses are copied as they lie");
    bits_t bits = 0;
    __builtin_memcpy(&bits, packed, LOKA_PACKED_POSE_SIZE);

    double axes[3], parts[4], rest = 1;
    int largest = field(bits, LARGEST_AT, 2);
    for (int i = 0; i < 3; i++) {
        axes[i] = (field(bits, i * AXIS_BITS, AXIS_BITS) - AXIS_ZERO) / steps_per_metre;
        double part =
            (field(bits, TURNS_AT + i * TURN_BITS, TURN_BITS) - TURN_ZERO) / steps_per_unit;
        parts[i + (i >= largest)] = part;
        rest -= part * part;
    }
    parts[largest] = rest > 0 ? __builtin_sqrt(rest) : 0;
    out->position = (loka_vec3_t){ axes[0], axes[1], axes[2] };
    out->rotation = loka_quat_normalise((loka_quat_t){ parts[0], parts[1], parts[2], parts[3] });
}
