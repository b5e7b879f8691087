for verb in status start stop destroy rotate 'list none' 'set-session none' 'start none' 'stop none' \
	'destroy none' 'clear none' 'save none' 'disable-channel -u -s none a' \
	'add-context -u -s none -t vpid' 'track -u -s none --vpid=1' 'remove-trigger none' list \
	'destroy -a' frobnicate 'create --frobnicate' 'create a/b'; do
	status lttng $verb
done
lttng -q create s -o "$OUT/s"
while read -r line; do
	eval "status lttng $line"
done <<'END'
create s
start
rotate
enable-event a
enable-event -u
enable-event -u a --loglevel=LOUD
enable-channel -u c --subbuf-size=lots
enable-channel -u c --overwrite --blocking-timeout=10
enable-channel -u c
enable-channel -u c
enable-event -u a
enable-event -u -c c 'app:*'
enable-event -u -c c 'app:*'
enable-event -u -c c a --filter 'n +'
enable-event -u -c c a -x b
disable-event -u -c c none
disable-event -u -c none a
disable-channel -u none
add-context -u -t vpid
add-context -u -t vpid
add-context -u -t frobnicate
track -u --uid=0
track -u --vpid=1
track -u --vpid=1
untrack -u --vpid=2
track -u --vpid --all
enable-rotation --timer=1h
enable-rotation --timer=1h
disable-rotation --timer
disable-rotation --timer
snapshot record
stop
start
start
add-context -u -t vtid
enable-channel -u c
END
tell each 0 1
for verb in stop stop rotate rotate destroy; do
	status lttng $verb
done
lttng -q create s --no-output
for verb in save save 'save -f'; do
	status lttng $verb s -o "$SCRATCH"
done
status lttng load -i "$SCRATCH" s
status lttng load -i "$SCRATCH" none
lttng -q destroy -a
