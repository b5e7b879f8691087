lttng create turning -o "$SCRATCH/trace"
lttng enable-event -u 'app:*'
lttng start
for first in 0 10; do
	tell each $first 4
	chunk=$(lttng rotate | sed -n 's/.* is now readable at //p')
	cp -r "$chunk" "$OUT/chunk-$first"
done
tell each 20 4
lttng -q destroy
ls "$SCRATCH/trace/archives" | sed 's/[0-9]/N/g'
cp -r "$SCRATCH/trace" "$OUT/whole"
