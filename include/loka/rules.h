/* What the C that a .rules file becomes has in common. Authors need none of it: see docs/rules.md.
 * It uses the public API alone, and is compiled into each such component. */
#ifndef LOKA_RULES_H
#define LOKA_RULES_H

#include <loka/component.h>

#include <float.h>

/* A C variable, or a member of one. A `char` is text of size 1. */
typedef struct loka_rules_field {
    const char *name, *label; /* The label is for messages. */
    loka_type_t type;
    size_t size;
    const struct loka_rules_field *members; /* Of a map; they end at one with no name. */
    size_t offset;
} loka_rules_field_t;

static inline loka_value_t loka_rules_value(loka_turn_t *turn, const loka_rules_field_t *field,
                                            const void *variable)
{
    if (field->type == LOKA_BOOL)
        return loka_bool(*(const bool *)variable);
    if (field->type == LOKA_INT)
        return loka_int(field->size == 4 ? *(const int32_t *)variable : *(const int64_t *)variable);
    if (field->type == LOKA_FLOAT)
        return loka_float(field->size == 4 ? *(const float *)variable : *(const double *)variable);
    if (field->type == LOKA_TEXT && field->size == 1)
        return loka_text(memcpy(loka_allocate(turn, 2), variable, 1));
    if (field->type == LOKA_TEXT)
        return loka_text(*(const char *const *)variable ? *(const char *const *)variable : "");
    if (field->type != LOKA_MAP)
        return (loka_value_t){ field->type, .bytes = memcpy(loka_allocate(turn, field->size),
                                                            variable, field->size) };
    size_t count = 0;
    while (field->members[count].name)
        count++;
    loka_entry_t *entries = loka_allocate(turn, count * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        const loka_rules_field_t *member = &field->members[i];
        entries[i].key = member->name;
        entries[i].value = loka_rules_value(turn, member, (const char *)variable + member->offset);
    }
    return loka_map(entries, count);
}

/* What the value should have been, or NULL once the variable has it. */
static inline const char *loka_rules_assign(const loka_rules_field_t *field, loka_value_t value,
                                            void *variable)
{
    double number = loka_value_number(value, 0);
    bool is_number = value.type == LOKA_INT || value.type == LOKA_FLOAT;
    switch (field->type) {
    case LOKA_BOOL:
        *(bool *)variable = loka_value_is_true(value);
        return value.type == LOKA_BOOL ? NULL : "true or false";
    case LOKA_INT:
        if (value.type == LOKA_FLOAT && __builtin_fabs(number) <= 0x1p53 &&
            number == (double)(int64_t)number)
            value = loka_int((int64_t)number);
        if (value.type != LOKA_INT)
            return "a whole number";
        if (field->size == 8)
            *(int64_t *)variable = value.integer;
        else if ((*(int32_t *)variable = (int32_t)value.integer) != value.integer)
            return "a whole number that fits 32 bits";
        return NULL;
    case LOKA_FLOAT:
        if (field->size == 8)
            *(double *)variable = number;
        else if (__builtin_fabs(number) <= FLT_MAX)
            *(float *)variable = (float)number;
        else
            return "a number that fits a float";
        return is_number ? NULL : "a number";
    case LOKA_TEXT:
        if (field->size == 1) {
            *(char *)variable = *loka_value_text(value, "");
            return value.type == LOKA_TEXT && value.count <= 1 ? NULL : "one ASCII character";
        }
        *(const char **)variable = loka_value_text(value, "");
        return value.type == LOKA_TEXT ? NULL : "text";
    case LOKA_VEC3:
        return loka_value_vec3(value, variable) ? NULL : "a list of 3 numbers";
    case LOKA_QUAT:
        return loka_value_quat(value, variable) ? NULL : "a list of 4 numbers";
    case LOKA_POSE:
        return loka_value_pose(value, variable) ? NULL : "a map with a position and a rotation";
    case LOKA_MAP:
        return value.type == LOKA_MAP ? NULL : "a map";
    default:
        return NULL;
    }
}

/* False, with the turn failed, when the value does not fit. State may lack members, which keep
 * their defaults, so that its type can grow. */
static inline bool loka_rules_read(loka_turn_t *turn, const loka_rules_field_t *field,
                                   loka_value_t value, void *variable, bool is_state)
{
    if (is_state && value.type == LOKA_VOID)
        return true;
    const char *wanted = loka_rules_assign(field, value, variable);
    if (wanted) {
        loka_fail(turn, LOKA_BAD_ARGUMENT, "%s must be %s", field->label, wanted);
        return false;
    }
    for (const loka_rules_field_t *member = field->members; member && member->name; member++)
        if (!loka_rules_read(turn, member, loka_value_get(value, member->name),
                             (char *)variable + member->offset, is_state))
            return false;
    return true;
}

/* ---- Rules with several inputs ----
 *
 * What has arrived is one attribute, a map from RULE.INPUT to the latest value. Its `code` says
 * which version of the file that was for, as an entity may be in storage while the code changes. */

typedef struct {
    const char *key;
    const loka_rules_field_t *field;
    void *variable;
    bool has_default;
} loka_rules_input_t;

typedef struct {
    loka_value_t *memory;
    const char *code;
    bool is_conjunction;
    const loka_rules_input_t *inputs;
    size_t count;
} loka_rules_condition_t;

/* Void takes the key out. */
static inline void loka_rules_keep(loka_turn_t *turn, const loka_rules_condition_t *condition,
                                   const char *key, loka_value_t value)
{
    loka_value_t old = *condition->memory;
    loka_entry_t *entries = loka_allocate(turn, (old.count + 2) * sizeof *entries);
    size_t count = 0;
    entries[count++] = (loka_entry_t){ "code", loka_text(condition->code) };
    for (size_t i = 0; old.type == LOKA_MAP && i < old.count; i++)
        if (strcmp(old.entries[i].key, "code") != 0 && strcmp(old.entries[i].key, key) != 0)
            entries[count++] = old.entries[i];
    if (value.type != LOKA_VOID)
        entries[count++] = (loka_entry_t){ key, value };
    *condition->memory = count > 1 ? loka_map(entries, count) : loka_void();
}

/* Notes that this turn's event is the input `arrived`. When the rule fires, fills every variable.
 */
static inline bool loka_rules_meet(loka_turn_t *turn, const loka_rules_condition_t *condition,
                                   size_t arrived)
{
    const loka_rules_input_t *news = &condition->inputs[arrived];
    loka_value_t value = loka_argument(turn, 0), *memory = condition->memory;
    if (!loka_rules_read(turn, news->field, value, news->variable, false))
        return false;
    if (strcmp(loka_value_text(loka_value_get(*memory, "code"), ""), condition->code) != 0)
        *memory = loka_void();
    if (news->field->type != LOKA_VOID || condition->is_conjunction)
        loka_rules_keep(turn, condition, news->key,
                        news->field->type == LOKA_VOID ? loka_bool(true) : value);

    for (size_t i = 0; i < condition->count; i++) {
        const loka_rules_input_t *input = &condition->inputs[i];
        value = loka_value_get(*memory, input->key);
        if (value.type == LOKA_VOID
                ? !input->has_default
                : !loka_rules_read(turn, input->field, value, input->variable, false))
            return false;
    }
    for (size_t i = 0; condition->is_conjunction && i < condition->count; i++)
        loka_rules_keep(turn, condition, condition->inputs[i].key, loka_void());
    return true;
}

#endif
