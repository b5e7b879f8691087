/*
 * The schema declares each kind of fact once, as columns over the members of its structure. The
 * store keeps the members that are listed, and SQL, Parquet and the fleet show the columns that
 * have a name.
 */
#pragma once

#include "analysis/model/model.h"
#include "trace/gaps.h"

/** What a member holds, and what its column shows of it. */
enum fact_type {
	TYPE_NUMBER,  /* a signed integer of any size, or a bool */
	TYPE_ID,      /* the same, and null if it is NO_ID */
	TYPE_LABEL,   /* the same, shown as its entry in `labels` */
	TYPE_ERROR,   /* a system call's result, shown as the name of its error */
	TYPE_TASK_ID, /* a struct task_id */
	TYPE_BEGIN,   /* the fact's time, or its beginning: nanoseconds since 1970 */
	TYPE_END,     /* its end, shown as its duration in nanoseconds */

	TYPE_TEXT,   /* a string that is valid only with the fact */
	TYPE_BLOB,   /* a struct blob; it is never shown */
	TYPE_FIELDS, /* a struct kept_event, shown as JSON */

	/* These point to what lasts as long as the model. */
	TYPE_NAME,	/* a string */
	TYPE_KIND,	/* a struct span_kind */
	TYPE_LOCK_NAME, /* a struct lock_name */
	TYPE_STACK,	/* a struct stack, shown as its id */
	TYPE_PATH,	/* the same, shown as its functions */

	/* These are all of a struct thread. */
	TYPE_HOST,
	TYPE_PID,
	TYPE_TID,
	TYPE_THREAD,

	/* These are of a struct waker. */
	TYPE_WAKER,
	TYPE_WAKER_TID,
};

struct member {
	uint8_t offset, size; /* a size of 0 means none */
};

#define MEMBER(type, name)                                                    \
	{                                                                     \
		offsetof(struct type, name), sizeof(((struct type *)0)->name) \
	}

/** Some members of a fact: a bit for each four bytes, in which one or more begin. */
typedef uint64_t member_mask;

#define MEMBER_BIT(type, name) ((member_mask)1 << offsetof(struct type, name) / 4)
#define ALL_MEMBERS (~(member_mask)0)

static inline member_mask member_bit(struct member member)
{
	return (member_mask)(member.size != 0) << member.offset / 4;
}

static ALWAYS_INLINE int64_t fact_number(const void *fact, struct member member)
{
	const void *at = (const char *)fact + member.offset;
	int64_t wide;
	if (member.size < sizeof(wide))
		return member.size == 1 ? *(const int8_t *)at : *(const int32_t *)at;
	memcpy(&wide, at, sizeof(wide));
	return wide;
}

static ALWAYS_INLINE const void *fact_pointer(const void *fact, struct member member)
{
	const void *pointer;
	memcpy(&pointer, (const char *)fact + member.offset, sizeof(pointer));
	return pointer;
}

struct fact_column {
	const char *name; /* NULL if the member is only stored */
	enum fact_type type;
	struct member member;
	struct member null_if, null_unless; /* numbers, tested against 0 */
	const char *const *labels;
};

static inline member_mask column_members(const struct fact_column *column)
{
	return member_bit(column->member) | member_bit(column->null_if) |
	       member_bit(column->null_unless);
}

struct fact_schema {
	const char *name;
	size_t size;
	/* Those with a name come first. With no TYPE_BEGIN, a fact is in every range of time. */
	const struct fact_column *columns;
	size_t column_count;
};

extern const struct fact_schema fact_schemas[FACT_KIND_COUNT];

/** The facts of one kind, or some of them, as users query them. */
struct fact_table {
	const char *name;
	enum fact_kind kind;
	enum topic topic;
	bool (*has_row)(const void *fact); /* NULL if it has all */
	member_mask tested;		   /* what that reads */
	/* Its rows point to what later events fill in, so they can be read only from the store. */
	bool is_completed_late;
	/* Likewise, and its threads are shown as they were known at their ends: final_threads.h. */
	bool has_final_threads;
	/* An event of this name had its table before there was this one, and so keeps it. */
	bool yields_name;
};

/** The kinds that must be stored before a table can be read; none, if a pass can give its rows. */
static inline fact_set fact_table_needs(const struct fact_table *table)
{
	return table->has_final_threads	  ? FACT_BIT(table->kind) | FACT_BIT(FACT_THREAD)
	       : table->is_completed_late ? FACT_BIT(table->kind)
					  : 0;
}

/** Ends with one that has no name. */
extern const struct fact_table fact_tables[];
