/*
 * A tracepoint's arguments are written `type, name, type, name...`, or `void`, or not at all.
 * TRACELIGHT__PAIRS(each, arguments) gives `, each(type, name)` for up to 16 pairs.
 */
#ifndef TRACELIGHT_DETAIL_ARGUMENTS_H
#define TRACELIGHT_DETAIL_ARGUMENTS_H
#pragma GCC system_header

#include <tracelight/detail/slots.h>

#define TRACELIGHT__PARAMETER(type, name) type name __attribute__((unused))
#define TRACELIGHT__NAME(type, name) name
#define TRACELIGHT__TYPE(type, name) type

#define TRACELIGHT__PAIRS(each, ...) \
	TRACELIGHT__JOIN(TRACELIGHT__PAIRS_, TRACELIGHT__COUNT(__VA_ARGS__))(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_1(each, nothing)
#define TRACELIGHT__PAIRS_2(each, t, n) , each(t, n)
#define TRACELIGHT__PAIRS_4(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_2(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_6(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_4(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_8(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_6(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_10(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_8(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_12(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_10(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_14(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_12(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_16(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_14(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_18(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_16(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_20(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_18(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_22(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_20(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_24(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_22(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_26(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_24(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_28(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_26(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_30(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_28(each, __VA_ARGS__)
#define TRACELIGHT__PAIRS_32(each, t, n, ...) , each(t, n) TRACELIGHT__PAIRS_30(each, __VA_ARGS__)

#endif
