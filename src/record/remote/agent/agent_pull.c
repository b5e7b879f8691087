/*
 * Sending a trace. Its files only grow, so the sizes that the client has say both what it lacks
 * and what a spool can let go of. Nothing is remembered between requests.
 */
#include "ctf/write/layout.h"
#include "record/recorder/spool.h"
#include "record/remote/agent/agent_verbs.h"
#include "record/remote/batch.h"
#include "trace/side_files.h"
#include "trace/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

/* Room for the largest packet that the recorder's buffer makes. */
#define MIN_SHARE (512U << 10)
#define COMPRESSION_LEVEL 1
#define PAST_ANY_END (1ULL << 62)

/* The order of sending: a file makes sense once those of the roles before it are there. */
enum role {
	ROLE_DESCRIPTION, /* metadata and side files */
	ROLE_STREAM,
	ROLE_INDEX,
	ROLE_COUNT,
};

struct pull {
	struct agent_call *call;
	const char *root;
	int folder;
	bool is_spool;
	tree_file_vector files;
	size_t share; /* of the batch, for each stream that is behind */
	char *bytes;
	size_t size;
	bool has_more;
	uint64_t complete_ns;
};

static enum role role_of(const char *name)
{
	if (is_side_file(name) || strcmp(basename(name), "metadata") == 0)
		return ROLE_DESCRIPTION;
	return strcmp(strrchr(name, '.') ?: "", ".idx") == 0 ? ROLE_INDEX : ROLE_STREAM;
}

static json_object *size_at_client(const struct pull *pull, const struct tree_file *file)
{
	return member(member(pull->call->request, "have"), file->name);
}

/* The recorder writes in the order of the roles, so sizes taken in the other order agree. */
static void measure(struct pull *pull)
{
	size_t streams_behind = 0;
	for (int role = ROLE_COUNT; role--;) {
		vector_foreach(file, &pull->files) {
			struct stat status;
			if ((int)role_of(file->name) != role ||
			    fstatat(pull->folder, file->name, &status, 0) < 0)
				continue;
			file->size = status.st_size;
			streams_behind +=
				role == ROLE_STREAM &&
				file->size > json_object_get_uint64(size_at_client(pull, file));
		}
	}
	pull->share = MAX(BATCH_SIZE / MAX(streams_behind, 1), MIN_SHARE);
}

static bool is_packet_header(const struct layout_packet *packet)
{
	return packet->magic == LAYOUT_PACKET_MAGIC && packet->packet_bits / 8 >= sizeof(*packet);
}

/* How much of the bytes is whole packets of ours, and when the last of those ends. */
static size_t whole_packets(const char *bytes, size_t size, uint64_t *end_ns)
{
	size_t whole = 0;
	for (struct layout_packet packet; size - whole >= sizeof(packet);) {
		memcpy(&packet, bytes + whole, sizeof(packet));
		if (!is_packet_header(&packet) || packet.packet_bits / 8 > size - whole)
			break;
		whole += packet.packet_bits / 8;
		*end_ns = packet.timestamp_end;
	}
	return whole;
}

static struct error *add_piece(struct pull *pull, const struct tree_file *file, int fd,
			       uint64_t offset)
{
	enum role role = role_of(file->name);
	size_t room = role == ROLE_STREAM ? pull->share : BATCH_SIZE;
	if (pull->size + MIN(room, file->size - offset) > BATCH_SIZE + MIN_SHARE) {
		pull->has_more = true;
		pull->complete_ns = role == ROLE_INDEX ? pull->complete_ns : 0;
		return NULL;
	}
	char *bytes = pull->bytes + pull->size;
	ssize_t size = pread(fd, bytes, MIN(room, file->size - offset), (off_t)offset);
	if (size < 0)
		return error_os(errno, "reading %s/%s", pull->root, file->name);
	// Another receiver may have had these bytes, and had them freed, even as we read.
	if (pull->is_spool && size && role != ROLE_DESCRIPTION &&
	    lseek(fd, (off_t)offset, SEEK_DATA) != (off_t)offset) {
		member_set_text(pull->call->result, "gone", file->name);
		pull->has_more = true;
		pull->complete_ns = 0;
		return NULL;
	}

	uint64_t end_ns = 0;
	if (role == ROLE_STREAM)
		size = (ssize_t)whole_packets(bytes, size, &end_ns) ?: size;
	if (offset + size < file->size) {
		pull->has_more = true;
		pull->complete_ns = MIN(pull->complete_ns, end_ns ? end_ns - 1 : 0);
	}
	json_object *piece = list_add_object(member(pull->call->result, "pieces"));
	member_set_text(piece, "name", file->name);
	member_set_number(piece, "offset", offset);
	member_set_number(piece, "size", size);
	pull->size += size;
	return NULL;
}

static struct error *take_file(struct pull *pull, const struct tree_file *file, bool may_send)
{
	json_object *known = size_at_client(pull, file);
	uint64_t offset = json_object_get_uint64(known);
	bool frees = pull->is_spool && offset && role_of(file->name) != ROLE_DESCRIPTION;
	bool sends = may_send && (offset < file->size || !known);
	if (side_file_is_local(file->name) || (!frees && !sends))
		return NULL;
	AUTO_CLOSE int fd = openat(pull->folder, file->name,
				   (frees ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOFOLLOW);
	if (fd < 0)
		return errno == ENOENT ? NULL
				       : error_os(errno, "opening %s/%s", pull->root, file->name);
	if (frees)
		spool_release(fd, MIN(offset, file->size));
	return sends ? add_piece(pull, file, fd, MIN(offset, file->size)) : NULL;
}

/* Returns whether a recorder has the folder. Its files then hold all that the mark promises. */
static bool read_mark(struct pull *pull)
{
	AUTO_CLOSE int fd = openat(pull->folder, LIVE_FILE, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return live_mark_read(fd, &pull->complete_ns);
}

static struct error *compress(const struct pull *pull, struct text *payload)
{
	payload->capacity = ZSTD_compressBound(pull->size);
	payload->bytes = xmalloc(payload->capacity);
	payload->length = ZSTD_compress(payload->bytes, payload->capacity, pull->bytes, pull->size,
					COMPRESSION_LEVEL);
	return ZSTD_isError(payload->length) ? error_new(ERROR_FAILED, "compressing: %s",
							 ZSTD_getErrorName(payload->length))
					     : NULL;
}

static struct error *send_batch(struct pull *pull)
{
	struct agent_call *call = pull->call;
	member_set_flag(call->result, "unfinished", read_mark(pull));
	TRY((pull->is_spool ? tree_list : tree_list_to_copy)(call->arena, pull->root,
							     &pull->files));
	if (!pull->is_spool)
		TRY(tree_check_trace(pull->root, &pull->files));
	measure(pull);
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		bool may_send = !pull->has_more;
		vector_foreach(file, &pull->files)
			if (role_of(file->name) == role)
				TRY(take_file(pull, file, may_send));
	}
	member_set_flag(call->result, "more", pull->has_more);
	member_set_number(call->result, "complete_ns", pull->complete_ns);
	return pull->size ? compress(pull, call->result_payload) : NULL;
}

struct error *agent_verb_pull(struct agent_call *call)
{
	struct pull pull = { .call = call,
			     .root = member_text(call->request, "path"),
			     .is_spool = member(call->request, "spool") };
	if (pull.is_spool == (pull.root != NULL))
		return error_new(ERROR_USAGE, "pull takes either a spool or a path");
	member_list(call->result, "pieces");
	if (pull.is_spool) {
		const char *spool = NULL;
		bool is_in_use;
		TRY(spool_find(call, &spool));
		TRY(spool_is_in_use(call, spool, &is_in_use));
		member_set_flag(call->result, "recording", is_in_use);
		pull.root = arena_printf(call->arena, "%s/" SPOOL_TRACE, spool);
		if (!is_in_use)
			member_set(call->result, "totals",
				   json_object_from_file(arena_printf(
					   call->arena, "%s" SPOOL_TOTALS, pull.root)));
	}
	AUTO_CLOSE int folder = pull.folder = open(pull.root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return pull.is_spool && errno == ENOENT ? NULL
							: error_os(errno, "opening %s", pull.root);
	pull.bytes = xmalloc(BATCH_SIZE + MIN_SHARE);
	struct error *err = send_batch(&pull);
	vector_fini(&pull.files);
	free(pull.bytes);
	return err;
}

/* Where the bytes of a spool's file that have not been freed begin. */
static uint64_t held_from(int fd, uint64_t size)
{
	off_t start = lseek(fd, 0, SEEK_DATA);
	return start < 0 ? size : MIN((uint64_t)start, size);
}

static int open_in(struct arena *arena, const char *trace, const struct tree_file *file)
{
	return open(arena_printf(arena, "%s/%s", trace, file->name), O_RDONLY | O_CLOEXEC);
}

uint64_t spool_waiting_bytes(struct arena *arena, const char *trace)
{
	AUTO_VECTOR tree_file_vector files = { 0 };
	uint64_t bytes = 0;
	error_free(tree_list(arena, trace, &files));
	vector_foreach(file, &files) {
		AUTO_CLOSE int fd = open_in(arena, trace, file);
		if (role_of(file->name) == ROLE_STREAM)
			bytes += file->size - held_from(fd, file->size);
	}
	return bytes;
}

/* An event may hold the magic number too, but no chain of packets leads from it to the end. */
static bool begins_packet(int fd, uint64_t offset, uint64_t size)
{
	struct layout_packet packet;
	for (; offset < size; offset += packet.packet_bits / 8)
		if (pread(fd, &packet, sizeof(packet), (off_t)offset) != sizeof(packet) ||
		    !is_packet_header(&packet))
			return false;
	return true;
}

/* Blocks are freed, not packets, so what is held begins with the end of a delivered packet. */
static uint64_t first_whole_packet(int fd, uint64_t size)
{
	uint64_t offset = held_from(fd, size);
	while (offset && !begins_packet(fd, offset, size))
		offset++;
	return offset;
}

struct error *agent_verb_spool_starts(struct agent_call *call)
{
	const char *spool = NULL;
	TRY(spool_find(call, &spool));
	const char *trace = arena_printf(call->arena, "%s/" SPOOL_TRACE, spool);
	json_object *starts = member_object(call->result, "starts");
	AUTO_VECTOR tree_file_vector files = { 0 };
	if (access(trace, F_OK) == 0)
		TRY(tree_list(call->arena, trace, &files));
	vector_foreach(file, &files) {
		AUTO_CLOSE int fd = open_in(call->arena, trace, file);
		uint64_t start =
			role_of(file->name) == ROLE_STREAM ? first_whole_packet(fd, file->size) : 0;
		if (!start)
			continue;
		member_set_number(starts, file->name, start);
		// The offsets in its index would be wrong, and readers do without one.
		const char *name = basename(file->name);
		member_set_number(starts,
				  arena_printf(call->arena, "%.*sindex/%s.idx",
					       (int)(name - file->name), file->name, name),
				  PAST_ANY_END);
	}
	return NULL;
}
