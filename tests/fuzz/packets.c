/* Two stream files and an index, under metadata in LTTng's layout with a field of every kind. */
#include "trace_harness.h"

static const char metadata[] =
	"typealias integer { size = 8; } := u8; typealias integer { size = 16; } := u16;"
	"typealias integer { size = 32; } := u32; typealias integer { size = 64; } := u64;"
	"typealias integer { size = 8; encoding = UTF8; } := char;"
	"trace { byte_order = le; packet.header := struct {"
	"  u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; }; };"
	"stream { packet.context := struct {"
	"  u64 timestamp_begin, timestamp_end, content_size, packet_size, packet_seq_num,"
	"  events_discarded; u32 cpu_id; };"
	"  event.header := struct {"
	"    enum : u16 { compact = 0 ... 65534, extended } id;"
	"    variant <id> { struct { u32 timestamp; } compact;"
	"                   struct { u32 id; u64 timestamp; } extended; } v; }; };"
	"event { id = 0; fields := struct { u32 n; string text; }; };"
	"event { id = 1; };"
	"event { id = 2; fields := struct { u8 n; char text[n], name[5]; u16 a[n];"
	"  struct { u8 m; string s[m]; } nested[n]; }; };"
	"event { id = 3; fields := struct { enum : integer { size = 3; } { a, b, c, d } tag;"
	"  variant <tag> { integer { size = 61; signed = 1; base = 8; } a;"
	"    floating_point { exp_dig = 11; mant_dig = 53; byte_order = be; } b;"
	"    integer { size = 100; align = 64; } c; integer { size = 5; } d[cpu_id]; } v; }; };";

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	struct bytes input = { data, size };
	write_file("metadata", (struct bytes){ metadata, strlen(metadata) });
	write_file("a", next_part(&input));
	write_file("b", next_part(&input));
	write_file("index/a.idx", input);
	read_trace();
	return 0;
}
