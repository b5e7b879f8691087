record() {
	local name=$1
	shift
	lttng -q create "$name" -o "$OUT/$name"
	lttng -q enable-event -u "$@"
	lttng -q start
}
record number 'app:*' --filter 'n > 15 && n != 17'
record text app:request --filter 'path == "/api/*" || latency >= 90'
record bits 'app:*' --filter 'n & 3 == 2'
record real 'app:*' --filter 'half > 7.25'
record context app:slow --filter '$ctx.procname == "puppet*"'
record excluded 'app:*' --exclude 'app:slow,app:d*'
record overlapping 'app:*' --filter 'n < 5'
lttng -q enable-event -u app:slow --filter 'n < 9'
tell each 0 20
lttng -q destroy --all

# One comparison in one session takes a shorter way.
count=0
for filter in 'n >= 17' 'n != 3' 'path == "/api/*"' 'path != "*.html"' 'path == "/index.html"'; do
	record "alone-$((count += 1))" app:request --filter "$filter"
	tell each 0 20
	lttng -q destroy
done
