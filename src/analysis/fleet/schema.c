#include "analysis/fleet/schema.h"

#include <inttypes.h>

/* The tables of the ledger. */
#define LOADS_COLUMNS                                                                  \
	"trace_id UInt64, is_whole UInt8, trace String, host String, begin_ts Int64, " \
	"end_ts Int64, events UInt64, discarded UInt64, discarded_packets UInt64, "    \
	"uncounted_losses UInt64, damaged_places UInt64, warnings String"

#define LOADED_TABLES_COLUMNS                                                                \
	"trace_id UInt64, revision UInt64, begun_by_release UInt8, `tables` Array(String), " \
	"span_rules String"

/* The first release's tables. Its loader sends their columns by position. */
static const struct {
	const char *name;
	size_t column_count;
} released[] = {
	{ "events", 8 },  { "syscalls", 12 }, { "unmatched_exits", 12 },
	{ "samples", 8 }, { "stacks", 9 },
};

static struct fleet_table describe(const struct sql_table *sql)
{
	struct fleet_table table = { .sql = sql, .column_count = sql->column_count };
	// The coverage ends with the trace's path, which gives way to its name.
	table.column_count -= strcmp(sql->columns[sql->column_count - 1].name, "trace") == 0;
	for (size_t i = 0; i < ARRAY_SIZE(released); i++) {
		if (strcmp(released[i].name, sql->name) == 0) {
			table.column_count = released[i].column_count;
			table.is_of_release = true;
		}
	}
	for (size_t i = 0; i < table.column_count; i++) {
		bool is_key = (int)i == sql->time_column ||
			      (table.is_of_release && strcmp(sql->columns[i].name, "stack") == 0);
		table.nullable |= (column_set)(sql->columns[i].type == CELL_INTEGER && !is_key)
				  << i;
	}
	return table;
}

void fleet_tables_list(struct fleet_tables *tables)
{
	sql_tables_list(&tables->sql, NULL);
	vector_foreach(sql, &tables->sql.all)
		vector_push(&tables->all, describe(*sql));
}

void fleet_tables_fini(struct fleet_tables *tables)
{
	vector_fini(&tables->all);
	sql_tables_fini(&tables->sql);
}

const char *fleet_column_type(const struct fleet_table *table, size_t column)
{
	return table->sql->columns[column].type == CELL_TEXT ? "String"
	       : column_set_has(table->nullable, column)     ? "Nullable(Int64)"
							     : "Int64";
}

/*
 * Each step is taken on all servers before the next on any. So wherever it is killed, one server
 * that has the views of the last step shows that all have all the tables.
 */
enum creation_step {
	CREATE_STORAGE,
	CREATE_DISTRIBUTED,
	CREATE_VIEWS,
	CREATION_STEP_COUNT,
};

struct creation {
	struct clickhouse *server;
	const char *cluster;	/* as a literal; NULL on a single server */
	const char *on_cluster; /* the clause, or "" */
	enum creation_step step;
};

/* Rows with one key go to one shard, where merges drop any that two loads at once both sent. */
static struct error *create_table(const struct creation *how, const char *name, const char *columns,
				  const char *layout, const char *sharding)
{
	if (how->step == CREATE_STORAGE)
		return clickhouse_execute(how->server,
					  "CREATE TABLE IF NOT EXISTS " FLEET_DATABASE
					  ".%s%s%s (%s)"
					  " ENGINE = ReplacingMergeTree%s",
					  name, how->cluster ? FLEET_LOCAL_SUFFIX : "",
					  how->on_cluster, columns, layout);
	if (!how->cluster)
		return NULL;
	return clickhouse_execute(how->server,
				  "CREATE TABLE IF NOT EXISTS " FLEET_DATABASE ".%s%s (%s)"
				  " ENGINE = Distributed(%s, " FLEET_DATABASE
				  ", %s" FLEET_LOCAL_SUFFIX ", %s)",
				  name, how->on_cluster, columns, how->cluster, name, sharding);
}

static struct error *create_data_table(const struct creation *how, const struct fleet_table *table)
{
	const struct sql_table *sql = table->sql;
	AUTO_TEXT struct text columns = { 0 }, layout = { 0 }, sharding = { 0 };
	for (size_t i = 0; i < table->column_count; i++)
		text_printf(&columns, "`%s` %s, ", sql->columns[i].name,
			    fleet_column_type(table, i));
	text_printf(&columns, "trace String, trace_id UInt64, seq UInt64");
	text_printf(&layout, " %sORDER BY (%strace_id, seq)",
		    sql->time_column != NO_COLUMN ? "PARTITION BY intDiv(ts, 86400000000000) " : "",
		    sql->name_column != NO_COLUMN ? "name, " : "");
	text_printf(&sharding, "trace_id + intDiv(seq, %d)", FLEET_SHARD_ROWS);
	return create_table(how, sql->name, columns.bytes, layout.bytes, sharding.bytes);
}

/* Tables are only added, so their number tells which there are. */
static char *completion_view_name(void)
{
	AUTO_FINI(fleet_tables) tables = { 0 };
	fleet_tables_list(&tables);
	return xasprintf("layout_has_%zu_tables", tables.all.count);
}

static struct error *create_views(const struct creation *how)
{
	AUTO_FREE char *completion = completion_view_name();
	TRY(clickhouse_execute(how->server,
			       "CREATE VIEW IF NOT EXISTS " FLEET_DATABASE ".layout%s"
			       " AS SELECT %d AS version, %s AS cluster",
			       how->on_cluster, FLEET_LAYOUT_VERSION, how->cluster ?: "''"));
	return clickhouse_execute(how->server,
				  "CREATE VIEW IF NOT EXISTS " FLEET_DATABASE ".%s%s AS SELECT 1",
				  completion, how->on_cluster);
}

static struct error *take_step(const struct creation *how)
{
	if (how->step == CREATE_VIEWS)
		return create_views(how);
	if (how->step == CREATE_STORAGE)
		TRY(clickhouse_execute(how->server,
				       "CREATE DATABASE IF NOT EXISTS " FLEET_DATABASE "%s",
				       how->on_cluster));
	TRY(create_table(how, "loads", LOADS_COLUMNS, "(is_whole) ORDER BY trace_id", "trace_id"));
	TRY(create_table(how, "loaded_tables", LOADED_TABLES_COLUMNS,
			 "(revision) ORDER BY trace_id", "trace_id"));
	AUTO_FINI(fleet_tables) tables = { 0 };
	fleet_tables_list(&tables);
	vector_foreach(table, &tables.all)
		TRY(create_data_table(how, table));
	return NULL;
}

static struct error *create_on_each(struct clickhouse *const *servers, size_t count,
				    const char *cluster, const char *on_cluster)
{
	for (enum creation_step step = 0; step < CREATION_STEP_COUNT; step++)
		for (size_t i = 0; i < count; i++)
			TRY(take_step(&(struct creation){ servers[i], cluster, on_cluster, step }));
	return NULL;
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
	err = err ?: create_on_each(servers, count, cluster, "");
	for (size_t i = 0; i < count; i++)
		auto_clickhouse_close(&servers[i]);
	return err ? error_wrap(
			     err,
			     "creating the tables on the cluster '%s', which has no ZooKeeper (for "
			     "servers on different ports, give --url once for each)",
			     members->cluster)
		   : NULL;
}

static struct error *create_on_cluster(struct clickhouse *const *servers, size_t count,
				       const char *cluster)
{
	AUTO_FINI(members) members = { cluster, .arena = arena_new() };
	TRY(find_members(servers[0], &members));
	AUTO_TEXT struct text literal = { 0 }, clause = { 0 };
	clickhouse_quote(&literal, cluster);
	if (count == members.hosts.count)
		return create_on_each(servers, count, literal.bytes, "");
	if (count > 1)
		return error_new(ERROR_FAILED,
				 "the cluster '%s' has %zu servers, but --url names %zu", cluster,
				 members.hosts.count, count);

	size_t zookeeper_tables = 0;
	TRY(clickhouse_count_rows(
		servers[0],
		"SELECT name FROM system.tables WHERE database = 'system' AND name = 'zookeeper'",
		&zookeeper_tables));
	if (!zookeeper_tables)
		return create_on_hosts(servers[0], &members, literal.bytes);
	text_printf(&clause, " ON CLUSTER %s", literal.bytes);
	return create_on_each(servers, 1, literal.bytes, clause.bytes);
}

static struct error *create_tables(struct clickhouse *const *servers, size_t count,
				   const char *cluster)
{
	return cluster ? create_on_cluster(servers, count, cluster)
		       : create_on_each(servers, 1, NULL, "");
}

struct error *fleet_create_tables(struct clickhouse *const *servers, size_t count,
				  const char *cluster)
{
	AUTO_FINI(layout) layout = { 0 };
	TRY(read_layout(servers[0], &layout));
	if (!layout.version)
		return create_tables(servers, count, cluster);
	if (cluster && strcmp(cluster, layout.cluster.bytes) != 0)
		return error_new(ERROR_FAILED,
				 "the tables at %s were made for %s%s, and not for '%s'",
				 clickhouse_url(servers[0]),
				 layout.cluster.length ? "the cluster " : "that server alone",
				 layout.cluster.bytes, cluster);
	size_t is_complete = 0;
	AUTO_FREE char *completion = completion_view_name();
	AUTO_FREE char *sql =
		xasprintf("SELECT name FROM system.tables WHERE database = '" FLEET_DATABASE
			  "' AND name = '%s'",
			  completion);
	TRY(clickhouse_count_rows(servers[0], sql, &is_complete));
	if (is_complete)
		return NULL;
	struct error *err =
		create_tables(servers, count, layout.cluster.length ? layout.cluster.bytes : NULL);
	return err ? error_wrap(err, "adding the tables that an earlier Tracelight did not make")
		   : NULL;
}
