lttng create one -o "$OUT/one"
lttng create two -o "$OUT/two"
lttng enable-event -u -s one 'app:*'
lttng enable-channel -u small --subbuf-size=8k --num-subbuf=4
lttng enable-event -u -c small app:failed
lttng track -u --vpid "$PUPPET_PID" >/dev/null
lttng start one
tell each 0 3
lttng start
tell each 10 3
echo each 20 3 | "$PROGRAM"
lttng -q clear one
tell each 30 3
lttng set-session one
lttng -q destroy
tell each 40 3
lttng -q destroy two
