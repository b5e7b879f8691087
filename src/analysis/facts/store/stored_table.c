#include "analysis/facts/store/stored_table.h"

#include "analysis/facts/pass.h"
#include "analysis/facts/store/cache_file.h"

#include <errno.h>

#define GET_VECTOR(at, vector)                                                            \
	for (uint64_t left = CACHE_GET(at, uint64_t) / sizeof(*(vector)->items); left--;) \
	vector_push(vector, CACHE_GET(at, __typeof__(*(vector)->items)))

struct stored_table *stored_table_new(const struct fact_schema *schema, int fd, char *contents,
				      struct shared_stacks *stacks)
{
	struct stored_table *table = NEW(struct stored_table);
	const char *at = table->contents = contents;
	table->layout = table_layout_of(schema);
	table->fd = fd;
	table->row_count = CACHE_GET(&at, uint64_t);
	GET_VECTOR(&at, &table->groups);
	GET_VECTOR(&at, &table->blocks);
	GET_VECTOR(&at, &table->record_pages);
	GET_VECTOR(&at, &table->last_records);
	for (uint64_t left = CACHE_GET(&at, uint64_t); left--;)
		vector_push(&table->host_names, cache_get_text(&at));
	for (uint64_t left = CACHE_GET(&at, uint64_t); left--;) {
		struct stored_class class = { .trace_path = cache_get_text(&at) };
		class.stream_class_id = CACHE_GET(&at, uint64_t);
		class.id = CACHE_GET(&at, uint64_t);
		vector_push(&table->classes, class);
	}
	objects_get(&at, stacks, &table->objects);
	table->summary = at;
	return table;
}

void stored_table_free(struct stored_table *table)
{
	close(table->fd);
	free(table->contents);
	vector_fini(&table->groups);
	vector_fini(&table->blocks);
	vector_fini(&table->record_pages);
	vector_fini(&table->last_records);
	vector_fini(&table->host_names);
	vector_fini(&table->classes);
	free(table);
}

void stored_table_find_classes(struct stored_table *table, const struct ctf_reader *reader)
{
	table->has_found_classes = true;
	vector_foreach(stored, &table->classes)
		foreach_declared_class(class, reader)
			if ((*class)->id == stored->id &&
			    (*stream_class_)->id == stored->stream_class_id &&
			    strcmp(ctf_reader_trace(reader, trace_)->path, stored->trace_path) == 0)
				stored->class = *class;
}

int stored_table_read(const struct stored_table *table, uint64_t offset, void *bytes, size_t size)
{
	ssize_t count = size ? pread(table->fd, bytes, size, (off_t)offset) : 0;
	if (likely(count == (ssize_t)size))
		return 0;
	memset(bytes, 0, size);
	return count < 0 ? errno : EIO;
}
