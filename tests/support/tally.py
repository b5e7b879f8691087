"""Add up JUnit files into the closing line of a test run. Exits 1 unless all went well."""

import sys
from xml.etree import ElementTree


def main(failed_steps: int, reports: list[str]) -> int:
    passed, failed, skipped = 0, 0, 0
    for report in reports:
        for case in ElementTree.parse(report).iter("testcase"):
            outcomes = {child.tag for child in case}
            if outcomes & {"failure", "error"}:
                failed += 1
            elif "skipped" in outcomes:
                skipped += 1
            else:
                passed += 1
    # A step can fail without any test of it failing: a linter, or a runner that crashed.
    failed = max(failed, failed_steps)
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
