"""Where the tests and benchmarks find the checkout and the copy that ./dev installs for them."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PREFIX = ROOT / "build" / "stage"
TRACELIGHT = PREFIX / "bin" / "tracelight"
SANITIZED_TRACELIGHT = ROOT / "build" / "sanitize" / "bin" / "tracelight"
