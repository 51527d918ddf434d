import re
from pathlib import Path

import pytest

MAY_IMPORT = {
    "warehouse": {"warehouse"},
    "ml": {"ml"},
    "orchestration": {"orchestration", "warehouse", "ml", "dbt_project"},
}


def imports(folder, pattern):
    files = (Path(__file__).parent.parent / folder).rglob("*.py")
    return {name for file in files for name in re.findall(pattern, file.read_text(), re.MULTILINE)}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    assert imports(folder, r"^\s*(?:from|import) cyclewise\.(\w+)") == MAY_IMPORT[folder]


def test_the_models_know_neither_duckdb_nor_dagster():
    assert not imports("ml", r"^\s*(?:from|import) (\w+)") & {"duckdb", "dagster", "dbt"}
