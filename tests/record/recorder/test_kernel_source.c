/* Changing a kernel channel while it runs. Only this test's own children are traced. */
#include "record/kernel/machine.h"
#include "record/recorder/recorder.h"
#include "support/unit.h"

#include <linux/capability.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define CALLS 10
#define SIGNALS 3

struct rig {
	struct session_config *session;
	struct recorder *recorder;
	struct channel *channel;
	char folder[32];
	pid_t child;
	int to_child, from_child;
};

static void ignore(int signal)
{
	(void)signal;
}

static void serve(int requests, int replies)
{
	signal(SIGUSR1, ignore);
	for (char byte; read(requests, &byte, 1) == 1;) {
		for (int i = 0; i < CALLS; i++)
			syscall(SYS_getppid);
		for (int i = 0; i < SIGNALS; i++)
			raise(SIGUSR1);
		if (write(replies, &byte, 1) != 1)
			break;
	}
	_exit(0);
}

static int set_up(void **state)
{
	struct rig *rig = *state = NEW(struct rig);
	int requests[2], replies[2];
	assert_int_equal(pipe(requests) | pipe(replies), 0);
	rig->child = fork();
	if (rig->child == 0) {
		close(requests[1]);
		serve(requests[0], replies[1]);
	}
	close(requests[0]);
	close(replies[1]);
	rig->to_child = requests[1];
	rig->from_child = replies[0];

	rig->session = session_config_new("test");
	rig->session->path = mkdtemp(strcpy(rig->folder, "/tmp/tracelight-test-XXXXXX"));
	rig->session->scope = SCOPE_PROCESS;
	rig->session->pid = rig->child;
	rig->channel = session_add_channel(rig->session, DOMAIN_KERNEL, DEFAULT_CHANNEL);
	rig->channel->subbuf_count = 2;
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;
	if (rig->recorder) {
		recorder_discard(rig->recorder);
		recorder_close(rig->recorder);
	}
	rmdir(rig->folder);
	close(rig->to_child);
	close(rig->from_child);
	waitpid(rig->child, NULL, 0);
	session_config_free(rig->session);
	free(rig);
	return 0;
}

static struct rig *open_rig(void **state)
{
	struct rig *rig = *state;
	if (!has_capability(CAP_SYS_ADMIN)) {
		assert_false(getenv("CI") && geteuid() == 0);
		print_message("needs CAP_SYS_ADMIN\n");
		skip();
	}
	assert_ok(recorder_open(rig->session, &rig->recorder));
	return rig;
}

static void add_rule(struct channel *channel, enum rule_kind kind, const char *pattern)
{
	vector_push(&channel->rules,
		    (struct rule){ .kind = kind, .is_enabled = true, .pattern = pattern });
}

static void make_child_work(const struct rig *rig)
{
	char byte = 1;
	assert_int_equal(write(rig->to_child, &byte, 1), 1);
	assert_int_equal(read(rig->from_child, &byte, 1), 1);
}

static uint64_t events_so_far(struct rig *rig, const struct channel *channel)
{
	assert_ok(recorder_stop(rig->recorder));
	return recorder_totals(rig->recorder, channel).events;
}

/* Applies the config's changes while tracing, and returns how many events a round then gives. */
static uint64_t events_of_a_round(struct rig *rig, void (*change)(struct rig *rig))
{
	// Each start adds a state dump, whose size the first of these two measures.
	uint64_t before = events_so_far(rig, rig->channel);
	assert_ok(recorder_start(rig->recorder));
	uint64_t dump = events_so_far(rig, rig->channel) - before;
	assert_ok(recorder_start(rig->recorder));
	change(rig);
	assert_ok(recorder_update(rig->recorder));
	make_child_work(rig);
	return events_so_far(rig, rig->channel) - before - 2 * dump;
}

static void add_call(struct rig *rig)
{
	add_rule(rig->channel, RULE_SYSCALL, "getppid");
}

static void add_tracepoint(struct rig *rig)
{
	add_rule(rig->channel, RULE_TRACEPOINT, "signal_deliver");
}

static void flip_call(struct rig *rig)
{
	rig->channel->rules.items[0].is_enabled ^= true;
}

static void flip_tracepoint(struct rig *rig)
{
	rig->channel->rules.items[1].is_enabled ^= true;
}

static void filter_tracepoint(struct rig *rig)
{
	rig->channel->rules.items[1].filter = "sig == 9";
}

static void test_rules_come_and_go(void **state)
{
	struct rig *rig = open_rig(state);
	assert_int_equal(events_of_a_round(rig, add_call), 2 * CALLS);
	assert_int_equal(events_of_a_round(rig, add_tracepoint), 2 * CALLS + SIGNALS);
	assert_int_equal(events_of_a_round(rig, flip_call), SIGNALS);
	assert_int_equal(events_of_a_round(rig, flip_tracepoint), 0);
	assert_int_equal(events_of_a_round(rig, flip_tracepoint), SIGNALS);
	assert_int_equal(events_of_a_round(rig, filter_tracepoint), 0);
	assert_int_equal(events_of_a_round(rig, add_tracepoint), SIGNALS);

	uint64_t before = events_so_far(rig, NULL);
	make_child_work(rig);
	assert_int_equal(events_so_far(rig, NULL), before);
}

static void track(struct rig *rig, enum tracked_id kind, uint32_t id)
{
	struct tracker *tracker = &rig->session->trackers[DOMAIN_KERNEL][kind];
	tracker->is_limited = true;
	tracker->ids.count = 0;
	vector_push(&tracker->ids, id);
}

static void track_child(struct rig *rig)
{
	track(rig, TRACKED_VPID, rig->child);
	track(rig, TRACKED_VUID, getuid());
}

static void track_other_process(struct rig *rig)
{
	track(rig, TRACKED_VPID, rig->child + 1);
}

static void track_other_user(struct rig *rig)
{
	track(rig, TRACKED_VUID, getuid() + 1);
}

static void test_trackers(void **state)
{
	struct rig *rig = open_rig(state);
	add_call(rig);
	assert_int_equal(events_of_a_round(rig, track_child), 2 * CALLS);
	assert_int_equal(events_of_a_round(rig, track_other_process), 0);
	assert_int_equal(events_of_a_round(rig, track_child), 2 * CALLS);
	assert_int_equal(events_of_a_round(rig, track_other_user), 0);
}

static void test_two_channels(void **state)
{
	struct rig *rig = open_rig(state);
	struct channel *second = session_add_channel(rig->session, DOMAIN_KERNEL, "second");
	second->subbuf_count = 2;
	add_rule(second, RULE_TRACEPOINT, "signal_deliver");
	add_call(rig);
	add_tracepoint(rig);
	assert_ok(recorder_update(rig->recorder));
	assert_ok(recorder_start(rig->recorder));
	uint64_t dump = events_so_far(rig, second);
	assert_ok(recorder_start(rig->recorder));
	make_child_work(rig);
	assert_int_equal(events_so_far(rig, second), 2 * dump + SIGNALS);
	assert_int_equal(events_so_far(rig, rig->channel), 2 * (dump + CALLS) + SIGNALS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_rules_come_and_go, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_trackers, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_two_channels, set_up, tear_down),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
