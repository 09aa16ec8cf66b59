/* What a tap concludes from the nodes' frames and the table. */
#include "delivery/tap.h"
#include "protobuf.h"
#include "support/support.h"

static loka_tap_t *tap;
static uint64_t serial;
static const char *gaps = "";
static loka_member_t nodes[] = { { 1, .stream = "one" }, { 2, .stream = "two" } };
static loka_table_t table = { .members = { nodes } };

static void ignore(void *context, const char *name, bool wanted)
{
    (void)context, (void)name, (void)wanted;
}

static void note_gap(void *context, const char *cause)
{
    (void)context;
    gaps = test_format("%s%s;", gaps, cause);
}

static void start(void)
{
    static const loka_network_t network = { .follow = ignore, .subscribe = ignore };
    tap = loka_tap_new(&(loka_tap_options_t){ &network, .on_gap = note_gap });
    serial = loka_tap_add(tap, &(loka_filter_t){ false });
}

static void stop(void)
{
    loka_tap_destroy(&tap);
}

TestSuite(tap, .init = start, .fini = stop);

static void run_with_nodes(size_t count)
{
    table.members.count = count;
    loka_tap_run(tap, &table, 0);
}

static void confirm(uint32_t node, uint64_t sequence, uint64_t filter, bool has_run)
{
    Loka__V1__TapState state = LOKA__V1__TAP_STATE__INIT;
    state.n_serials = 1;
    state.serials = &filter;
    state.has_run = has_run;
    Loka__V1__TapFrame frame = LOKA__V1__TAP_FRAME__INIT;
    frame.node = node;
    frame.sequence = sequence;
    frame.state = &state;
    loka_buffer_t bytes = { 0 };
    loka_protobuf_append(&bytes, &frame.base);
    loka_tap_take_frame(tap, loka_buffer_slice(&bytes));
    loka_buffer_free(&bytes);
}

Test(tap, a_filter_is_certain_only_when_every_node_has_confirmed_it)
{
    cr_assert(not(loka_tap_is_certain(tap, serial)));
    run_with_nodes(2);
    confirm(1, 5, serial, true);
    confirm(2, 9, serial + 1, true);
    cr_assert(not(loka_tap_is_certain(tap, serial)));
    confirm(2, 10, serial, true);
    cr_assert(loka_tap_is_certain(tap, serial));
    cr_assert(eq(str, (char *)gaps, ""));
}

Test(tap, a_missing_frame_is_a_gap)
{
    run_with_nodes(1);
    confirm(1, 5, serial, true);
    confirm(1, 7, serial, true);
    cr_assert(eq(str, (char *)gaps, "node-1 sent events that did not arrive;"));
}

Test(tap, a_new_node_is_a_gap_if_it_has_been_at_work)
{
    run_with_nodes(1);
    run_with_nodes(2);
    confirm(2, 1, serial, true);
    confirm(2, 2, serial, true);
    cr_assert(eq(str, (char *)gaps, "node-2 was at work before it could be watched;"));
}

Test(tap, a_new_node_is_no_gap_if_it_is_reached_first)
{
    run_with_nodes(1);
    run_with_nodes(2);
    confirm(2, 1, serial, false);
    confirm(2, 2, serial, true);
    cr_assert(eq(str, (char *)gaps, ""));
}
