lttng -q create flight --snapshot -o "$OUT/default"
lttng enable-event -u 'app:*'
lttng start
tell each 0 5
lttng -q snapshot record
tell each 10 5
lttng -q snapshot record "$OUT/given"
lttng -q snapshot del-output 1
lttng -q snapshot add-output --name=mine "file://$OUT/added"
lttng snapshot list-output
lttng -q clear
tell each 20 5
lttng -q stop
lttng -q snapshot record
lttng -q destroy
ls "$OUT/added" | cut -d- -f1,4
