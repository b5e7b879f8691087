from support.process import tracelight


def test_version():
    assert tracelight("--version").stdout.startswith("tracelight 0.")


def test_every_listed_command_has_help():
    listing = tracelight("--help").stdout
    names = [line.split()[0] for line in listing.splitlines() if line.startswith("  ")]
    assert "help" in names
    for name in names:
        assert tracelight("help", name).stdout.startswith("Usage: tracelight")


def test_unknown_command_is_wrong_usage_and_shown_as_text():
    assert "unknown command 'x\\x1b[2J'" in tracelight("x\x1b[2J", status=2).stderr
