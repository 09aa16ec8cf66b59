#include "mirror/frame_writer.h"

#include "protobuf.h"
#include "subject/pose.h"

#include <assert.h>
#include <loka/v1/stream.pb-c.h>

enum { POSE_NUMBERS = 7 };
_Static_assert(sizeof(loka_pose_t) == POSE_NUMBERS * sizeof(double), "a pose is its numbers");

static char *text_of(const char *text)
{
    return (char *)(text ? text : "");
}

static ProtobufCBinaryData bytes_of(loka_slice_t slice)
{
    return (ProtobufCBinaryData){ slice.size, (uint8_t *)slice.data };
}

static Loka__V1__Body body_message(const loka_frame_body_t *body)
{
    Loka__V1__Body message = LOKA__V1__BODY__INIT;
    message.n_pose = POSE_NUMBERS;
    message.pose = (double *)&body->pose;
    message.parent = text_of(body->parent);
    message.n_scale = message.n_size = 3;
    message.scale = (double *)&body->scale;
    message.size = (double *)&body->size;
    return message;
}

void loka_frame_put_entity(loka_buffer_t *out, const loka_frame_entity_t *entity)
{
    Loka__V1__Part parts[LOKA_FRAME_PARTS_MAX], *listed[LOKA_FRAME_PARTS_MAX];
    assert(entity->part_count <= LOKA_FRAME_PARTS_MAX);
    for (size_t i = 0; i < entity->part_count; i++) {
        parts[i] = (Loka__V1__Part)LOKA__V1__PART__INIT;
        parts[i].component = text_of(entity->parts[i].component);
        parts[i].attributes = bytes_of(entity->parts[i].attributes);
        listed[i] = &parts[i];
    }

    Loka__V1__Body body;
    Loka__V1__Entity message = LOKA__V1__ENTITY__INIT;
    message.id = entity->id;
    message.name = text_of(entity->name);
    message.placement = entity->placement;
    message.n_parts = entity->part_count;
    message.parts = listed;
    if (entity->body) {
        body = body_message(entity->body);
        message.body = &body;
    }

    Loka__V1__Frame frame = LOKA__V1__FRAME__INIT;
    frame.n_entities = 1;
    frame.entities = (Loka__V1__Entity *[]){ &message };
    loka_protobuf_append(out, &frame.base);
}

void loka_frame_put_removal(loka_buffer_t *out, uint64_t id, uint64_t placement)
{
    Loka__V1__Removal message = LOKA__V1__REMOVAL__INIT;
    message.id = id;
    message.placement = placement;

    Loka__V1__Frame frame = LOKA__V1__FRAME__INIT;
    frame.n_removed = 1;
    frame.removed = (Loka__V1__Removal *[]){ &message };
    loka_protobuf_append(out, &frame.base);
}

void loka_frame_put_event(loka_buffer_t *out, const loka_frame_event_t *event)
{
    Loka__V1__StreamEvent message = LOKA__V1__STREAM_EVENT__INIT;
    message.source = text_of(event->source);
    message.event = text_of(event->event);
    message.value = bytes_of(event->value);
    message.time = event->time_s;
    message.sequence = event->sequence;

    Loka__V1__Frame frame = LOKA__V1__FRAME__INIT;
    frame.n_events = 1;
    frame.events = (Loka__V1__StreamEvent *[]){ &message };
    loka_protobuf_append(out, &frame.base);
}

static void add_row(struct loka_pose_column *column, uint64_t id, const void *pose, size_t size)
{
    LOKA_PUSH(column->steps, (int64_t)(id - column->last_id));
    column->last_id = id;
    loka_buffer_append(&column->poses, pose, size);
}

void loka_frame_add_pose(loka_frame_writer_t *writer, uint64_t id, const loka_pose_t *pose,
                         bool is_moving)
{
    uint8_t packed[LOKA_PACKED_POSE_SIZE];
    if (is_moving && loka_pose_pack(pose, packed))
        add_row(&writer->moving, id, packed, sizeof packed);
    else
        add_row(&writer->resting, id, pose, sizeof *pose);
}

bool loka_frame_is_empty(const loka_frame_writer_t *writer)
{
    return !writer->pieces.size && !writer->moving.steps.count && !writer->resting.steps.count;
}

static void empty(struct loka_pose_column *column)
{
    column->steps.count = column->poses.size = column->last_id = 0;
}

void loka_frame_finish(loka_frame_writer_t *writer, const loka_frame_header_t *header,
                       loka_buffer_t *out)
{
    Loka__V1__MovingPoses moving = LOKA__V1__MOVING_POSES__INIT;
    moving.n_ids = writer->moving.steps.count;
    moving.ids = writer->moving.steps.items;
    moving.packed = bytes_of(loka_buffer_slice(&writer->moving.poses));

    Loka__V1__RestingPoses resting = LOKA__V1__RESTING_POSES__INIT;
    resting.n_ids = writer->resting.steps.count;
    resting.ids = writer->resting.steps.items;
    resting.n_poses = resting.n_ids * POSE_NUMBERS;
    resting.poses = (void *)writer->resting.poses.data;

    Loka__V1__Frame frame = LOKA__V1__FRAME__INIT;
    frame.environment = text_of(header->environment);
    frame.time = header->time_s;
    frame.moving = moving.n_ids ? &moving : NULL;
    frame.resting = resting.n_ids ? &resting : NULL;
    frame.node = header->node;
    frame.sequence = header->sequence;
    frame.horizon = header->horizon;
    frame.departure = header->departure;
    frame.reset = header->reset;
    frame.ready = header->ready;
    loka_protobuf_append(out, &frame.base);
    loka_buffer_append(out, writer->pieces.data, writer->pieces.size);

    writer->pieces.size = 0;
    empty(&writer->moving);
    empty(&writer->resting);
}

void loka_frame_writer_free(loka_frame_writer_t *writer)
{
    loka_buffer_free(&writer->pieces);
    loka_buffer_free(&writer->moving.poses);
    loka_buffer_free(&writer->resting.poses);
    free(writer->moving.steps.items);
    free(writer->resting.steps.items);
    *writer = (loka_frame_writer_t){ 0 };
}
