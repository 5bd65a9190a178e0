from tests.study.conftest import expression, table, write

__all__ = ["expression", "table", "write"]
