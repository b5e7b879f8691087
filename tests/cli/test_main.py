from support.process import tracelight


def test_version():
    assert tracelight("--version").stdout.startswith("tracelight 0.")


def test_unknown_command_is_wrong_usage_and_shown_as_text():
    assert "unknown command 'x\\x1b[2J'" in tracelight("x\x1b[2J", status=2).stderr
