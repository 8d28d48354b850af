import ast
from collections import Counter
from pathlib import Path

import crowdabm


def test_no_two_classes_share_a_name():
    files = Path(crowdabm.__file__).parent.rglob("*.py")
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8"))))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
