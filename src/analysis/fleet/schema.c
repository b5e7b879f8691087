#include "analysis/fleet/schema.h"

#include "analysis/sql/tables/event_cells.h"

#include <inttypes.h>

#define LOCAL_SUFFIX "_local"

/* The table `loads`. A load adds its row before any data, and replaces it after the last. */
#define LOADS_COLUMNS                                                                  \
	"trace_id UInt64, is_whole UInt8, trace String, host String, begin_ts Int64, " \
	"end_ts Int64, events UInt64, discarded UInt64, discarded_packets UInt64, "    \
	"uncounted_losses UInt64, damaged_places UInt64, warnings String"

struct fleet_table fleet_table(enum fleet_table_index index)
{
	static const char *const names[FLEET_TABLE_COUNT] = {
		[FLEET_EVENTS] = "events",
		[FLEET_SYSCALLS] = "syscalls",
		[FLEET_UNMATCHED_EXITS] = "unmatched_exits",
		[FLEET_SAMPLES] = "samples",
		[FLEET_STACKS] = "stacks",
	};
	struct fleet_table table = { .name = names[index], .column_count = EVENT_THREAD + 1 };
	memcpy(table.columns, event_columns, sizeof(event_columns));
	for (const struct fact_table *facts = fact_tables; facts->name; facts++) {
		if (strcmp(facts->name, table.name) == 0) {
			table.facts = facts;
			table.column_count = fact_table_columns(facts, table.columns);
		}
	}
	return table;
}

bool column_is_nullable(const struct column *column)
{
	return column->type == CELL_INTEGER && strcmp(column->name, "ts") != 0 &&
	       strcmp(column->name, "stack") != 0;
}

static bool has_column(const struct fleet_table *table, const char *name)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (strcmp(table->columns[i].name, name) == 0)
			return true;
	return false;
}

struct creation {
	struct clickhouse *server;
	const char *cluster;	/* as a literal; NULL on a single server */
	const char *on_cluster; /* the clause, or "" */
};

/*
 * Rows are sharded in blocks of about one batch, so that a batch makes a part on only one or two
 * shards. If it were spread over all, the parts that each must merge would grow with the fleet.
 */
#define SHARDING "trace_id + intDiv(seq, 262144)"

/* Rows with one key go to one shard, where merges drop any that two loads at once both sent. */
static struct error *create_table(const struct creation *how, const char *name, const char *columns,
				  const char *layout, const char *sharding)
{
	TRY(clickhouse_execute(how->server,
			       "CREATE TABLE IF NOT EXISTS " FLEET_DATABASE ".%s%s%s (%s)"
			       " ENGINE = ReplacingMergeTree%s",
			       name, how->cluster ? LOCAL_SUFFIX : "", how->on_cluster, columns,
			       layout));
	if (!how->cluster)
		return NULL;
	return clickhouse_execute(how->server,
				  "CREATE TABLE IF NOT EXISTS " FLEET_DATABASE ".%s%s (%s)"
				  " ENGINE = Distributed(%s, " FLEET_DATABASE ", %s" LOCAL_SUFFIX
				  ", %s)",
				  name, how->on_cluster, columns, how->cluster, name, sharding);
}

static struct error *create_data_table(const struct creation *how, struct fleet_table table)
{
	AUTO_TEXT struct text columns = { 0 }, layout = { 0 };
	for (const struct column *column = table.columns;
	     column < table.columns + table.column_count; column++)
		text_printf(&columns, "`%s` %s, ", column->name,
			    column->type == CELL_TEXT	 ? "String"
			    : column_is_nullable(column) ? "Nullable(Int64)"
							 : "Int64");
	text_printf(&columns, "trace String, trace_id UInt64, seq UInt64");
	text_printf(&layout, " %sORDER BY (%strace_id, seq)",
		    has_column(&table, "ts") ? "PARTITION BY intDiv(ts, 86400000000000) " : "",
		    has_column(&table, "name") ? "name, " : "");
	return create_table(how, table.name, columns.bytes, layout.bytes, SHARDING);
}

static struct error *create_all(const struct creation *how)
{
	TRY(clickhouse_execute(how->server, "CREATE DATABASE IF NOT EXISTS " FLEET_DATABASE "%s",
			       how->on_cluster));
	for (enum fleet_table_index i = 0; i < FLEET_TABLE_COUNT; i++)
		TRY(create_data_table(how, fleet_table(i)));
	return create_table(how, "loads", LOADS_COLUMNS, "(is_whole) ORDER BY trace_id",
			    "trace_id");
}

/* The view `layout` is made last, so if any server has it, the cluster has all the tables. */
static struct error *create_layout(const struct creation *how)
{
	return clickhouse_execute(how->server,
				  "CREATE VIEW IF NOT EXISTS " FLEET_DATABASE ".layout%s"
				  " AS SELECT %d AS version, %s AS cluster",
				  how->on_cluster, FLEET_LAYOUT_VERSION, how->cluster ?: "''");
}

struct layout {
	int64_t version; /* 0 if there are no tables */
	struct text cluster;
};

static void layout_fini(struct layout *layout)
{
	text_fini(&layout->cluster);
}

static void take_layout(void *context, const struct cell *row)
{
	struct layout *layout = context;
	layout->version = cell_integer(row[0]);
	text_printf(&layout->cluster, "%s", cell_string(row[1]));
}

static struct error *read_layout(struct clickhouse *server, struct layout *layout)
{
	AUTO(error_free)
	struct error *err =
		clickhouse_select(server, "SELECT version, cluster FROM " FLEET_DATABASE ".layout",
				  NULL, 2, take_layout, layout);
	if (clickhouse_code(server) == CLICKHOUSE_NO_TABLE ||
	    clickhouse_code(server) == CLICKHOUSE_NO_DATABASE)
		return NULL;
	if (err || layout->version == FLEET_LAYOUT_VERSION)
		return TAKE(err);
	return error_new(ERROR_FAILED,
			 "the tables at %s have layout %" PRId64
			 ", and this Tracelight knows only %d",
			 clickhouse_url(server), layout->version, FLEET_LAYOUT_VERSION);
}

struct error *fleet_check_tables(struct clickhouse *server)
{
	AUTO_FINI(layout) layout = { 0 };
	TRY(read_layout(server, &layout));
	return layout.version
		       ? NULL
		       : error_new(
				 ERROR_FAILED,
				 "%s has no traces; to load one:\n"
				 "  tracelight export --to clickhouse --url %s [--cluster NAME] TRACE",
				 clickhouse_url(server), clickhouse_url(server));
}

struct members {
	const char *cluster;
	struct arena *arena;
	string_vector hosts;
	struct text other_clusters;
	bool has_replicas, shares_a_host;
};

static void members_fini(struct members *members)
{
	arena_free(members->arena);
	vector_fini(&members->hosts);
	text_fini(&members->other_clusters);
}

static void take_member(void *context, const struct cell *row)
{
	struct members *members = context;
	const char *cluster = cell_string(row[0]), *host = cell_string(row[1]);
	int64_t shard = cell_integer(row[2]), replica = cell_integer(row[3]);
	if (strcmp(cluster, members->cluster) != 0) {
		if (shard == 1 && replica == 1)
			text_printf(&members->other_clusters, "%s%s",
				    members->other_clusters.length ? ", " : "", cluster);
		return;
	}
	members->has_replicas |= replica > 1;
	members->shares_a_host |= strings_contain(&members->hosts, host);
	vector_push(&members->hosts, arena_strdup(members->arena, host));
}

static struct error *find_members(struct clickhouse *server, struct members *members)
{
	TRY(clickhouse_select(
		server, "SELECT cluster, host_name, shard_num, replica_num FROM system.clusters",
		NULL, 4, take_member, members));
	if (!members->hosts.count)
		return error_new(ERROR_FAILED, "%s has no cluster '%s'; it has %s",
				 clickhouse_url(server), members->cluster,
				 members->other_clusters.bytes ?: "none");
	if (members->has_replicas)
		return error_new(
			ERROR_FAILED,
			"the cluster '%s' has replicas; name one with a single server for each shard",
			members->cluster);
	return NULL;
}

static struct error *create_on_each(struct clickhouse *const *servers, size_t count,
				    const char *cluster)
{
	for (size_t i = 0; i < count; i++)
		TRY(create_all(&(struct creation){ servers[i], cluster, "" }));
	for (size_t i = 0; i < count; i++)
		TRY(create_layout(&(struct creation){ servers[i], cluster, "" }));
	return NULL;
}

/* A cluster lists its hosts but not their HTTP ports, so those are taken to be the first's. */
static struct error *create_on_hosts(const struct clickhouse *first, const struct members *members,
				     const char *cluster)
{
	size_t count = members->hosts.count;
	AUTO_FREE struct clickhouse **servers = xcalloc(count, sizeof(*servers));
	struct error *err =
		members->shares_a_host ? error_new(ERROR_FAILED, "its servers share a host") : NULL;
	for (size_t i = 0; i < count && !err; i++)
		err = clickhouse_open_peer(first, members->hosts.items[i], &servers[i]);
	err = err ?: create_on_each(servers, count, cluster);
	for (size_t i = 0; i < count; i++)
		auto_clickhouse_close(&servers[i]);
	return err ? error_wrap(
			     err,
			     "creating the tables on the cluster '%s', which has no ZooKeeper (for "
			     "servers on different ports, give --url once for each)",
			     members->cluster)
		   : NULL;
}

static void count_row(void *count, const struct cell *row)
{
	(void)row;
	++*(size_t *)count;
}

static struct error *create_on_cluster(struct clickhouse *const *servers, size_t count,
				       const char *cluster)
{
	AUTO_FINI(members) members = { cluster, .arena = arena_new() };
	TRY(find_members(servers[0], &members));
	AUTO_TEXT struct text literal = { 0 }, clause = { 0 };
	clickhouse_quote(&literal, cluster);
	if (count == members.hosts.count)
		return create_on_each(servers, count, literal.bytes);
	if (count > 1)
		return error_new(ERROR_FAILED,
				 "the cluster '%s' has %zu servers, but --url names %zu", cluster,
				 members.hosts.count, count);

	size_t zookeeper_tables = 0;
	TRY(clickhouse_select(
		servers[0],
		"SELECT name FROM system.tables WHERE database = 'system' AND name = 'zookeeper'",
		NULL, 1, count_row, &zookeeper_tables));
	if (!zookeeper_tables)
		return create_on_hosts(servers[0], &members, literal.bytes);
	text_printf(&clause, " ON CLUSTER %s", literal.bytes);
	const struct creation how = { servers[0], literal.bytes, clause.bytes };
	return create_all(&how) ?: create_layout(&how);
}

struct error *fleet_create_tables(struct clickhouse *const *servers, size_t count,
				  const char *cluster)
{
	AUTO_FINI(layout) layout = { 0 };
	TRY(read_layout(servers[0], &layout));
	if (!layout.version)
		return cluster ? create_on_cluster(servers, count, cluster)
			       : create_on_each(servers, 1, NULL);
	if (!cluster || strcmp(cluster, layout.cluster.bytes) == 0)
		return NULL;
	return error_new(ERROR_FAILED, "the tables at %s were made for %s%s, and not for '%s'",
			 clickhouse_url(servers[0]),
			 layout.cluster.length ? "the cluster " : "that server alone",
			 layout.cluster.bytes, cluster);
}
