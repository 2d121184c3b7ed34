import json
from itertools import permutations

import numpy as np
import pytest
from support import S3, verdict

from symverify import InputError, verify
from symverify.checker.recheck import recheck
from symverify.subjects.permutations.multiplication_tables import read_multiplication_table

ELEMENTS = list(permutations(range(3)))
TABLE = [[ELEMENTS.index(tuple(b[x] for x in a)) for b in ELEMENTS] for a in ELEMENTS]


def status(report):
    return recheck(json.loads(json.dumps(report.model_dump()))).status


def test_multiplication_tables(tmp_path):
    assert verify(ELEMENTS, TABLE)
    assert verdict(verify(ELEMENTS, np.transpose(TABLE)), "relation") == "refuted"
    assert verdict(verify([[0, 1, 2]] * 6, TABLE), "presents") == "refuted"
    labelled = [
        ["*", *"euvwxy"],
        *([label, *("euvwxy"[n] for n in row)] for label, row in zip("euvwxy", TABLE)),
    ]
    for rows in (TABLE, np.add(TABLE, 1), labelled):
        (path := tmp_path / "table.csv").write_text(
            "S3\n" + "\n".join(";".join(map(str, row)) for row in rows)
        )
        assert verify(ELEMENTS, path)
    report = verify({"v": ELEMENTS[2], "u": ELEMENTS[1]}, path)
    assert (report.verdict, status(report)) == ("proved", 0)
    assert verify([[0, 1], [0, 0], [1, 1]], [[0, 1, 2], [1, 1, 2], [2, 1, 2]], kind="function")
    with pytest.raises(InputError, match="not a multiplication table"):
        verify(S3, [[0, 1, 2], [1, 0, 1], [2, 2, 0]])


def test_a_data_frame_is_read_by_its_labels():
    frame, order = pytest.importorskip("pandas").DataFrame, [1, 2, 0]
    table = frame(np.add.outer(order, order) % 3, order, order)
    products, labels = read_multiplication_table(table)
    assert labels == ["1", "2", "0"]
    assert [labels[product] for product in products[0]] == ["2", "0", "1"]
    headed = frame([["e", "a"], ["a", "e"]], columns=["e", "a"])
    assert read_multiplication_table(headed)[1] == ["e", "a"]


def test_a_stated_order_must_be_the_tables():
    assert read_multiplication_table({"table": [[0, 1], [1, 0]], "order": 2})[1] == ["0", "1"]
    with pytest.raises(InputError, match="order is 4, but the table has 2"):
        read_multiplication_table({"table": [[0, 1], [1, 0]], "order": 4})
