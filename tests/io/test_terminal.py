import io

from pymc_coxmrf.io.terminal import tolerant_output


def test_what_a_code_page_lacks_is_escaped_for_the_while(monkeypatch):
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with tolerant_output():
        print("é β", end="")
    assert (stream.buffer.getvalue(), stream.errors) == (b"\xe9 \\u03b2", "strict")
