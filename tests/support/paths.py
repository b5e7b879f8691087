"""Where the tests and benchmarks find the checkout and the copy that ./dev installs for them."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Other people's traces and documents, which a clone lacks. A test that needs them skips.
SHARED = ROOT.parent / "shared"
PREFIX = ROOT / "build" / "stage"
TRACELIGHT = PREFIX / "bin" / "tracelight"
SANITIZED_TRACELIGHT = ROOT / "build" / "sanitize" / "bin" / "tracelight"
DUCKDB = ROOT / "build" / "duckdb" / "bin" / "duckdb"

# `./dev races` puts a build with ThreadSanitizer in the place of both.
if "TESTED_PREFIX" in os.environ:
    PREFIX = Path(os.environ["TESTED_PREFIX"])
    TRACELIGHT = SANITIZED_TRACELIGHT = PREFIX / "bin" / "tracelight"
