#include "event.h"

#include "base/memory.h"
#include "loka/v1/event.pb-c.h"
#include "protobuf.h"
#include "value/event.h"

static const int64_t exact_max = INT64_C(1) << 53;

/* NULL unless it is a list of numbers that doubles hold exactly. */
static double *numbers_of(loka_value_t list, loka_arena_t *arena)
{
    if (list.type != LOKA_LIST || !list.count)
        return NULL;
    double *numbers = LOKA_ARENA_NEW(arena, double, list.count);
    for (size_t i = 0; i < list.count; i++) {
        loka_value_t item = list.items[i];
        if (item.type != LOKA_FLOAT &&
            (item.type != LOKA_INT || item.integer > exact_max || item.integer < -exact_max))
            return NULL;
        numbers[i] = loka_value_number(item, 0);
    }
    return numbers;
}

static void set_compound(Loka__V1__Event *event, loka_value_t value, loka_arena_t *arena)
{
    double *numbers = numbers_of(value, arena), *pose = LOKA_ARENA_NEW(arena, double, 7);
    if (numbers) {
        event->value_case = LOKA__V1__EVENT__VALUE_NUMBERS;
        event->numbers = LOKA_ARENA_NEW(arena, Loka__V1__Numbers, 1);
        loka__v1__numbers__init(event->numbers);
        event->numbers->n_items = value.count;
        event->numbers->items = numbers;
    } else if (loka_pose_numbers(value, pose)) {
        event->value_case = LOKA__V1__EVENT__VALUE_POSE;
        event->pose = LOKA_ARENA_NEW(arena, Loka__V1__Pose, 1);
        loka__v1__pose__init(event->pose);
        event->pose->n_position = 3;
        event->pose->position = pose;
        event->pose->n_rotation = 4;
        event->pose->rotation = pose + 3;
    } else {
        char *json = loka_value_to_json(value);
        event->value_case = LOKA__V1__EVENT__VALUE_JSON;
        event->json = loka_arena_copy(arena, json, strlen(json));
        free(json);
    }
}

static void set_value(Loka__V1__Event *event, loka_value_t value, loka_arena_t *arena)
{
    switch (value.type) {
    case LOKA_VOID:
        break;
    case LOKA_BOOL:
        event->value_case = LOKA__V1__EVENT__VALUE_BOOLEAN;
        event->boolean = value.boolean;
        break;
    case LOKA_INT:
        event->value_case = LOKA__V1__EVENT__VALUE_INTEGER;
        event->integer = value.integer;
        break;
    case LOKA_FLOAT:
        event->value_case = LOKA__V1__EVENT__VALUE_NUMBER;
        event->number = value.number;
        break;
    case LOKA_TEXT:
        event->value_case = LOKA__V1__EVENT__VALUE_TEXT;
        event->text = (char *)value.text;
        break;
    case LOKA_BYTES:
        event->value_case = LOKA__V1__EVENT__VALUE_DATA;
        event->data = (ProtobufCBinaryData){ value.count, (uint8_t *)value.bytes };
        break;
    default:
        set_compound(event, value, arena);
    }
}

void event_encode(const loka_watched_t *event, loka_arena_t *arena, loka_buffer_t *out)
{
    Loka__V1__Event message = LOKA__V1__EVENT__INIT;
    message.environment = (char *)event->environment;
    message.source = (char *)event->source;
    message.event = (char *)event->event;
    message.time = event->time_s;
    message.sequence = event->sequence;
    set_value(&message, event->value, arena);
    loka_protobuf_append(out, &message.base);
}
