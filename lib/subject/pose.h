/* A moving pose in 14 bytes, good to 1 mm and 0.2 degrees. stream.proto gives the layout. */
#ifndef LOKA_SUBJECT_POSE_H
#define LOKA_SUBJECT_POSE_H

#include <loka/geometry.h>

#include <stdbool.h>
#include <stdint.h>

enum { LOKA_PACKED_POSE_SIZE = 14 };

/* False for a pose more than 16 km from its parent on any axis, which must travel exactly. */
bool loka_pose_pack(const loka_pose_t *pose, uint8_t out[LOKA_PACKED_POSE_SIZE]);
/* Any bytes give a sound pose. */
void loka_pose_unpack(const uint8_t packed[LOKA_PACKED_POSE_SIZE], loka_pose_t *out);

#endif
