for option in loglevel=TRACE_WARNING loglevel=info loglevel-only=TRACE_INFO loglevel-only=DEBUG_LINE \
	loglevel=TRACE_DEBUG; do
	lttng -q create "$option" -o "$OUT/$option"
	lttng -q enable-event -u 'app:*' "--$option"
	lttng -q start
done
tell each 0 5
lttng -q destroy -a
