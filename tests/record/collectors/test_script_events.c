/* A printf() in a packet's record format hands its values to the event without becoming text. */
#include "record/collectors/script_events.h"
#include "record/dlang/program.h"
#include "record/dlang/script.h"
#include "support/unit.h"

struct fake_host {
	struct collector_host host;
	size_t event_count;
	struct collected_value values[DTRACELET_FIELD_LIMIT];
};

static uint32_t declare(struct collector_host *host, const struct schema_event *event)
{
	(void)event;
	return host->instrument->packet_count;
}

static void emit(struct collector_host *host, uint32_t class_index,
		 const struct collected_origin *origin, const struct collected_value *values)
{
	struct fake_host *fake = (struct fake_host *)host;
	(void)origin;
	assert_int_equal(class_index, 0);
	memcpy(fake->values, values, host->instrument->packets->field_count * sizeof(*values));
	fake->event_count++;
}

/* The format keeps its text, but would be rendered as nothing, so only typed values can arrive. */
static void check_printf(const struct dtracelet *instrument, const struct action *action)
{
	struct format blank = { .text = action->format.text,
				.conversions = &(struct conversion){ .before = "" } };
	struct value values[DTRACELET_FIELD_LIMIT];
	for (uint32_t i = 0; i < action->slot_count; i++)
		values[i] = action->slots[i].type->kind == TYPE_STRING
				    ? (struct value){ .kind = VALUE_STRING, .text = "a \"b\"\n" }
				    : (struct value){ .kind = VALUE_INTEGER, .number = 100 + i };
	struct output output = { .kind = OUTPUT_PRINTF,
				 .format = &blank,
				 .values = values,
				 .value_count = action->slot_count };
	struct fake_host fake = {
		.host = { .instrument = instrument, .declare = declare, .emit = emit }
	};
	struct script_events *events = script_events_new(&fake.host, NULL);
	script_events_add(events, &(struct firing){ .outputs = &output, .output_count = 1 });
	script_events_free(events);

	if (fake.event_count != 1)
		fail_msg("%s prints text with %s", instrument->id, blank.text);
	for (uint32_t i = 0; i < action->slot_count; i++) {
		if (values[i].kind == VALUE_STRING)
			assert_ptr_equal(fake.values[i].text, values[i].text);
		else
			assert_int_equal(fake.values[i].number, values[i].number);
	}
}

static size_t check_script_of(const struct dtracelet *instrument)
{
	const char *arguments[] = { instrument->id, "1" };
	struct script_source source = { .name = instrument->path, .text = instrument->script };
	struct script_request request = { .sources = &source,
					  .source_count = 1,
					  .arguments = { .items = arguments, .count = 2 } };
	AUTO(script_free) struct script *script = NULL;
	assert_ok(script_compile(&request, &script));
	size_t printf_count = 0;
	vector_foreach(clause, &script->clauses) {
		vector_foreach(action, &(*clause)->actions) {
			if ((*action)->kind != ACTION_PRINTF)
				continue;
			check_printf(instrument, *action);
			printf_count++;
		}
	}
	return printf_count;
}

static void test_built_in_instruments_give_typed_records(void **state)
{
	(void)state;
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector paths = { 0 };
	dtracelet_files_in(arena, "../instruments", &paths);
	vector_push(&paths, "../instruments/new.xml.in");
	size_t script_count = 0;
	vector_foreach(path, &paths) {
		struct dtracelet *instrument;
		assert_ok(dtracelet_load(arena, *path, &instrument));
		if (!instrument->script)
			continue;
		assert_true(check_script_of(instrument) > 0);
		script_count++;
	}
	assert_true(script_count >= 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_built_in_instruments_give_typed_records),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
