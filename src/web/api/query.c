/* SQL from the page. It runs confined, and ends when nobody waits for it. */
#include "analysis/sql/database.h"
#include "print/reports/summary_output.h"
#include "web/routes.h"

#include <poll.h>

#define MOST_ROWS 10000
#define MOST_BYTES (16 << 20)
#define EXACT_IN_JAVASCRIPT (1LL << 53)
#define COLUMNS_COMMAND ".columns "

/* Of several statements, the last one's rows are kept. */
struct answer {
	struct receiver receiver;
	struct request *request;
	string_vector columns, notes;
	struct text rows;
	struct sink sink;
	size_t row_count;
	bool is_cut;
};

static void answer_fini(struct answer *answer)
{
	vector_fini(&answer->columns);
	vector_fini(&answer->notes);
	text_fini(&answer->rows);
	sink_fini(&answer->sink);
}

static void begin_rows(struct receiver *receiver, const char *const *names, size_t count)
{
	struct answer *answer = (struct answer *)receiver;
	answer->columns.count = answer->rows.length = answer->row_count = 0;
	answer->is_cut = false;
	for (size_t i = 0; i < count; i++)
		vector_push(&answer->columns, arena_strdup(answer->request->arena, names[i]));
	sink_put(&answer->sink, "[");
}

static bool add_row(struct receiver *receiver, const struct cell *cells)
{
	struct answer *answer = (struct answer *)receiver;
	struct sink *sink = &answer->sink;
	answer->is_cut = answer->row_count == MOST_ROWS || answer->rows.length > MOST_BYTES;
	if (answer->is_cut)
		return false;
	sink_put(sink, answer->row_count++ ? ",[" : "[");
	for (size_t i = 0; i < answer->columns.count; i++) {
		bool is_large =
			cells[i].type == CELL_INTEGER && (cells[i].integer > EXACT_IN_JAVASCRIPT ||
							  cells[i].integer < -EXACT_IN_JAVASCRIPT);
		sink_put(sink, i ? "," : "");
		sink_put(sink, is_large ? "{\"integer\":\"" : "");
		cell_put_json(sink, cells[i]);
		sink_put(sink, is_large ? "\"}" : "");
	}
	sink_put(sink, "]");
	return true;
}

static void end_rows(struct receiver *receiver)
{
	struct answer *answer = (struct answer *)receiver;
	sink_put(&answer->sink, "]");
	sink_flush(&answer->sink);
}

static void add_note(void *context, const char *message)
{
	struct answer *answer = context;
	vector_push(&answer->notes, arena_strdup(answer->request->arena, message));
}

static bool is_awaited(void *context, double progress)
{
	(void)progress;
	struct pollfd client = { request_socket(((struct answer *)context)->request), POLLRDHUP,
				 0 };
	return poll(&client, 1, 0) <= 0;
}

static struct error *run(struct database *database, const char *query, struct answer *answer)
{
	if (strcmp(query, ".tables") == 0) {
		database_list_tables(database, &answer->receiver);
		return NULL;
	}
	if (strncmp(query, COLUMNS_COMMAND, strlen(COLUMNS_COMMAND)) == 0)
		return database_list_columns(database, query + strlen(COLUMNS_COMMAND),
					     &answer->receiver);
	TRY(database_run(database, query, &answer->receiver));
	AUTO_FREE char *loss = loss_totals_text(database_loss(database));
	if (loss)
		add_note(answer,
			 arena_printf(answer->request->arena,
				      "Events were lost, so the answer lacks them (%s).", loss));
	return NULL;
}

struct error *post_query(struct request *request)
{
	AUTO(json_object_put) json_object *body = NULL;
	TRY(request_body(request, &body));
	TRY(shape_check(body, "query:t!"));
	__attribute__((cleanup(answer_fini))) struct answer answer = {
		.receiver = { begin_rows, add_row, end_rows },
		.request = request,
		.sink = sink_into(&answer.rows),
	};
	AUTO_VECTOR span_rule_vector rules = { 0 };
	vector_foreach(text, &request->timeline->span_rules) {
		struct span_rule rule;
		TRY(span_rule_parse(request->arena, *text, &rule));
		vector_push(&rules, rule);
	}
	const struct pass_options options = { .paths = &request->timeline->path,
					      .path_count = 1,
					      .rules = &rules,
					      .warn = add_note,
					      .proceed = is_awaited,
					      .context = &answer };
	AUTO(database_close) struct database *database = NULL;
	TRY(database_open(&options, true, &database));
	TRY(run(database, member_text(body, "query"), &answer));
	if (!answer.columns.count)
		return error_new(ERROR_USAGE, "the query is empty");
	out_texts(request->out, "columns", &answer.columns);
	out_raw(request->out, "rows", answer.rows.bytes, answer.rows.length);
	out_flag(request->out, "cut", answer.is_cut);
	out_texts(request->out, "notes", &answer.notes);
	return NULL;
}
