import gzip

import pytest
from xopen import xopen

from manyways import InputError
from manyways.files import COMPRESSIONS, MAX_LINE, read_lines, writing


@pytest.mark.parametrize("inside", ["\r", "\v", "\f", "\x1c", "\x85", "\u2028"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_lf_or_crlf_ends_a_line(tmp_path, inside, ending):
    (path := tmp_path / "a").write_bytes(f"\ufeffone{inside}two{ending}three".encode())
    assert list(read_lines(path)) == [f"one{inside}two", "three"]


@pytest.mark.parametrize(
    ("content", "line"),
    [(b"fine\n" * 5000 + "grün\n".encode("cp1252"), 5001), ("a\n".encode("utf-16-le"), 1)],
    ids=["cp1252", "utf-16"],
)
def test_another_encoding_is_reported_at_its_line(tmp_path, content, line):
    (path := tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=rf"a:{line}: .*not UTF-8.* --encoding"):
        list(read_lines(path))


def test_a_line_past_the_limit_is_refused(tmp_path):
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(b"x" * MAX_LINE + b"\r\n" + b"x" * 10**7))
    lines = read_lines(path)
    assert len(next(lines)) == MAX_LINE
    with pytest.raises(InputError, match=r":2: .*1,000,000"):
        next(lines)


@pytest.mark.parametrize("extension", COMPRESSIONS)
def test_compressed_files_round_trip_and_damage_is_reported(tmp_path, extension):
    path, lines = tmp_path / f"a{extension}", [f"größe {number}" for number in range(2000)]
    with writing(path) as stream:
        stream.write("\n".join(lines))
    assert b"1999" not in path.read_bytes()
    with xopen(path) as stream:
        assert stream.read().split("\n") == lines == list(read_lines(path))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="Cannot read"):
        list(read_lines(path))


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (path := tmp_path / "a").touch(0o600)
    mode = path.stat().st_mode
    with writing(path) as stream:
        stream.write("new")
    assert path.stat().st_mode == mode


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    (path := tmp_path / "a").write_text("old")
    with pytest.raises(RuntimeError), writing(path) as stream:
        stream.write("new")
        raise RuntimeError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
