/* The route for SQL. A query runs confined, and is stopped when its client has gone. */
#include "analysis/reports/summary.h"
#include "analysis/sql/database.h"
#include "base/format/number.h"
#include "web/routes.h"

#define MOST_ROWS 10000
#define MOST_BYTES (16 << 20)
#define EXACT_IN_JAVASCRIPT (1LL << 53)
#define COLUMNS_COMMAND ".columns "

/* Of several statements, the last one's rows are kept. */
struct answer {
	struct receiver receiver;
	struct request *request;
	string_vector columns;
	struct text rows;
	struct sink sink; /* into `rows` */
	struct json_writer json;
	size_t row_count;
	bool is_cut;
};

static void answer_fini(struct answer *answer)
{
	vector_fini(&answer->columns);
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
	answer->json = (struct json_writer){ .sink = &answer->sink };
	json_begin_array(&answer->json, NULL);
}

/* An integer that a browser's double would round goes as its digits. */
static void put_cell(struct json_writer *json, struct cell cell)
{
	if (cell.type != CELL_INTEGER ||
	    (cell.integer <= EXACT_IN_JAVASCRIPT && cell.integer >= -EXACT_IN_JAVASCRIPT))
		return json_put_cell(json, NULL, cell);
	char digits[40];
	json_begin_object(json, NULL);
	json_put_text(json, "integer", digits, put_signed(digits, cell.integer) - digits);
	json_end_object(json);
}

static bool add_row(struct receiver *receiver, const struct cell *cells)
{
	struct answer *answer = (struct answer *)receiver;
	answer->is_cut = answer->row_count == MOST_ROWS || answer->rows.length > MOST_BYTES;
	if (answer->is_cut)
		return false;
	answer->row_count++;
	json_begin_array(&answer->json, NULL);
	for (size_t i = 0; i < answer->columns.count; i++)
		put_cell(&answer->json, cells[i]);
	json_end_array(&answer->json);
	return true;
}

static void end_rows(struct receiver *receiver)
{
	struct answer *answer = (struct answer *)receiver;
	json_end_array(&answer->json);
	sink_flush(&answer->sink);
}

static struct error *run(struct database *database, const char *query, struct answer *answer)
{
	if (strcmp(query, ".tables") == 0) {
		database_list_tables(database, &answer->receiver);
		return NULL;
	}
	if (starts_with(query, COLUMNS_COMMAND))
		return database_list_columns(database, query + strlen(COLUMNS_COMMAND),
					     &answer->receiver);
	TRY(database_run(database, query, &answer->receiver));
	AUTO_FREE char *loss = loss_totals_text(database_loss(database));
	if (loss)
		request_note(answer->request, "Events were lost, so the answer lacks them (%s).",
			     loss);
	return NULL;
}

struct error *post_query(struct request *request)
{
	AUTO(json_object_put) json_object *body = NULL;
	TRY(request_body(request, "query:t!", &body));
	AUTO_FINI(answer) answer = {
		.receiver = { begin_rows, add_row, end_rows },
		.request = request,
		.sink = sink_into(&answer.rows),
	};
	struct trace_set_options options = request_traces(request, request->timeline);
	AUTO(database_close) struct database *database = NULL;
	TRY(database_open(&options, true, &database));
	TRY(run(database, member_text(body, "query"), &answer));
	if (!answer.columns.count)
		return error_new(ERROR_USAGE, "the query is empty");
	json_put_strings(request->json, "columns", &answer.columns);
	json_put_raw(request->json, "rows", answer.rows.bytes, answer.rows.length);
	json_put_bool(request->json, "cut", answer.is_cut);
	json_put_strings(request->json, "notes", &request->notes);
	return NULL;
}
