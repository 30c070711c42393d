import bz2
import gzip
import io
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError
from dragoman.text.lines import MAX_LINE_BYTES, read_lines, stream_blocks, tidy


def written(tmp_path, content, name="text.en"):
    (tmp_path / name).write_bytes(content)
    return tmp_path / name


@pytest.mark.parametrize("inside", ["\r", "\u2028", "\u2029", "\x85", "\f", "\v", "\x1c"], ids=repr)
def test_only_lf_and_crlf_end_a_line(tmp_path, inside):
    assert read_lines(written(tmp_path, f"a{inside}b\nc\r\n".encode())) == [f"a{inside}b", "c"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.en", b"one\n\ntwo"),
        ("a.en", b"\xef\xbb\xbfone\r\n\r\ntwo\r\n"),
        ("a.en.GZ", gzip.compress(b"one\n\ntwo\n", mtime=0)),
        ("a.en.bz2", bz2.compress(b"one\n\ntwo\n")),
        ("a.en.xz", lzma.compress(b"one\n\ntwo\n")),
    ],
    ids=["no last LF", "Windows", "gz", "bz2", "xz"],
)
def test_ways_of_saving_give_the_same_lines(tmp_path, name, content):
    assert read_lines(written(tmp_path, content, name)) == ["one", "", "two"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.en", "fine\nschön\n".encode("latin-1"), "a.en, line 2: byte 0xF6 isn't UTF-8"),
        ("a.en", "fine\n".encode("utf-16-le"), "a.en, line 1 has a NUL byte"),
        ("a.en", b"fine\n" + b"x" * (MAX_LINE_BYTES + 1), "a.en, line 2 is longer"),
        ("a.gz", gzip.compress(b"fine\n" * 99)[:-9], "a.gz is damaged"),
        ("a.xz", b"not compressed at all\n", "a.xz is damaged"),
    ],
    ids=["Latin-1", "UTF-16", "endless line", "truncated", "misnamed"],
)
def test_unreadable_files_are_refused_by_name_and_line(tmp_path, name, content, message):
    with pytest.raises(DragomanError, match=message):
        read_lines(written(tmp_path, content, name))


def test_a_file_of_cr_line_ends_is_not_misread_silently(tmp_path, caplog):
    assert len(read_lines(written(tmp_path, b"one\rtwo\r"))) == 1
    assert "CR but no LF" in caplog.text


@given(st.lists(st.text("aß下🦉 \u2028")), st.integers(1, 9))
def test_lines_survive_arriving_in_any_pieces(lines, size):
    class Trickle(io.BytesIO):
        def read1(self, _):
            return super().read1(size)

    stream = Trickle("".join(f"{line}\r\n" for line in lines).encode())
    assert [line for block in stream_blocks(stream, "a pipe") for line in block] == lines


def test_tidy_composes_and_keeps_no_break_spaces():
    assert tidy(" e\u0301te\u0301\t\r 10\u00a0km ") == "été 10\u00a0km"
