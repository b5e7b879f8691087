/*
 * Compiles only while shared memory and the library's interface lie as they were released, which
 * built programs depend on. Reserved words may be put to use, and enumerations may grow at the end.
 * Any other change needs a new HUB_SUFFIX or soname.
 */
#include "inprocess/ring/catalog.h"
#include "inprocess/tracer/binding.h"

#define PIN(expression, value) _Static_assert((expression) == (value), #expression " is " #value)
#define SIZE(type, size) PIN(sizeof(struct type), size)
#define MEMBER(type, member, offset, size)          \
	PIN(offsetof(struct type, member), offset); \
	PIN(sizeof(__typeof__(((struct type *)0)->member)), size)

SIZE(ring, 128);
MEMBER(ring, head, 0, 8);
MEMBER(ring, lost, 8, 8);
MEMBER(ring, holder, 16, 8);
MEMBER(ring, starved, 24, 4);
MEMBER(ring, tail, 64, 4);
MEMBER(ring, has_waiters, 68, 4);
MEMBER(ring, journal, 72, 56);

SIZE(record, 16);
MEMBER(record, size, 0, 4);
MEMBER(record, class_id, 4, 4);
MEMBER(record, time, 8, 8);

SIZE(announcement, 24);
MEMBER(announcement, size, 0, 4);
MEMBER(announcement, class_id, 4, 4);
MEMBER(announcement, lost, 8, 8);
MEMBER(announcement, cpu, 16, 4);

SIZE(identity, 88);
MEMBER(identity, pid, 0, 4);
MEMBER(identity, tid, 4, 4);
MEMBER(identity, name, 8, 16);
MEMBER(identity, pthread_id, 24, 8);
MEMBER(identity, uids, 32, 12);
MEMBER(identity, gids, 44, 12);
MEMBER(identity, namespaces, 56, 32);

SIZE(region, 8);
MEMBER(region, heap_used, 0, 4);

SIZE(hub_slot, 64);
MEMBER(hub_slot, revision, 0, 8);
MEMBER(hub_slot, lost, 8, 8);
MEMBER(hub_slot, robust_link, 16, 8);
MEMBER(hub_slot, recorder, 24, 4);

SIZE(hub, 17984);
MEMBER(hub, region, 0, 8);
MEMBER(hub, doorbell, 8, 4);
MEMBER(hub, class_count, 12, 4);
MEMBER(hub, load_count, 16, 4);
MEMBER(hub, heartbeat, 20, 4);
MEMBER(hub, stalled_ns, 24, 8);
MEMBER(hub, waited_ns, 32, 8);
MEMBER(hub, slots, 64, 1536);
MEMBER(hub, buckets, 1600, 16384);

SIZE(catalog_entry, 120);
MEMBER(catalog_entry, flags.enabled, 0, 4);
MEMBER(catalog_entry, flags.filtered, 4, 4);
MEMBER(catalog_entry, next, 8, 4);
MEMBER(catalog_entry, size, 12, 4);
MEMBER(catalog_entry, hash, 16, 4);
MEMBER(catalog_entry, first_origin, 20, 4);
MEMBER(catalog_entry, bindings, 24, 96);
MEMBER(catalog_entry, description[0], 120, 1);

SIZE(class_origin, 16);
MEMBER(class_origin, object_key, 0, 8);
MEMBER(class_origin, next, 8, 4);

SIZE(ring_geometry, 20);
MEMBER(ring_geometry, shape.subbuf_shift, 0, 4);
MEMBER(ring_geometry, shape.count_shift, 4, 4);
MEMBER(ring_geometry, cpu_count, 8, 4);
MEMBER(ring_geometry, spare_count, 12, 4);
MEMBER(ring_geometry, region_size, 16, 4);

SIZE(channel_settings, 40);
MEMBER(channel_settings, geometry, 0, 20);
MEMBER(channel_settings, flags, 20, 4);
MEMBER(channel_settings, blocking_timeout_ns, 24, 8);
MEMBER(channel_settings, lockable_size, 32, 8);

SIZE(channel_file, 144);
MEMBER(channel_file, region, 0, 8);
MEMBER(channel_file, settings, 8, 40);
MEMBER(channel_file, is_active, 48, 4);
MEMBER(channel_file, first_rule, 52, 4);
MEMBER(channel_file, rule_changes, 56, 4);
MEMBER(channel_file, tracker, 60, 4);
MEMBER(channel_file, label, 64, 4);
MEMBER(channel_file, label_size, 68, 4);
MEMBER(channel_file, is_drained, 72, 4);
MEMBER(channel_file, is_output_full, 76, 4);
MEMBER(channel_file, recovery, 80, 8);
MEMBER(channel_file, first_tick, 88, 16);
MEMBER(channel_file, last_tick, 104, 16);
MEMBER(channel_file, downsized_pid, 120, 4);
MEMBER(channel_file, downsized_name, 124, 16);

SIZE(channel_rule, 24);
MEMBER(channel_rule, next, 0, 4);
MEMBER(channel_rule, is_enabled, 4, 4);
MEMBER(channel_rule, lowest_level, 8, 4);
MEMBER(channel_rule, highest_level, 12, 4);
MEMBER(channel_rule, filter, 16, 4);
MEMBER(channel_rule, patterns_size, 20, 4);
MEMBER(channel_rule, patterns[0], 24, 1);

SIZE(channel_tracker, 8);
MEMBER(channel_tracker, kinds, 0, 4);
MEMBER(channel_tracker, count, 4, 4);
MEMBER(channel_tracker, entries[0].kind, 8, 4);
MEMBER(channel_tracker, entries[0].id, 12, 4);

SIZE(filter, 8072);
MEMBER(filter, step_count, 0, 4);
MEMBER(filter, operand_count, 4, 4);
MEMBER(filter, opcodes, 8, 512);
MEMBER(filter, arguments, 520, 4096);
MEMBER(filter, operands, 4616, 1408);
MEMBER(filter, text, 6024, 2048);

SIZE(filter_operand, 44);
MEMBER(filter_operand, scope, 0, 2);
MEMBER(filter_operand, part_count, 2, 2);
MEMBER(filter_operand, is_index, 4, 8);
MEMBER(filter_operand, parts, 12, 32);

SIZE(operand, 12);
MEMBER(operand, origin, 0, 1);
MEMBER(operand, type, 1, 1);
MEMBER(operand, size, 2, 1);
MEMBER(operand, flags, 3, 1);
MEMBER(operand, place, 4, 4);
MEMBER(operand, index, 8, 4);

SIZE(bound_filter, 424);
MEMBER(bound_filter, filter, 0, 4);
MEMBER(bound_filter, shortcut, 4, 4);
MEMBER(bound_filter, low, 8, 8);
MEMBER(bound_filter, span, 16, 8);
MEMBER(bound_filter, sign_bit, 24, 8);
MEMBER(bound_filter, initial, 32, 1);
MEMBER(bound_filter, operands, 36, 384);

SIZE(binding, 16);
MEMBER(binding, generation, 0, 4);
MEMBER(binding, rule_changes, 4, 4);
MEMBER(binding, class_id, 8, 4);
MEMBER(binding, count, 12, 4);
MEMBER(binding, filters[0], 16, 424);

PIN(REGION_SIZE, 0x1000000);
PIN(REGION_HEADER_LIMIT, 0x8000);
PIN(REGION_ALIGNMENT, 0x20);
PIN(REGION_PAGE, 0x10000);
PIN(SUBBUF_RESERVE, 24);
PIN(CALLER_SIZE, 8);
PIN(RECORD_PADDING, 0);
PIN(RECORD_ANNOUNCEMENT, 1);
PIN(RECORD_FIRST_CLASS, 2);
PIN(RING_HOLDER(1, 2), 0x100000002);
PIN(CHANNEL_USES_TICKS, 1);
PIN(CHANNEL_WITH_CALLER, 2);
PIN(CHANNEL_WITH_IDS, 4);
PIN(CHANNEL_WITH_NAMESPACES, 8);
PIN(CHANNEL_FREES_DRAINED, 16);
PIN(CHANNEL_OVERWRITES, 32);
PIN(CHANNEL_BLOCKS_BY_DEFAULT, 64);
PIN(TRACKER_ANCESTOR, 3);
PIN(TRACKER_PID_NAMESPACE, 4);
PIN(FILTER_APP_CONTEXT, 2);
PIN(FILTER_PUSH_OPERAND, 3);
PIN(FILTER_AND, 9);
PIN(FILTER_NOT_EQUAL, 21);
PIN(FILTER_PATTERN, 3);
PIN(FROM_CPU, 3);
PIN(SHORTCUT_MISMATCH, 3);

/* What the headers compile into a program */

SIZE(tracelight_abi_label, 32);
MEMBER(tracelight_abi_label, name, 0, 8);
MEMBER(tracelight_abi_label, low, 8, 8);
MEMBER(tracelight_abi_label, high, 16, 8);
MEMBER(tracelight_abi_label, follows_previous, 24, 4);

SIZE(tracelight_abi_field, 24);
MEMBER(tracelight_abi_field, name, 0, 8);
MEMBER(tracelight_abi_field, shape, 8, 1);
MEMBER(tracelight_abi_field, size, 9, 1);
MEMBER(tracelight_abi_field, flags, 10, 2);
MEMBER(tracelight_abi_field, count, 12, 4);
MEMBER(tracelight_abi_field, labels, 16, 8);

SIZE(tracelight_abi_class, 24);
MEMBER(tracelight_abi_class, fields, 0, 8);
MEMBER(tracelight_abi_class, probe, 8, 8);
MEMBER(tracelight_abi_class, signature, 16, 8);

SIZE(tracelight_abi_event, 232);
MEMBER(tracelight_abi_event, enabled, 0, 8);
MEMBER(tracelight_abi_event, name, 8, 8);
MEMBER(tracelight_abi_event, event_class, 16, 8);
MEMBER(tracelight_abi_event, level, 24, 8);
MEMBER(tracelight_abi_event, model_uri, 32, 8);
MEMBER(tracelight_abi_event, library_state, 40, 192);

SIZE(tracelight_abi_site, 24);
MEMBER(tracelight_abi_site, enabled, 0, 8);
MEMBER(tracelight_abi_site, probe, 8, 8);
MEMBER(tracelight_abi_site, event, 16, 8);

SIZE(tracelight_abi_link, 80);
MEMBER(tracelight_abi_link, site, 0, 8);
MEMBER(tracelight_abi_link, name, 8, 8);
MEMBER(tracelight_abi_link, signature, 16, 8);
MEMBER(tracelight_abi_link, enter, 24, 8);
MEMBER(tracelight_abi_link, leave, 32, 8);
MEMBER(tracelight_abi_link, remove, 40, 8);
MEMBER(tracelight_abi_link, library_state, 48, 32);

SIZE(tracelight_abi_piece, 16);
MEMBER(tracelight_abi_piece, bytes, 0, 8);
MEMBER(tracelight_abi_piece, size, 8, 8);

PIN(TRACELIGHT_ABI_SLOTS_SLACK, 8);
PIN(TRACELIGHT_ABI_INTEGER, 0);
PIN(TRACELIGHT_ABI_FLOAT, 1);
PIN(TRACELIGHT_ABI_STRING, 2);
PIN(TRACELIGHT_ABI_ARRAY, 3);
PIN(TRACELIGHT_ABI_SEQUENCE, 4);
PIN(TRACELIGHT_ABI_SIGNED, 1);
PIN(TRACELIGHT_ABI_HEX, 2);
PIN(TRACELIGHT_ABI_NETWORK, 4);
PIN(TRACELIGHT_ABI_TEXT, 8);
PIN(TRACELIGHT_ABI_UNWRITTEN, 16);
PIN(TRACELIGHT_ABI_FILTERED, 0x40000000);
PIN(TRACELIGHT_ABI_TRACELOG, 0);
PIN(TRACELIGHT_ABI_TRACEF, 15);
PIN(TRACELIGHT_ABI_USER_STRING, 16);
PIN(TRACELIGHT_ABI_USER_THREAD_BRAND, 21);
PIN(TRACELIGHT_ABI_BUILTIN_LIMIT, 64);
PIN(TRACELIGHT_ABI_WAIT, 256);
