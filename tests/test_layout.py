import ast

import pytest

LAYERS = ["homeservice_env", "similarity", "agents", "leaderboard"]


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_imports_run_one_way(root, layer):
    imported = set()
    for path in (root / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    assert "numpy" in imported
    assert not imported & set(LAYERS[LAYERS.index(layer) + 1 :])
