/* load: recursion */
pid$target::descend:return { @ = count(); }
/* stdout:
               64
*/
/* stderr:
tracelight: returns may be missing: Linux probes those of only 64 nested calls
*/
