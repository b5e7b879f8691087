lttng create kept -o "$OUT/kept"
lttng enable-channel -u wide --subbuf-size=64k --switch-timer=500000
lttng -q enable-event -u -c wide 'app:*' -x app:slow --loglevel=TRACE_INFO --filter 'n < 3 && n >= 1'
lttng enable-event -u -c wide app:detail,app:slow
lttng disable-event -u -c wide app:detail
lttng add-context -u -c wide -t procname
lttng save kept --output-path "$SCRATCH/saved"
lttng -q destroy
lttng load --input-path "$SCRATCH/saved" kept
lttng start kept
lttng load -i "$SCRATCH/saved/kept.lttng" kept --override-name=copy --override-url="file://$OUT/copy"
tell each 0 2
lttng start copy
tell each 2 3
lttng -q destroy -a
