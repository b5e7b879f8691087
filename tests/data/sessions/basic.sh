lttng create basic --output="$OUT/basic"
lttng enable-event --userspace 'app:request,app:slow'
lttng add-context --userspace --type=procname
tell each 0 3
lttng start
tell each 10 3
echo each 20 2 | "$PROGRAM"
lttng enable-event -u app:detail
tell each 30 2
lttng disable-event -u app:slow
tell each 40 2
lttng stop >/dev/null
tell each 50 2
lttng start
tell each 60 2
lttng disable-channel -u channel0
tell each 70 2
lttng enable-channel -u channel0
lttng enable-event -u app:slow
tell each 80 2
lttng list | grep -F 'basic [active]'
lttng destroy | grep -o 'Session basic destroyed'
